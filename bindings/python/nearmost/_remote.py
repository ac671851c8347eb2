"""Options for files at URLs, and seekable files as sources."""

from __future__ import annotations

import io
import threading
from collections.abc import Callable, Mapping
from datetime import datetime
from os import PathLike
from typing import Protocol, TypedDict

from nearmost.errors import InvalidArgumentError


class Credentials(TypedDict, total=False):
    """What a `credentials` callback returns. `expiration` is a datetime or a Unix time."""

    access_key_id: str
    secret_access_key: str
    session_token: str | None
    expiration: datetime | float | None


class RemoteOptions(TypedDict, total=False):
    """The `remote` argument of open, save and write. Times are in seconds."""

    endpoint: str
    virtual_hosted: bool
    region: str
    access_key_id: str
    secret_access_key: str
    session_token: str
    credentials: Callable[[], Credentials]
    ca_file: str | PathLike[str]
    connect_timeout: float
    timeout: float
    retries: int
    retry_delay: float
    connections: int


class Seekable(Protocol):
    def seek(self, offset: int, whence: int = ..., /) -> object: ...
    def tell(self) -> int: ...
    def read(self, size: int, /) -> bytes: ...


_KEYS = ("access_key_id", "secret_access_key", "session_token")


# No message here shows a value, which may be a secret.
def split_options(remote: object) -> tuple[dict[str, object], object]:
    """The options that can be text, and the credentials callback or None."""
    if not isinstance(remote, Mapping):
        raise InvalidArgumentError(f"remote must be a dict, not a {type(remote).__name__}")
    options = dict(remote)
    callback = options.pop("credentials", None)
    if callback is not None and not callable(callback):
        raise InvalidArgumentError(f"credentials must be callable, not a {type(callback).__name__}")
    if callback is not None and any(options.get(key) for key in _KEYS):
        raise InvalidArgumentError("give either a credentials callback or fixed keys, not both")
    return options, callback


def call_for_credentials(callback: Callable[[], object]) -> tuple[list[str], float | None]:
    """The three keys, and the Unix time at which they expire."""
    given = callback()
    names = Credentials.__optional_keys__
    if not isinstance(given, Mapping) or not given.keys() <= names:
        raise InvalidArgumentError(
            f"the credentials callback must return a dict with keys among {sorted(names)}"
        )
    expiration = given.get("expiration")
    if isinstance(expiration, datetime):
        expiration = expiration.timestamp()
    if expiration is not None and not isinstance(expiration, int | float):
        raise InvalidArgumentError("expiration must be a datetime or a Unix time")
    return [str(given.get(key) or "") for key in _KEYS], expiration


class FileRanges:
    """A seekable binary file as an object with pread_many."""

    def __init__(self, file: Seekable) -> None:
        if isinstance(file, io.TextIOBase):
            raise InvalidArgumentError("the file is open as text: open it with mode 'rb'")
        if not getattr(file, "seekable", lambda: True)():
            raise InvalidArgumentError("the file is not seekable: read it, and pass its bytes")
        self._file = file
        self._position_lock = threading.Lock()
        file.seek(0, io.SEEK_END)
        self.size = file.tell()

    def pread_many(self, ranges: list[tuple[int, int]]) -> list[bytes]:
        with self._position_lock:
            return [self._read(offset, length) for offset, length in ranges]

    def _read(self, offset: int, length: int) -> bytes:
        self._file.seek(offset)
        pieces = []
        # An unbuffered file may give only some of the bytes.
        while length > 0 and (piece := self._file.read(length)):
            pieces.append(piece)
            length -= len(piece)
        return b"".join(pieces)
