"""Runs functions and commands as jobs of the Evenkeel scheduler."""
from ._errors import Error, JobFailed
from ._executor import Executor
from ._future import Future

__all__ = ["Error", "Executor", "Future", "JobFailed"]
