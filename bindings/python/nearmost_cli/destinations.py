"""Files that the command writes: whole or not at all, and over another only when forced."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import nearmost as nm
from nearmost_cli.messages import Failure


def check_destination(path: str, force: bool) -> None:
    if re.match(r"\w+://", path):
        is_taken = not force and _url_exists(path)
    else:
        file = Path(path)
        if not file.parent.is_dir():
            raise Failure(f"{file.parent}: there is no such folder")
        if file.exists() and not file.is_file():
            raise Failure(f"{path} is not a regular file")
        is_taken = not force and os.path.lexists(file)
    if is_taken:
        raise Failure(f"{path} exists: pass --force to replace it")


def _url_exists(url: str) -> bool:
    try:
        nm.open(url)
    except FileNotFoundError:
        return False
    except (nm.errors.DataLossError, nm.errors.NotSupportedError):
        return True  # Something other than an index that we can read.
    return True


@contextmanager
def drafting(path: str, force: bool) -> Iterator[Path]:
    """Yields a file to write, which takes the name `path` if nothing fails."""
    check_destination(path, force)
    draft = Path(path).with_name(f".nearmost-{os.urandom(8).hex()}.draft")
    try:
        yield draft
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        check_destination(path, force)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
