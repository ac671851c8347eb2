"""Batches of documents as the columns that the extension module reads."""

from __future__ import annotations

import importlib.util
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearmost.errors import InvalidArgumentError

Kind = IntEnum("Kind", "FLAG INTEGER NATURAL REAL TIME TEXT BYTES DENSE SPARSE", start=0)

# By NumPy's letter for a kind of element.
WIDE_TYPES = {
    "b": (Kind.FLAG, np.bool_),
    "i": (Kind.INTEGER, np.int64),
    "u": (Kind.NATURAL, np.uint64),
    "f": (Kind.REAL, np.float64),
}


@dataclass(frozen=True)
class Packed:
    """A column in flat buffers. `texts` and `lists` are int64 offsets, and `nulls` a mask."""

    rows: int
    kind: int
    values: Any
    nulls: Any = b""
    texts: Any = b""
    lists: Any = b""
    coordinates: Any = b""

    def __len__(self) -> int:
        return self.rows


# A tuple holds Python values, with `...` where a row leaves the field out. An array is a matrix.
Column = tuple[Any, ...] | NDArray[Any] | Packed


def contiguous(values: Any, dtype: Any) -> NDArray[Any]:
    # A value that overflows becomes infinite, and so fails its own row.
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(values, dtype=dtype)


def from_numpy(array: NDArray[Any], is_dense: bool) -> Column:
    if isinstance(array, np.ma.MaskedArray):
        nulls = np.ma.getmaskarray(array)
        plain = from_numpy(array.data, is_dense)
        if array.ndim == 1 and isinstance(plain, Packed) and plain.kind != Kind.TIME:
            return replace(plain, nulls=contiguous(nulls, np.bool_))
        return tuple(None if nulls[row].any() else value for row, value in enumerate(array.data))
    letter = array.dtype.kind
    if array.ndim == 2 and letter in WIDE_TYPES and array.shape[1] > 0:
        if is_dense:
            return contiguous(array, np.float32)
        kind, dtype = WIDE_TYPES[letter]
        lists = np.arange(len(array) + 1, dtype=np.int64) * array.shape[1]
        return Packed(len(array), kind, contiguous(array, dtype), lists=lists)
    if array.ndim == 1 and letter in WIDE_TYPES:
        kind, dtype = WIDE_TYPES[letter]
        return Packed(len(array), kind, contiguous(array, dtype))
    if array.ndim == 1 and letter == "M":
        microseconds = contiguous(array, "datetime64[us]").view(np.int64)
        return Packed(len(array), Kind.TIME, microseconds, np.isnat(array))
    return tuple(array if letter == "M" else array.tolist())


def from_scipy(matrix: Any) -> Packed:
    if matrix.ndim != 2 or matrix.dtype.kind not in WIDE_TYPES:
        raise InvalidArgumentError("a sparse column must be a matrix of real numbers")
    rows = matrix.tocsr()
    return Packed(
        rows.shape[0],
        Kind.SPARSE,
        contiguous(rows.data, np.float32),
        lists=contiguous(rows.indptr, np.int64),
        coordinates=contiguous(rows.indices, np.int64),
    )


def speaks_arrow(value: object) -> bool:
    has_export = hasattr(value, "__arrow_c_stream__") or hasattr(value, "__arrow_c_array__")
    return has_export and importlib.util.find_spec("pyarrow") is not None


def is_one_value(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim == 0
    return isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable)


def to_column(name: str, values: Any, is_dense: bool) -> Column:
    if isinstance(values, list | tuple):
        return tuple(values)
    if hasattr(values, "tocsr"):
        return from_scipy(values)
    if is_one_value(values):
        raise InvalidArgumentError(f"column {name!r} must hold one value for each row")
    if isinstance(values, np.ndarray):
        return from_numpy(values, is_dense)
    if speaks_arrow(values):
        from nearmost import _arrow

        return _arrow.to_column(values, is_dense)
    if hasattr(values, "__array__"):
        return from_numpy(np.asarray(values), is_dense)
    return tuple(values)


def named_columns(documents: Any) -> tuple[Mapping[str, Any], int | None]:
    """The columns, and the row count if there may be no column to tell it."""
    if isinstance(documents, Mapping):
        is_one_document = "key" in documents and is_one_value(documents["key"])
        return named_columns([documents]) if is_one_document else (documents, None)
    if hasattr(documents, "columns") and hasattr(documents, "items"):
        return _unique(list(documents.items())), len(documents)
    if hasattr(documents, "__arrow_c_stream__") or hasattr(documents, "__arrow_c_array__"):
        from nearmost import _arrow

        return _unique(_arrow.columns_of(documents)), None
    rows = [documents] if is_one_value(documents) else list(documents)
    for number, row in enumerate(rows):
        if not isinstance(row, Mapping):
            raise InvalidArgumentError(
                "documents are a dict of columns, a list of dicts or an Arrow table, but item "
                f"{number} is a {type(row).__name__}"
            )
    names = dict.fromkeys(chain.from_iterable(rows))
    return {name: [row.get(name, ...) for row in rows] for name in names}, len(rows)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) != len(pairs):
        raise InvalidArgumentError("two columns have the same name")
    return dict(pairs)


def to_batch(documents: Any, dense_fields: Collection[str]) -> tuple[int, dict[str, Column]]:
    given, rows = named_columns(documents)
    columns = {name: to_column(name, given[name], name in dense_fields) for name in given}
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        raise InvalidArgumentError(f"the columns differ in length: {lengths}")
    return next(iter(lengths.values()), rows or 0), columns
