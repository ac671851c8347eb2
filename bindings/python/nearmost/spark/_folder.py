"""The folder of an index, and the files of one build in it."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from nearmost._core import ShardFolder
from nearmost._remote import RemoteOptions
from nearmost.errors import (
    AlreadyExistsError,
    DataLossError,
    InvalidArgumentError,
    NotFoundError,
    NotSupportedError,
)


@dataclass(frozen=True)
class Place:
    """Where an index is, in a form that means the same on every executor."""

    location: str
    remote: RemoteOptions | None

    @staticmethod
    def of(path: str | os.PathLike[str], remote: RemoteOptions | None) -> Place:
        if not isinstance(path, str | os.PathLike) or not os.fspath(path):
            raise InvalidArgumentError(f"path must be a folder or a URL, not {path!r}")
        place = Place(os.fspath(path), remote)
        return place if place.is_url else Place(str(Path(path).absolute()), remote)

    @property
    def is_url(self) -> bool:
        return re.match(r"[\w+]+:/", self.location) is not None

    @property
    def folder(self) -> ShardFolder:
        return ShardFolder(self.location, self.remote)


class Draft:
    """A build's own subfolder. Nothing in it is part of the index until `commit`."""

    def __init__(self, place: Place, overwrite: bool) -> None:
        if place.is_url and not place.location.lower().startswith("s3:"):
            raise NotSupportedError("of URLs, only s3:// can be written")
        self.name = f"build-{uuid4().hex[:16]}"
        self._location = place.location
        self._local = None if place.is_url else Path(place.location)
        self._folder = place.folder
        self._overwrite = overwrite

    def files_to_replace(self) -> list[str]:
        """Fails unless this build may commit."""
        if self._folder.is_file():
            raise AlreadyExistsError(f"'{self._location}' is a file, not a folder")
        try:
            files = [file for file, _, _ in self._folder.read_manifest()]
        except NotFoundError:
            return []
        except DataLossError:
            files = []
        if not self._overwrite:
            raise AlreadyExistsError(
                f"there is an index at '{self._location}': pass overwrite=True to replace it"
            )
        return files

    def create(self) -> None:
        if self._local:
            (self._local / self.name).mkdir(parents=True)

    def commit(self, files: Collection[str]) -> None:
        self._folder.commit(sorted(files))

    def clean_up(self, unused: Collection[str], keep: Collection[str] = ()) -> None:
        """A failure here only wastes space, so it must not hide how the build ended."""
        try:
            for file in unused:
                self._folder.remove(file)
            if self._local:
                self._sweep(self._local, unused, {self._local / file for file in keep})
        except OSError as error:
            warnings.warn(f"unused shards were left behind: {error}", RuntimeWarning, stacklevel=4)

    def _sweep(self, root: Path, removed: Iterable[str], keep: set[Path]) -> None:
        """Removes what attempts wrote before they were killed, and subfolders that are empty."""
        for path in set((root / self.name).iterdir()) - keep:
            path.unlink(missing_ok=True)
        for subfolder in {root / self.name, *((root / file).parent for file in removed)} - {root}:
            with suppress(OSError):
                subfolder.rmdir()
