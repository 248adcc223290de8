"""Turns functions and commands into jobs, and the jobs' ends into outcomes."""
from __future__ import annotations

import concurrent.futures
import contextlib
import io
import itertools
import os
import pickle
import secrets
import shlex
import shutil
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Union

import cloudpickle

from . import _worker
from ._connection import Connection, Message
from ._errors import JobFailed, RemoteTraceback
from ._future import Future
from ._label import label_of

AnyFuture = concurrent.futures.Future[Any]
Words = Union[str, Sequence[Union[str, float, "os.PathLike[str]"]]]


@dataclass(eq=False)
class Call:
    future: Future[Any]
    row: Message
    #: What it waits for, each with the file from which it reads that one's result, if it does.
    needs: list[tuple[AnyFuture, str | None]]
    words: Any = None
    files: list[str] = field(default_factory=list)
    awaited: AnyFuture | None = None


def remove(*paths: str) -> None:
    for path in paths:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)


class CallWriter(cloudpickle.CloudPickler):  # type: ignore[misc]
    """Finds futures wherever they are among the arguments."""

    def __init__(self, file: io.BytesIO, path_for: Callable[[AnyFuture], str]) -> None:
        super().__init__(file)
        self.path_for = path_for

    def reducer_override(self, value: object) -> object:
        if isinstance(value, concurrent.futures.Future):
            return _worker.result_of, (self.path_for(value),)
        return super().reducer_override(value)


class Scratch:
    """The private folder of one executor."""

    def __init__(self, parent: str | os.PathLike[str] | None) -> None:
        # Below the current folder, the machines that share it can run the calls too.
        parent = parent or (os.getcwd() if os.access(".", os.W_OK) else None)
        self.folder = os.path.abspath(tempfile.mkdtemp(prefix=".evenkeel-calls-", dir=parent))
        self.key = secrets.token_bytes(32)
        self._numbers = itertools.count(1)

    def new_path(self, ending: str) -> str:
        return os.path.join(self.folder, f"{next(self._numbers)}.{ending}")

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def holds_result_of(self, future: AnyFuture) -> bool:
        return isinstance(future, Future) and os.path.dirname(future._result_path or "") == self.folder

    def call_of(self, stop: Callable[[Future[Any]], None], function: Callable[..., object],
                arguments: Sequence[object], keywords: Mapping[str, object]) -> Call:
        call_path, result_path = self.new_path("call"), self.new_path("result")
        row = {"command": [sys.executable, _worker.__file__, call_path, result_path],
               "label": label_of(function, arguments, keywords)}
        call = Call(Future(stop, result_path), row, [], files=[call_path])
        # A later call may be given the future for as long as anyone has it.
        weakref.finalize(call.future, remove, result_path).atexit = False

        def path_for(future: AnyFuture) -> str:
            own = isinstance(future, Future) and self.holds_result_of(future) and future._result_path
            path = own or self.new_path("given")
            call.needs.append((future, path))
            call.files += [] if own else [path]
            return path

        content = io.BytesIO()
        CallWriter(content, path_for).dump((function, arguments, keywords))
        search_path = pickle.dumps([os.path.abspath(path) for path in sys.path])
        _worker.write(self.key, call_path, search_path, content.getvalue())
        return call

    def hand_over(self, call: Call) -> None:
        """Writes the results that no job of ours has written. Their futures must be done."""
        for future, path in call.needs:
            if path and not self.holds_result_of(future):
                _worker.write(self.key, path, b"", cloudpickle.dumps(future.result()))

    def output_of(self, connection: Connection, end: Message) -> tuple[bytes, bytes]:
        if not end["output_bytes"]:
            return b"", b""
        paths = self.new_path("out"), self.new_path("err")
        try:
            connection.ask("logs", target=end["job"], stdout=paths[0], stderr=paths[1])
            with open(paths[0], "rb") as out, open(paths[1], "rb") as err:
                return out.read(), err.read()
        finally:
            remove(*paths)

    def outcome_of(self, connection: Connection, call: Call, end: Message) -> tuple[object, BaseException | None]:
        out, err = (text.decode(errors="replace") for text in self.output_of(connection, end))
        if call.words is not None:
            return subprocess.CompletedProcess(call.words, end["exit_code"], out, err), None
        assert call.future._result_path
        try:
            traceback, content = _worker.read(self.key, call.future._result_path)
        except (FileNotFoundError, _worker.Forged) as failure:
            show(out, err)
            detail = str(failure) if isinstance(failure, _worker.Forged) else err[-2000:].strip()
            return None, JobFailed(f"job {end['job']} left no result ({end['outcome']}, status {end['exit_code']})"
                                   + (f": {detail}" if detail else ""))
        # The job printed that for `evenkeel logs`.
        show(out, err.replace(traceback.decode(), ""))
        if traceback:
            return None, exception_of(traceback.decode(), content)
        if end["state"] != "done":
            return None, JobFailed(f"job {end['job']} returned, and then ended with status {end['exit_code']}")
        return pickle.loads(content), None


def show(out: str, err: str) -> None:
    for stream, text in ((sys.stdout, out), (sys.stderr, err)):
        if text and stream:
            with contextlib.suppress(OSError, ValueError):
                stream.write(text)


def exception_of(traceback: str, content: bytes) -> BaseException:
    try:
        failure: BaseException = pickle.loads(content)
    except Exception:
        failure = JobFailed(f"the call raised what cannot be pickled: {traceback.splitlines()[-1]}")
    failure.__cause__ = RemoteTraceback(traceback)
    return failure


def command_of(words: Words) -> str:
    if not words:
        raise ValueError("the command is empty")
    if isinstance(words, str):
        return words
    return shlex.join(str(word) if isinstance(word, (int, float)) else os.fspath(word) for word in words)
