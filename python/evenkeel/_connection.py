"""One `evenkeel api` process."""
from __future__ import annotations

import json
import queue
import subprocess
import threading
from collections.abc import Mapping
from typing import Any

from ._errors import Error

VERSION = 1
Message = dict[str, Any]


class Connection:
    """Any thread may ask. Events go to `events`, and None after the last."""

    def __init__(self, program: str, environment: Mapping[str, str]) -> None:
        try:
            # A session of its own keeps Ctrl-C from it, so that it lives to cancel the jobs.
            self._process = subprocess.Popen([program, "api"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                             env=environment, start_new_session=True)
        except OSError as failure:
            raise Error(f"cannot run {program}: {failure.strerror}; install Evenkeel, or pass program=") from None
        self.events: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._asking = threading.Lock()
        self._asked = 0
        self._reader = threading.Thread(target=self._read, name="evenkeel-reader", daemon=True)
        self._reader.start()

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                if line.endswith(b"\n"):
                    message = json.loads(line)
                    (self.events if "event" in message else self._replies).put(message)
        self._replies.put(None)
        self.events.put(None)

    def ask(self, op: str, **fields: object) -> Message:
        assert self._process.stdin
        with self._asking:
            self._asked += 1
            request = {"version": VERSION, "id": self._asked, "op": op, **fields}
            try:
                self._process.stdin.write(json.dumps(request).encode() + b"\n")
                self._process.stdin.flush()
            except (OSError, ValueError):
                raise Error("'evenkeel api' has ended") from None
            # Ctrl-C may have left the reply to an earlier request unread.
            while (reply := self._replies.get()) is not None and reply["id"] not in (self._asked, None):
                pass
            if reply is None:
                self._replies.put(None)
                raise Error("'evenkeel api' has ended")
        if "error" in reply:
            raise Error(reply["error"])
        return reply

    def close(self) -> None:
        assert self._process.stdin
        # Closing its input would not do, as a forked child of ours may hold that too.
        self._process.terminate()
        self._process.wait()
        self._reader.join()
        try:
            self._process.stdin.close()
        except BrokenPipeError:
            pass
