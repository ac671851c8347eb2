"""A file's documents, in batches that a collection takes."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import nearmost as nm
from nearmost_cli import cells
from nearmost_cli.columns import find_name
from nearmost_cli.matrix_files import MATRIX_SUFFIXES
from nearmost_cli.messages import Failure, listed, naming
from nearmost_cli.text_files import CSV_SUFFIXES, TEXT_SUFFIXES, Layout, read_records, suffix_of
from nearmost_cli.vector_files import open_matrix, open_parquet, slices, unknown_format

BATCH_DOCUMENTS = 4096


class Batch(NamedTuple):
    """`places` has each document's line or row. `unreadable` has the rest, with the reasons."""

    documents: Any
    places: Sequence[int]
    unreadable: Sequence[tuple[int, str]] = ()


class DocumentFile:
    def __init__(
        self,
        path: str,
        layout: Layout,
        schema: nm.Schema,
        renames: dict[str, str],
        *,
        skip_unknown: bool,
        is_partial: bool,
    ) -> None:
        self._path = path
        self._layout = layout
        self._fields = {"key": nm.Scalar(schema.key), **schema.fields}
        self._renames = renames
        self._skip_unknown = skip_unknown
        self._required = [
            name
            for name, field in self._fields.items()
            if name == "key" or not (is_partial or field.nullable)
        ]
        self.unit = "line" if suffix_of(path) in TEXT_SUFFIXES else "row"
        for unknown in sorted(set(renames.values()) - set(self._fields)):
            raise Failure(f"--rename: there is no field {unknown!r} among {listed(self._fields)}")

    def batches(self) -> Iterator[Batch]:
        suffix = suffix_of(self._path)
        with naming(self._path):
            if suffix in TEXT_SUFFIXES:
                yield from self._text_batches(is_csv=suffix in CSV_SUFFIXES)
            elif suffix == ".parquet":
                yield from self._parquet_batches()
            elif suffix in MATRIX_SUFFIXES:
                yield from self._matrix_batches()
            else:
                raise unknown_format()

    def _sources(self, columns: Iterable[str]) -> dict[str, str]:
        """The column of each field that has one."""
        sources: dict[str, str] = {}
        for column in columns:
            field = self._renames.get(column) or find_name(column, self._fields)
            is_displaced = column not in self._renames and field in self._renames.values()
            if field is None or is_displaced:
                if not self._skip_unknown:
                    raise Failure(
                        f"the column {column!r} feeds none of the fields {listed(self._fields)}: "
                        "see --rename and --skip-unknown, or --skip-lines for a title"
                    )
            elif sources.setdefault(field, column) != column:
                raise Failure(f"both {sources[field]!r} and {column!r} feed the field {field!r}")
        return sources

    def _check_required(self, sources: dict[str, str]) -> None:
        if missing := [name for name in self._required if name not in sources]:
            raise Failure(f"there is no column for {listed(missing)}: see --rename")

    def _text_batches(self, is_csv: bool) -> Iterator[Batch]:
        sources_of = lru_cache(maxsize=64)(self._sources)
        documents, places, unreadable = [], [], []
        for line, values in read_records(self._path, self._layout):
            sources = sources_of(tuple(values))
            if is_csv:
                self._check_required(sources)
            try:
                documents.append({f: self._parse(f, values[c], is_csv) for f, c in sources.items()})
                places.append(line)
            except Failure as error:
                unreadable.append((line, str(error)))
            if len(places) + len(unreadable) == BATCH_DOCUMENTS:
                yield Batch(documents, places, unreadable)
                documents, places, unreadable = [], [], []
        if places or unreadable:
            yield Batch(documents, places, unreadable)

    def _parse(self, name: str, value: Any, is_csv: bool) -> Any:
        field = self._fields[name]
        try:
            if is_csv and name == "key" and field.type == "int64":
                return cells.identifier(value)
            return (cells.from_csv if is_csv else cells.from_json)(value, field)
        except (ValueError, OverflowError) as error:
            raise Failure(f"field {name!r}: {error}") from error

    def _parquet_batches(self) -> Iterator[Batch]:
        file = open_parquet(self._path)
        sources = self._sources(file.schema_arrow.names)
        self._check_required(sources)
        first = 0
        for batch in file.iter_batches(BATCH_DOCUMENTS, columns=list(sources.values())):
            documents = {field: batch.column(column) for field, column in sources.items()}
            yield Batch(documents, range(first, first + len(batch)))
            first += len(batch)

    def _matrix_batches(self) -> Iterator[Batch]:
        """The keys are the row numbers."""
        matrix = open_matrix(self._path, self._layout.column or "train")
        dense = [name for name, field in self._fields.items() if isinstance(field, nm.Dense)]
        field = self._renames.get("vector", dense[0] if len(dense) == 1 else None)
        if field is None:
            raise Failure("name the dense field that it fills, with --rename vector=FIELD")
        self._check_required({"key": "", field: ""})
        first = 0
        for rows in slices(matrix):
            places = range(first, first + len(rows))
            keys = list(places if self._fields["key"].type == "int64" else map(str, places))
            yield Batch({"key": keys, field: rows}, places)
            first += len(rows)
