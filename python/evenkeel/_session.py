"""The calls of one executor, from their submission to their end."""
from __future__ import annotations

import contextlib
import os
import subprocess
import threading
from collections.abc import Mapping, Sequence
from typing import Any

from ._calls import AnyFuture, Call, Scratch, remove
from ._connection import Connection, Message
from ._errors import Error
from ._future import Future
from ._worker import KEY_VARIABLE

MOST_IN_A_REQUEST = 2000


def failure_of(future: AnyFuture) -> BaseException | None:
    """Of one that is done and was not cancelled: what those after it fail with."""
    if (failure := future.exception()) is not None:
        return failure
    result = future.result()
    if isinstance(future, Future) and future._result_path is None and result.returncode != 0:
        return subprocess.CalledProcessError(result.returncode, result.args, result.stdout, result.stderr)
    return None


def succeeded(future: AnyFuture) -> bool:
    return future.done() and not future.cancelled() and failure_of(future) is None


class Session:
    """One thread sends calls, many in a request, and another takes events. Futures are settled with no lock held."""

    def __init__(self, program: str, scratch: Scratch, options: Sequence[str], variables: Mapping[str, str]) -> None:
        self.scratch = scratch
        self._connection = Connection(program, {**os.environ, **variables, KEY_VARIABLE: scratch.key.hex()})
        self._changed = threading.Condition()
        # Held from when calls leave `_unsent` until they have their ids.
        self._sending = threading.Lock()
        self._calls: dict[AnyFuture, Call] = {}
        self._unsent: dict[AnyFuture, Call] = {}
        self._queued: dict[str, Call] = {}
        self._settling = 0
        self._news = self._closing = False
        self._broken: Error | None = None
        try:
            self.batch: int = self._connection.ask("submit", options=[*options, "--env", KEY_VARIABLE], tied=True,
                                                   watch=True)["batch"]
        except BaseException:
            self._connection.close()
            raise
        self._sender = threading.Thread(target=self._send_all, name="evenkeel-sender", daemon=True)
        self._listener = threading.Thread(target=self._listen, name="evenkeel-listener", daemon=True)
        self._listener.start()
        self._sender.start()

    def require_open(self) -> None:
        if self._closing:
            raise RuntimeError("cannot schedule new futures after shutdown")
        if self._broken:
            raise self._broken

    def add(self, call: Call) -> None:
        with self._changed:
            self.require_open()
            self._calls[call.future] = self._unsent[call.future] = call
        self._wake()

    def _wake(self, _: object = None) -> None:
        with self._changed:
            self._news = True
            self._changed.notify_all()

    def _settle(self, call: Call, result: object = None, failure: BaseException | None = None,
                cancelled: bool = False) -> None:
        with self._changed:
            if self._calls.pop(call.future, None) is None:
                return
            self._unsent.pop(call.future, None)
            self._settling += 1
        try:
            if cancelled:
                call.future._give_up()
            elif failure is not None:
                call.future.set_exception(failure)
            else:
                call.future.set_result(result)
        except SystemExit:
            # A callback must not end the thread that the other futures depend on.
            if threading.current_thread() not in (self._sender, self._listener):
                raise
        finally:
            remove(*call.files)
            with self._changed:
                self._settling -= 1
                if not self._calls:
                    self._changed.notify_all()

    def _follow_failure(self, call: Call) -> bool:
        """Settles it as the first that it needs did, if that did not succeed."""
        for future, _ in call.needs:
            if future.done() and not succeeded(future):
                self._settle(call, failure=None if future.cancelled() else failure_of(future),
                             cancelled=future.cancelled())
                return True
        return False

    def stop(self, future: Future[Any]) -> None:
        with self._sending:
            call = self._calls.get(future)
            with self._changed:
                self._unsent.pop(future, None)
        if call is None:
            # Another thread is settling it.
            return
        if future.job:
            with contextlib.suppress(Error):
                self._connection.ask("cancel", target=future.job)
        self._settle(call, cancelled=True)

    def _rows(self, calls: list[Call]) -> list[Message]:
        names: dict[AnyFuture, str] = {call.future: f"call-{number}" for number, call in enumerate(calls, 1)}
        rows: dict[AnyFuture, Message] = {call.future: dict(call.row, after=[]) for call in calls}
        for call in calls:
            for future, _ in call.needs:
                if future in rows:
                    rows[future]["name"] = names[future]
                    rows[call.future]["after"].append(names[future])
                elif isinstance(future, Future) and future._stop == self.stop and future.job and not succeeded(future):
                    rows[call.future]["after"].append(future.job)
        return list(rows.values())

    def _take_sendable(self) -> tuple[list[Call], list[Call]]:
        """Those that Evenkeel can order by itself, and those that are doomed. The rest wait here."""
        sendable: dict[AnyFuture, Call] = {}
        doomed: dict[AnyFuture, Call] = {}
        with self._changed:
            unsent = list(self._unsent.values())
        for call in unsent:
            awaited = [future for future, path in call.needs if not future.done() and not (
                (path is None or self.scratch.holds_result_of(future)) and future in self._calls
                and (future in sendable or self._calls.get(future, call).future.job))]
            if any(future in doomed or future.done() and not succeeded(future) for future, _ in call.needs):
                doomed[call.future] = call
            elif awaited:
                if call.awaited is not awaited[0]:
                    call.awaited = awaited[0]
                    awaited[0].add_done_callback(self._wake)
            elif len(sendable) < MOST_IN_A_REQUEST:
                sendable[call.future] = call
            else:
                self._wake()
                break
        with self._changed:
            for call in (*sendable.values(), *doomed.values()):
                self._unsent.pop(call.future, None)
        return list(sendable.values()), list(doomed.values())

    def _submit(self, calls: list[Call]) -> None:
        for call in calls:
            self.scratch.hand_over(call)
        jobs = self._connection.ask("submit", jobs=self._rows(calls), options=["--to", str(self.batch)])["jobs"]
        for call, job in zip(calls, jobs):
            call.future.job = job
            self._queued[job] = call

    def _send(self, calls: list[Call]) -> list[tuple[Call, BaseException]]:
        """Returns those that were refused. The others of such a request go again, one at a time."""
        try:
            self._submit(calls)
            return []
        except Exception as failure:
            if len(calls) == 1:
                return [(calls[0], failure)]
        refused: dict[AnyFuture, tuple[Call, BaseException]] = {}
        for call in calls:
            causes = [refused[future][1] for future, _ in call.needs if future in refused]
            refused.update({call.future: one for one in ([(call, causes[0])] if causes else self._send([call]))})
        return list(refused.values())

    def _send_all(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._news or self._closing and not self._calls and not self._settling)
                if not self._news:
                    break
                self._news = False
            with self._sending:
                sendable, doomed = self._take_sendable()
                refused = self._send(sendable) if sendable else []
            for call in doomed:
                if not self._follow_failure(call):
                    self._settle(call, cancelled=True)
            for call, failure in refused:
                self._settle(call, failure=failure)
        with contextlib.suppress(Error):
            self._connection.ask("seal", target=self.batch)
        self._connection.close()
        self.scratch.remove()

    def _end(self, call: Call, event: Message) -> None:
        if call.future not in self._calls:
            return
        if event["state"] == "cancelled":
            cause = self._queued.get(event["cancelled_for"])
            if cause is not None:
                cause.future.add_done_callback(lambda _: self._end(call, dict(event, cancelled_for=None)))
            elif not self._follow_failure(call):
                self._settle(call, cancelled=True)
            return
        try:
            result, failure = self.scratch.outcome_of(self._connection, call, event)
        except Exception as unreadable:
            result, failure = None, unreadable
        self._settle(call, result, failure)

    def _listen(self) -> None:
        cause = "'evenkeel api' has ended"
        while (event := self._connection.events.get()) is not None:
            if event["event"] == "lost":
                cause = event["error"]
                break
            if event["event"] == "batch_ended" and not self._closing:
                cause = f"batch {self.batch} has been cancelled or sealed, so this executor takes no more calls"
                break
            job = event.get("job", "")
            if job and job not in self._queued:
                # Its id may be on its way.
                with self._sending:
                    pass
            if event["event"] == "started" and job in self._queued:
                self._queued[job].future._started = True
            elif event["event"] == "ended" and job in self._queued:
                self._end(self._queued[job], event)
                del self._queued[job]
        with self._changed:
            self._broken = Error(cause)
            calls = list(self._calls.values())
        for call in calls:
            self._settle(call, failure=self._broken)

    def cancel_all(self, spare_running: bool) -> None:
        with self._sending:
            with self._changed:
                unsent = list(self._unsent.values())
                self._unsent.clear()
            with contextlib.suppress(Error):
                self._connection.ask("cancel", target=self.batch, spare_running=spare_running)
        for call in unsent:
            self._settle(call, cancelled=True)

    def close(self, wait: bool) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        # A future's callback may shut the executor down.
        if wait and threading.current_thread() not in (self._sender, self._listener):
            self._sender.join()
            self._listener.join()
