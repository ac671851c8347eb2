"""Vectors and ids from any file that the command reads, in bounded memory."""

import os
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearmost._progress import ProgressBar
from nearmost_cli import cells
from nearmost_cli.columns import Columns, choose_columns, find_name
from nearmost_cli.matrix_files import MATRIX_SUFFIXES, open_array
from nearmost_cli.messages import Failure, listed, naming, optional_module
from nearmost_cli.text_files import TEXT_SUFFIXES, Layout, Record, read_records, suffix_of

BATCH_VALUES = 1 << 20
BATCH_RECORDS = 1024
PARQUET_BUFFER_BYTES = 1 << 20


class Vectors(NamedTuple):
    """`rows` is a matrix, or a list of sparse vectors."""

    rows: Any
    ids: NDArray[np.int64] | None = None


def unknown_format() -> Failure:
    known = " ".join((*MATRIX_SUFFIXES, ".parquet", *TEXT_SUFFIXES))
    return Failure(f"the name must end in its format, one of {known}")


def read_vectors(path: str, layout: Layout, data_set: str, *, with_ids: bool) -> Vectors:
    """A dense result is mapped: the file itself if it is plain float32, or else a copy."""
    with naming(path):
        if suffix_of(path) in MATRIX_SUFFIXES:
            matrix = open_matrix(path, layout.column or data_set)
            is_plain = isinstance(matrix, np.ndarray) and matrix.dtype == np.float32
            if is_plain and matrix.flags.c_contiguous:
                return Vectors(matrix)
            return _gather(map(Vectors, slices(matrix)), len(matrix))
        if suffix_of(path) == ".parquet":
            file = open_parquet(path)
            return _gather(_parquet_batches(file, layout, with_ids), file.metadata.num_rows)
        if suffix_of(path) in TEXT_SUFFIXES:
            return _gather(_text_batches(read_records(path, layout), layout, with_ids), 0)
        raise unknown_format()


def read_queries(path: str, layout: Layout) -> Any:
    return read_vectors(path, layout, "test", with_ids=False).rows


def read_rows(arguments: Namespace) -> Vectors:
    """The rows of an index, with the ids of their own file or of --ids."""
    ids = read_ids(arguments.ids) if arguments.ids else None
    with_ids = ids is None and not arguments.row_numbers
    read = read_vectors(arguments.vectors, Layout.of(arguments), "train", with_ids=with_ids)
    return read if ids is None else Vectors(read.rows, ids)


def read_ids(path: str) -> NDArray[Any]:
    """A file's only column, or the one named id."""
    with naming(path):
        if suffix_of(path) in MATRIX_SUFFIXES:
            array = open_array(path, "ids")
            if array.ndim > 2 or (array.ndim == 2 and 1 not in array.shape):
                raise Failure(f"ids must be one column, not an array of shape {array.shape}")
            return _integers(array).reshape(-1)
        if suffix_of(path) == ".parquet":
            file = open_parquet(path)
            name = _id_name(file.schema_arrow.names)
            return _arrow_ids(file.read([name]).column(name))
        if suffix_of(path) not in TEXT_SUFFIXES:
            raise unknown_format()
        ids = []
        for line, values in read_records(path, Layout()):
            with naming(f"line {line}"):
                name = _id_name(list(values))
                ids.append(cells.identifier(values[name]))
        return np.array(ids, np.int64)


def read_truth(path: str) -> NDArray[Any]:
    """The ids of each query's neighbours, nearest first."""
    with naming(path):
        if suffix_of(path) not in MATRIX_SUFFIXES:
            raise Failure("true neighbours must be in a .npy, .ivecs or .hdf5 file")
        return _integers(open_matrix(path, "neighbors"))


def open_matrix(path: str, data_set: str) -> Any:
    array = open_array(path, data_set)
    if array.ndim not in (1, 2) or array.dtype.kind not in "fiub":
        raise Failure(f"an array of {array.dtype} with shape {array.shape} is not a matrix")
    if array.size == 0:
        raise Failure("there are no vectors in it")
    return array if array.ndim == 2 else array[:].reshape(1, -1)


def open_parquet(path: str) -> Any:
    # Without a buffer of a set size, PyArrow reads a whole row group at once.
    return optional_module("pyarrow.parquet").ParquetFile(
        path, buffer_size=PARQUET_BUFFER_BYTES, pre_buffer=False
    )


def slices(matrix: Any) -> Iterator[NDArray[Any]]:
    step = max(BATCH_VALUES // matrix.shape[1], 1)
    return (matrix[first : first + step] for first in range(0, len(matrix), step))


def _gather(batches: Iterator[Vectors], total: int) -> Vectors:
    sparse_rows: list[dict[int, float]] = []
    ids = []
    count = dimension = 0
    # Where the library spills too, since /tmp is often memory.
    folder = os.environ.get("TMPDIR") or "/var/tmp"
    with tempfile.TemporaryFile(dir=folder) as spool, closing(ProgressBar()) as progress:
        for rows, some_ids in batches:
            if isinstance(rows, list):
                sparse_rows += rows
            else:
                dimension = rows.shape[1]
                with np.errstate(over="ignore"):  # The library names the row of an infinity.
                    spool.write(np.ascontiguousarray(rows, np.float32).data)
            if some_ids is not None:
                ids.append(some_ids)
            count += len(rows)
            progress("reading", count, total)
        if not (sparse_rows or count * dimension):
            raise Failure("there are no vectors in it")
        spool.flush()
        whole = sparse_rows or np.memmap(spool, np.float32, "r", shape=(count, dimension))
    return Vectors(whole, np.concatenate(ids) if ids else None)


def _integers(array: Any) -> NDArray[Any]:
    if array.dtype.kind not in "iu":
        raise Failure(f"ids must be integers, not {array.dtype}, which may have rounded them")
    return np.asarray(array)


def _id_name(names: list[str]) -> str:
    name = names[0] if len(names) == 1 else find_name("id", names)
    if name is None:
        raise Failure(f"ids must be the only column, or one named id, but it has {listed(names)}")
    return name


def _arrow_ids(column: Any) -> NDArray[np.int64]:
    if not optional_module("pyarrow").types.is_integer(column.type):
        raise Failure(f"ids must be integers, not {column.type}; --row-numbers does without them")
    if column.null_count:
        raise Failure("an id is missing")
    return np.asarray(column.cast("int64"))


def _parquet_batches(file: Any, layout: Layout, with_ids: bool) -> Iterator[Vectors]:
    types = optional_module("pyarrow").types

    def is_number(kind: Any) -> bool:
        return bool(types.is_floating(kind) or types.is_integer(kind))

    def is_vector(kind: Any) -> bool:
        is_list = hasattr(kind, "value_field")
        return bool(types.is_map(kind) or (is_list and is_number(kind.value_type)))

    schema = file.schema_arrow
    columns = choose_columns(schema.names, [f.name for f in schema if is_vector(f.type)], layout)
    for field in map(schema.field, columns.vectors):
        if not (columns.is_packed or is_number(field.type)):
            raise Failure(f"the column {field.name!r} holds {field.type}: see --column")
    id_column = columns.id if with_ids else None
    first = dimension = 0
    for batch in file.iter_batches(
        BATCH_RECORDS, columns=[*columns.vectors, *filter(None, [id_column])]
    ):
        arrays = [batch.column(name) for name in columns.vectors]
        for array in arrays:
            if array.null_count:
                raise Failure(f"row {first + array.is_null().index(True).as_py()} has a NULL")
        rows: Any
        if not columns.is_packed:
            rows = np.column_stack(arrays)
        elif types.is_map(arrays[0].type):
            rows = [cells.vector(dict(pairs)) for pairs in arrays[0].to_pylist()]
        else:
            lengths = np.asarray(arrays[0].value_lengths())
            dimension = dimension if first else int(lengths[0])
            for odd in np.flatnonzero(lengths != dimension):
                raise Failure(f"row {first + odd} has {lengths[odd]} values, not {dimension}")
            rows = np.asarray(arrays[0].flatten()).reshape(len(batch), dimension)
        yield Vectors(rows, _arrow_ids(batch.column(id_column)) if id_column else None)
        first += len(batch)


def _text_batches(records: Iterator[Record], layout: Layout, with_ids: bool) -> Iterator[Vectors]:
    for first in islice(records, 1):
        columns = choose_columns(list(first.values), _packed_names(first.values), layout)
        parsed = _parse_records(chain([first], records), columns, with_ids)
        while batch := list(islice(parsed, BATCH_RECORDS)):
            rows, ids = map(list, zip(*batch, strict=True))
            yield Vectors(
                rows if isinstance(rows[0], dict) else np.stack(rows),
                None if ids[0] is None else np.array(ids, np.int64),
            )


def _packed_names(values: dict[str, Any]) -> list[str]:
    """The columns that look like vectors. Broken ones count, so that an error names them."""
    containers = {}
    for name, value in values.items():
        with suppress(Failure):
            parsed = cells.parse_json(value) if isinstance(value, str) else value
            if isinstance(parsed, list | dict):
                containers[name] = parsed
    return [name for name, held in containers.items() if _is_numeric(held)] or list(containers)


def _is_numeric(container: list[Any] | dict[str, Any]) -> bool:
    if isinstance(container, dict):
        return bool(container) and all(key.isdecimal() for key in container)
    return any(type(element) in (int, float) for element in container)


def _parse_records(
    records: Iterator[Record], columns: Columns, with_ids: bool
) -> Iterator[tuple[Any, int | None]]:
    first_form = None
    for line, values in records:
        with naming(f"line {line}"):
            row = _parse_vector(values, columns)
            form = "is sparse" if isinstance(row, dict) else f"has {len(row)} values"
            first_form = first_form or form
            if form != first_form:
                raise Failure(f"the vector {form}, but the first {first_form}")
            row_id = _parse_id(values, columns.id) if with_ids else None
        yield row, row_id


def _parse_vector(values: dict[str, Any], columns: Columns) -> Any:
    try:
        if columns.is_packed:
            return cells.vector(values[columns.vectors[0]])
        return np.array([float(values[name]) for name in columns.vectors])
    except KeyError as error:
        raise Failure(f"there is no {error}") from error
    except (TypeError, ValueError):
        # The slow way names the cell.
        for name in columns.vectors:
            with naming(f"column {name!r}"):
                is_list = columns.is_packed or str(values[name]).lstrip().startswith(("[", "{"))
                (cells.vector if is_list else cells.number)(values[name])
        raise


def _parse_id(values: dict[str, Any], column: str | None) -> int | None:
    if column is None:
        if "id" in values:
            raise Failure("it has an id, but the first record has none")
        return None
    try:
        return cells.identifier(values.get(column))
    except Failure as error:
        raise Failure(f"the id {error}; --row-numbers does without ids") from error
