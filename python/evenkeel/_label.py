"""A call as a command line, for Evenkeel to learn its time from."""
from __future__ import annotations

import argparse
import dataclasses
import functools
import hashlib
import itertools
import numbers
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from pathlib import Path
from typing import Any

from ._future import Future

MOST_WORDS = 48
DEEPEST = 3
FEW_ITEMS = 4
LONGEST_PATH = 1024


def plain(name: object) -> str:
    return re.sub(r"[^A-Za-z0-9_.]", "", str(name))[:80] or "item"


def fingerprint(content: bytes) -> str:
    """Tells texts apart without showing them, as one may be a secret. It has no digit to be taken for an amount."""
    return "".join(chr(ord("a") + byte % 26) for byte in hashlib.sha256(content).digest()[:5])


def name_of(function: Callable[..., object]) -> str:
    named: Any = function if hasattr(function, "__name__") else type(function)
    module = getattr(named, "__module__", None) or "builtins"
    if module == "__main__":
        module = Path(getattr(sys.modules[module], "__file__", None) or "main").stem
    name: str = getattr(named, "__qualname__", named.__name__).replace("<locals>.", "")
    if name.endswith("<lambda>") and hasattr(named, "__code__"):
        name += "_" + fingerprint(named.__code__.co_code + repr(named.__code__.co_names).encode())
    return plain(f"{module}.{name}")


def members_of(value: object) -> Mapping[object, object] | None:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    if isinstance(value, argparse.Namespace):
        return dict(vars(value).items())
    if isinstance(value, Mapping) and len(value) <= MOST_WORDS and all(isinstance(key, str) for key in value):
        return value
    if isinstance(value, tuple) and len(value) <= FEW_ITEMS:
        return dict(enumerate(value, 1))
    return None


def words_of(name: str, value: object, depth: int = 0) -> Iterator[str]:
    if isinstance(value, Future):
        # Evenkeel measures that file once it is there.
        value = value._result_path and Path(value._result_path)
    if value is None or isinstance(value, bool):
        yield f"{name}={value}"
    elif isinstance(value, numbers.Real):
        yield f"{name}={float(value):.12g}"
    elif isinstance(value, os.PathLike) or isinstance(value, str) and os.path.exists(value[:LONGEST_PATH]):
        yield f"{name}={shlex.quote(os.fsdecode(value)[:LONGEST_PATH].encode(errors='replace').decode())}"
    elif isinstance(value, str):
        yield f"{name}={fingerprint(value[:LONGEST_PATH].encode(errors='replace'))} {name}.size={len(value)}"
    elif depth < DEEPEST and (members := members_of(value)) is not None:
        for key, member in members.items():
            yield from words_of(f"{name}.{plain(key)}", member, depth + 1)
    elif isinstance(size := getattr(value, "nbytes", None), int):
        yield f"{name}.size={size}"
    elif isinstance(value, Sized):
        yield f"{name}.size={len(value)}"


def label_of(function: Callable[..., object], arguments: Sequence[object], keywords: Mapping[str, object]) -> str:
    while isinstance(function, functools.partial):
        function, arguments, keywords = function.func, (*function.args, *arguments), {**function.keywords, **keywords}
    code = getattr(function, "__code__", None)
    known = code.co_varnames[hasattr(function, "__self__"):code.co_argcount] if code else ()
    names = itertools.chain(known, (f"arg{number}" for number in itertools.count(len(known) + 1)))
    words = [name_of(function)]
    for name, value in itertools.chain(zip(names, arguments), keywords.items()):
        try:
            words += itertools.islice(words_of(plain(name), value), MOST_WORDS - len(words))
        except Exception:
            # An odd object, such as one whose len() fails, only teaches less.
            continue
    return " ".join(words)
