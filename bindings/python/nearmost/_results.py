"""What a collection's reads return."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, overload

from nearmost.errors import FailedPreconditionError, InvalidArgumentError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from nearmost._core import SearchStats

Key = str | int
ROWS_AT_ONCE = 4096
ARROW_ROWS_AT_ONCE = 65536


class Document(NamedTuple):
    key: Key
    doc_id: int
    fields: dict[str, Any]


class Hit(NamedTuple):
    key: Key
    doc_id: int
    fields: dict[str, Any]
    distance: float


class FusedHit(NamedTuple):
    key: Key
    doc_id: int
    fields: dict[str, Any]
    score: float


class QueryStats(NamedTuple):
    """One search for each index used and each run of unindexed documents, and how the filter's
    tests were answered, summed over the segments."""

    searches: list[SearchStats]
    indexed_tests: int
    scanned_tests: int
    cached_segments: int

    @property
    def plans(self) -> list[str]:
        return [search.plan for search in self.searches]


class Hits(Sequence[Hit]):
    """One query's results, nearest first. `keys` and `distances` make no Hit, and so cost least."""

    __slots__ = ("_found", "_hits")

    def __init__(self, found: Any) -> None:
        self._found = found
        self._hits: list[Hit] | None = None

    @property
    def keys(self) -> list[Key]:
        keys: list[Key] = self._found.keys()
        return keys

    @property
    def distances(self) -> NDArray[np.float32]:
        distances: NDArray[np.float32] = self._found.distances()
        return distances

    @property
    def stats(self) -> QueryStats:
        return QueryStats(self._found.searches(), *self._found.filter_stats())

    def _all(self) -> list[Hit]:
        if self._hits is None:
            pairs = zip(self._found.documents(), self.distances.tolist(), strict=True)
            self._hits = [Hit._make((*document, distance)) for document, distance in pairs]
        return self._hits

    def __len__(self) -> int:
        return len(self._found)

    def __iter__(self) -> Iterator[Hit]:
        return iter(self._all())

    @overload
    def __getitem__(self, index: int) -> Hit: ...
    @overload
    def __getitem__(self, index: slice) -> list[Hit]: ...
    def __getitem__(self, index: int | slice) -> Hit | list[Hit]:
        return self._all()[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Hits | list) and self._all() == list(other)

    def __repr__(self) -> str:
        return f"Hits({self._all()!r})"


class HitGroup(NamedTuple):
    """The best hits that share one value of the grouping field."""

    value: Any
    hits: Hits


class Scan(Iterator[Document]):
    """The documents of one state of a collection, by ascending doc_id."""

    def __init__(self, cursor: Any) -> None:
        self._cursor = cursor
        self._waiting: Iterator[Any] | None = None

    def __next__(self) -> Document:
        document = next(self._waiting, None) if self._waiting else None
        if document is None:
            self._waiting = iter(self._cursor.next(ROWS_AT_ONCE).documents())
            document = next(self._waiting)
        return Document._make(document)

    def arrow_batches(self, rows: int = ARROW_ROWS_AT_ONCE) -> Iterator[Any]:
        """PyArrow record batches of the key and the fields, in place of iterating over documents.
        There is at least one."""
        from nearmost import _arrow

        if self._waiting is not None:
            raise FailedPreconditionError("this scan has already yielded documents")
        if rows < 1:
            raise InvalidArgumentError(f"rows must be at least 1, not {rows}")
        yield _arrow.to_record_batch(self._cursor.next(rows).columns())
        while found := self._cursor.next(rows):
            yield _arrow.to_record_batch(found.columns())

    def to_arrow(self) -> Any:
        """All of it as one PyArrow table."""
        from nearmost import _arrow

        return _arrow.to_table(list(self.arrow_batches()))
