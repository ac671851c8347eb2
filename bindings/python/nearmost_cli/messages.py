"""Failures, and the lines that the command writes for people."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

# Controls, line separators and changes of direction; and the surrogates that stand for no byte.
_UNSAFE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udc7f\udd00-\udfff]",
)
_EXTRAS = {"pyarrow": "arrow", "h5py": "hdf5", "matplotlib": "plot"}


class Failure(ValueError):
    """Something that the user can put right."""


def printable(text: str) -> str:
    """The text on one line, with nothing left in it that a terminal would obey."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def say(line: str) -> None:
    print(printable(line), file=sys.stderr)


def describe(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return str(error) or "interrupted"
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, OSError | ValueError | RuntimeError):
        return str(error)
    return f"{type(error).__name__}: {error}"


def quoted(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 48 else f"{text[:44]} ..."


def listed(names: Iterable[str]) -> str:
    shown = list(map(quoted, names))
    return ", ".join(shown if len(shown) <= 12 else [*shown[:8], "...", shown[-1]])


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Puts the file, or the place in it, before the message of a failure to read."""
    try:
        yield
    except (OSError, ValueError) as error:
        if getattr(error, "filename", None):
            raise
        raise Failure(f"{place}: {error}") from error


def optional_module(name: str) -> ModuleType:
    package = name.partition(".")[0]
    try:
        return import_module(name)
    except ImportError as error:
        raise Failure(
            f"this needs {package}, from the extra '{_EXTRAS[package]}': pip install {package}"
        ) from error
