"""What a job runs, and the files through which a call and its outcome pass. It imports little, to start quickly.

Each file is signed, along with its name, by a key that only one executor and its jobs have.
"""
from __future__ import annotations

import hmac
import io
import os
import pickle
import sys

KEY_VARIABLE = "EVENKEEL_CALL_KEY"
SIGNATURE_BYTES = 32


class Forged(Exception):
    """A file is not as one of this executor's jobs wrote it."""


def signature(key: bytes, path: str, content: bytes | memoryview) -> bytes:
    signer = hmac.new(key, os.fsencode(os.path.basename(path)) + b"\0", "sha256")
    signer.update(content)
    return signer.digest()


def write(key: bytes, path: str, *parts: bytes) -> None:
    content = pickle.dumps(parts, pickle.HIGHEST_PROTOCOL)
    draft = f"{path}.{os.getpid()}"
    with open(draft, "wb") as file:
        file.write(signature(key, path, content))
        file.write(content)
    os.replace(draft, path)


def read(key: bytes, path: str) -> tuple[bytes, ...]:
    with open(path, "rb") as file:
        signed, content = file.read(SIGNATURE_BYTES), file.read()
    if not hmac.compare_digest(signed, signature(key, path, content)):
        raise Forged(f"{path} was not written by this executor's job, so it is not unpickled")
    parts: tuple[bytes, ...] = pickle.loads(content)
    return parts


def result_of(path: str) -> object:
    """Stands in a call for the future that it was given. CallReader supplies the real one."""
    raise pickle.UnpicklingError(f"only a job can read {path}")


class CallReader(pickle.Unpickler):
    def __init__(self, key: bytes, content: bytes) -> None:
        super().__init__(io.BytesIO(content))
        self.key = key

    def find_class(self, module: str, name: str) -> object:
        if (module, name) == ("evenkeel._worker", "result_of"):
            return lambda path: pickle.loads(read(self.key, path)[1])
        found: object = super().find_class(module, name)
        return found


def describe(failure: BaseException) -> tuple[bytes, bytes]:
    """Its traceback, and itself unless it cannot be pickled."""
    import traceback

    import cloudpickle
    frames = failure.__traceback__ and (failure.__traceback__.tb_next or failure.__traceback__)
    text = "".join(traceback.format_exception(type(failure), failure, frames)).encode(errors="backslashreplace")
    try:
        return text, cloudpickle.dumps(failure)
    except Exception:
        return text, b""


def pickled(value: object) -> bytes:
    if value is None or type(value) in (bool, int, float, str, bytes):
        return pickle.dumps(value)
    import cloudpickle
    content: bytes = cloudpickle.dumps(value)
    return content


def main(call_path: str, result_path: str) -> int:
    """The outcome is a traceback, which is empty for a success, and the result or the exception."""
    key = bytes.fromhex(os.environ.pop(KEY_VARIABLE))
    if not os.path.exists(call_path):
        sys.exit("evenkeel: this call's future has ended, so it cannot run again; submit it anew from Python")
    if os.path.exists(result_path):
        os.unlink(result_path)
    search_path, call = read(key, call_path)
    sys.path[:] = pickle.loads(search_path)
    try:
        function, arguments, keywords = CallReader(key, call).load()
        outcome = b"", pickled(function(*arguments, **keywords))
    except BaseException as failure:
        outcome = describe(failure)
    write(key, result_path, *outcome)
    os.write(2, outcome[0])
    return 1 if outcome[0] else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
