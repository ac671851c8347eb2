"""Files that the command writes: whole or not at all, and over another only when forced."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import nearmost as nm
from nearmost_cli.messages import Failure


def check_index_destination(destination: str, force: bool) -> None:
    if not re.match(r"\w+://", destination):
        check_destination(destination, force)
    elif not force and _url_exists(destination):
        # The rest of the URL may be a signature or a password.
        raise _taken(urlsplit(destination).path.lstrip("/"))


def check_destination(path: str, force: bool) -> None:
    file = Path(path)
    if not file.parent.is_dir():
        raise Failure(f"{path}: there is no such folder to write in")
    if file.exists() and not file.is_file():
        raise Failure(f"{path} is not a regular file")
    if not force and os.path.lexists(file):
        raise _taken(path)


def _taken(name: str) -> Failure:
    return Failure(f"{name} exists: pass --force to replace it")


def _url_exists(url: str) -> bool:
    try:
        nm.open(url)
    except FileNotFoundError:
        return False
    except (nm.errors.DataLossError, nm.errors.NotSupportedError):
        pass  # It holds something other than an index that we can read.
    except PermissionError as error:
        raise Failure(f"{error}; --force writes without looking first") from error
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
