from __future__ import annotations


class Error(RuntimeError):
    """Evenkeel refused a request, or cannot be reached."""


class JobFailed(Error):
    """A function's process ended with neither a result nor an exception, as when it is killed."""


class RemoteTraceback(Exception):
    """The cause of an exception that a job raised. It has the traceback from there."""

    def __str__(self) -> str:
        return f'\n"""\n{self.args[0]}"""'
