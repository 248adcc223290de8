from __future__ import annotations

import atexit
import concurrent.futures
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import TracebackType
from typing import Any, Literal, TypeVar

from ._calls import AnyFuture, Call, Scratch, Words, command_of
from ._future import Future
from ._session import Session

Result = TypeVar("Result")
Self = TypeVar("Self", bound="Executor")


class Executor(concurrent.futures.Executor):
    """Runs each call as a job of one batch, in this interpreter, and in the folder and environment of now.

    The options are those of `evenkeel submit`, and `max_workers` is its -j. A number of `memory` counts bytes, and one
    of `timeout` seconds. `env` names the variables that go to other machines, and as a mapping also sets them.
    `scratch` is the folder below which calls and results are kept.
    """

    def __init__(self, max_workers: int | None = None, *, on: str | Sequence[str] = (), cpus: int | None = None,
                 gpus: int | None = None, memory: int | str | None = None, gpu_memory: int | str | None = None,
                 priority: int | None = None, retries: int | None = None, timeout: float | str | None = None,
                 name: str | None = None, env: Sequence[str] | Mapping[str, str] = (),
                 scratch: str | os.PathLike[str] | None = None, program: str = "evenkeel") -> None:
        if max_workers is not None and max_workers < 1:
            raise ValueError("max_workers must be greater than 0")
        on, names = (given if isinstance(given, str) else ",".join(given) for given in (on, env))
        stated = {"jobs": max_workers, "on": on or ("gpu" if gpus or gpu_memory else None), "cpus": cpus, "gpus": gpus,
                  "memory": memory, "gpu-memory": gpu_memory, "priority": priority, "retries": retries,
                  "timeout": timeout, "name": name, "env": names or None}
        folder = Scratch(scratch)
        try:
            options = [f"--{option}={value}" for option, value in stated.items() if value is not None]
            self._session = Session(program, folder, options, env if isinstance(env, Mapping) else {})
        except BaseException:
            folder.remove()
            raise
        self._owner = os.getpid()
        atexit.register(self._at_exit)

    @property
    def batch(self) -> int:
        """The batch's number, for `evenkeel status` and the other commands."""
        return self._session.batch

    def submit(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        """A future among the arguments, at any depth, makes the call wait for it and stands for its result."""
        self._session.require_open()
        call = self._session.scratch.call_of(self._session.stop, fn, args, kwargs)
        self._session.add(call)
        return call.future

    def command(self, words: Words, *,
                after: AnyFuture | Iterable[AnyFuture] = ()) -> Future[subprocess.CompletedProcess[str]]:
        """Runs a program, or a string as shell code, once the futures in `after` have succeeded."""
        after = [after] if isinstance(after, concurrent.futures.Future) else after
        needs: list[tuple[AnyFuture, str | None]] = [(future, None) for future in after]
        if not all(isinstance(future, concurrent.futures.Future) for future, _ in needs):
            raise TypeError("after takes futures")
        call = Call(Future(self._session.stop, None), {"command": command_of(words)}, needs, words)
        self._session.add(call)
        return call.future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._session.close(wait=False)
        try:
            if cancel_futures:
                self._session.cancel_all(spare_running=True)
            self._session.close(wait)
        except KeyboardInterrupt:
            self._abort()
            raise
        if wait:
            atexit.unregister(self._at_exit)

    def _abort(self) -> None:
        self._session.close(wait=False)
        self._session.cancel_all(spare_running=False)
        self._session.close(wait=True)

    def _at_exit(self) -> None:
        if os.getpid() == self._owner:
            self._abort() if isinstance(getattr(sys, "last_value", None), KeyboardInterrupt) else self.shutdown()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, failure: BaseException | None,
                 traceback: TracebackType | None) -> Literal[False]:
        if isinstance(failure, KeyboardInterrupt):
            self._abort()
        self.shutdown()
        return False
