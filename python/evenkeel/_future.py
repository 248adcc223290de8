from __future__ import annotations

import concurrent.futures
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


class Future(concurrent.futures.Future[Result]):
    """Unlike others, it can be cancelled while it runs, which stops its job."""

    def __init__(self, stop: Callable[[Future[Result]], None], result_path: str | None) -> None:
        super().__init__()
        #: Its id, such as "3.7", once it is queued.
        self.job: str | None = None
        self._stop = stop
        self._result_path = result_path
        self._started = False

    def running(self) -> bool:
        return self._started and not self.done()

    def cancel(self) -> bool:
        if not self.done():
            self._stop(self)
        return self.cancelled()

    def _give_up(self) -> None:
        """Only once, and only while it is not done."""
        concurrent.futures.Future.cancel(self)
        # Without this, wait() and as_completed() do not hear of it.
        self.set_running_or_notify_cancel()
