"""A durable folder of documents."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from nearmost import _core, _fields
from nearmost._columns import is_one_value, to_batch
from nearmost._fields import Field
from nearmost._queries import Params, Queries
from nearmost._results import Key
from nearmost.errors import BatchError, Failure, InvalidArgumentError

if TYPE_CHECKING:
    from nearmost._core import Path, ProgressOption

# Private, and called only from here with plain tuples.
native: Any = vars(_core)["collections"]


class Schema(NamedTuple):
    fields: dict[str, Field]
    key: str
    name: str
    max_docs_per_segment: int


class Collection(Queries):
    """Documents with scalar, array and vector fields. Threads may share a handle.

    A write takes a dict of columns, a list of row dicts or an Arrow table. It is durable and
    visible on return. If some items fail, the rest are applied and BatchError lists them.
    """

    def __init__(self, handle: Any) -> None:
        """Use create() or open()."""
        self._handle = handle

    @classmethod
    def create(
        cls,
        folder: Path,
        fields: Mapping[str, Field],
        *,
        key: str = "string",
        name: str | None = None,
        max_docs_per_segment: int | None = None,
        read_only: bool = False,
        wal_sync_every: int | None = None,
        background: bool = True,
        threads: int | None = None,
        max_buffer_size: int = 0,
    ) -> Collection:
        """Makes a collection in a new or empty folder. `key` is "string" or "int64"."""
        if not isinstance(fields, Mapping):
            raise InvalidArgumentError("fields must be a dict of names and fields")
        return cls(
            native.create(
                folder,
                [_fields.to_native(*named) for named in fields.items()],
                (key, name, max_docs_per_segment),
                (read_only, wal_sync_every, background, threads, max_buffer_size),
            )
        )

    @classmethod
    def open(
        cls,
        folder: Path,
        *,
        read_only: bool = False,
        wal_sync_every: int | None = None,
        background: bool = True,
        threads: int | None = None,
        max_buffer_size: int = 0,
        progress: ProgressOption = None,
    ) -> Collection:
        """One writable handle may be open at a time, beside any number of read-only ones."""
        return cls(
            native.open(
                folder, (read_only, wal_sync_every, background, threads, max_buffer_size), progress
            )
        )

    @property
    def schema(self) -> Schema:
        fields, *settings = self._handle.schema()
        return Schema({name: _fields.from_native(*rest) for name, *rest in fields}, *settings)

    def stats(self) -> dict[str, Any]:
        return dict(self._handle.stats())

    def __len__(self) -> int:
        return int(self._handle.size())

    def _write(self, method: str, documents: Any) -> int:
        count, failures = getattr(self._handle, method)(partial(to_batch, documents))
        if failures:
            raise BatchError(method, count, [Failure(*failure) for failure in failures])
        return int(count)

    def insert(self, documents: Any) -> int:
        """Adds whole documents. A key that exists fails."""
        return self._write("insert", documents)

    def upsert(self, documents: Any) -> int:
        """Adds whole documents, replacing any with the same key."""
        return self._write("upsert", documents)

    def update(self, documents: Any) -> int:
        """Replaces only the fields given. None clears a nullable one, and an absent key fails."""
        return self._write("update", documents)

    def delete(self, keys: Key | Iterable[Key]) -> int:
        """Returns how many documents it deleted. An absent key is no failure."""
        return self._write("delete", {"key": [keys] if is_one_value(keys) else keys})

    def delete_by_filter(self, filter: str, params: Params = None) -> int:
        return int(self._handle.delete_by_filter((filter, params)))

    def flush(self, *, concurrency: int | None = None, progress: ProgressOption = None) -> None:
        """Seals the open segment, and builds the indexes that sealed segments lack."""
        self._handle.flush((concurrency, progress))

    def optimize(self, *, concurrency: int | None = None, progress: ProgressOption = None) -> None:
        """Rewrites the live documents into as few segments as can be, all indexed."""
        self._handle.optimize((concurrency, progress))

    def create_index(
        self,
        field: str,
        type: str = "invert",
        *,
        concurrency: int | None = None,
        progress: ProgressOption = None,
        **options: object,
    ) -> None:
        """Builds a field's index, and then switches to it. Other keywords are build options."""
        self._handle.create_index((field, {"type": type, **options}), (concurrency, progress))

    def drop_index(self, field: str) -> None:
        """Leaves a scalar field unindexed, and a vector field with an exact flat index."""
        self._handle.drop_index(field, (None, None))

    def add_field(self, name: str, field: Field) -> None:
        """Adds a nullable field, which is NULL in the existing documents."""
        self._handle.add_field(_fields.to_native(name, field))

    def refresh(self) -> None:
        """Moves a read-only handle to the latest state."""
        self._handle.refresh((None, None))

    def verify(self, *, progress: ProgressOption = None) -> None:
        """Reads every file afresh, and raises DataLossError naming the first damaged one."""
        self._handle.verify((None, progress))

    def backup(self, folder: Path, *, progress: ProgressOption = None) -> None:
        """Copies the current state into a new or empty folder, while writes go on."""
        self._handle.backup(folder, (None, progress))

    def close(self) -> None:
        self._handle.close()

    def destroy(self) -> None:
        """Closes it and removes its files, and then the folder if that is empty."""
        self._handle.destroy()

    def __enter__(self) -> Collection:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
