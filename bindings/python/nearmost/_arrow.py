"""Arrow tables in and out, a buffer at a time. Importing this needs PyArrow."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from nearmost._columns import Column, Kind, Packed, contiguous, from_numpy
from nearmost.errors import InvalidArgumentError, NotSupportedError

try:
    import pyarrow as pa
except ImportError as error:
    raise NotSupportedError("Arrow tables need PyArrow: install nearmost[arrow]") from error

TIME = pa.timestamp("us", tz="UTC")
TYPES = {"string": pa.large_string(), "binary": pa.large_binary(), "timestamp": TIME}


def columns_of(table: Any) -> list[tuple[str, Any]]:
    try:
        whole = pa.table(table)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InvalidArgumentError(f"the documents are not an Arrow table: {error}") from error
    return list(zip(whole.column_names, whole.columns, strict=True))


def to_column(values: Any, is_dense: bool) -> Column:
    try:
        array = values if isinstance(values, pa.Array) else pa.chunked_array(values)
    except (pa.ArrowException, OverflowError):
        # Python objects of mixed types, of which only the wrong ones should fail.
        return tuple(values)
    if isinstance(array, pa.ChunkedArray):
        array = array.cast(_widened(array.type)).combine_chunks()
    packed = _pack(array, is_dense) if len(array) else None
    return tuple(array.to_pylist()) if packed is None else packed


def _is(kind: Any, *names: str) -> bool:
    return any(getattr(pa.types, f"is_{name}")(kind) for name in names)


def _widened(kind: Any) -> Any:
    """The same with 64-bit offsets, which cannot overflow when chunks are joined."""
    if _is(kind, "string", "string_view"):
        return pa.large_string()
    if _is(kind, "binary", "binary_view", "fixed_size_binary"):
        return pa.large_binary()
    return pa.large_list(_widened(kind.value_type)) if _is(kind, "list") else kind


def _pack(array: Any, is_dense: bool) -> Packed | None:
    """None for a type that has no packed form."""
    if _is(array.type, "dictionary"):
        array = array.dictionary.cast(_widened(array.type.value_type)).take(array.indices)
    array = array.cast(_widened(array.type))
    if _is(array.type, "large_list", "fixed_size_list"):
        packed = _pack_lists(array, is_dense)
    elif _is(array.type, "map"):
        packed = _pack_sparse(array)
    else:
        packed = _pack_scalars(array)
    if packed is None or array.null_count == 0:
        return packed
    return replace(packed, nulls=array.is_null().to_numpy(zero_copy_only=False))


def _pack_scalars(array: Any) -> Packed | None:
    if _is(array.type, "large_string", "large_binary"):
        _, offsets, data = array.buffers()
        texts = np.frombuffer(offsets, np.int64, len(array) + 1, 8 * array.offset)
        kind = Kind.TEXT if _is(array.type, "large_string") else Kind.BYTES
        return Packed(len(array), kind, data or b"", texts=texts)
    if _is(array.type, "integer", "boolean") and array.null_count:
        array = array.fill_null(False if _is(array.type, "boolean") else 0)
    if not _is(array.type, "integer", "boolean", "floating", "timestamp", "date"):
        return None
    packed = from_numpy(array.to_numpy(zero_copy_only=False), is_dense=False)
    return replace(packed, nulls=b"") if isinstance(packed, Packed) else None


def _pack_lists(array: Any, is_dense: bool) -> Packed | None:
    elements = array.flatten()
    lists = np.zeros(len(array) + 1, np.int64)
    np.cumsum(array.value_lengths().fill_null(0).to_numpy(), out=lists[1:])
    if elements.null_count or len(elements) == 0:
        return None
    if is_dense and _is(elements.type, "integer", "floating"):
        return Packed(len(array), Kind.DENSE, contiguous(elements, np.float32), lists=lists)
    packed = _pack(elements, is_dense=False)
    if packed is None or len(packed.lists):
        return None
    return replace(packed, rows=len(array), lists=lists)


def _pack_sparse(array: Any) -> Packed | None:
    coordinates, values = array.values.flatten()
    is_numeric = _is(coordinates.type, "integer") and _is(values.type, "integer", "floating")
    if not is_numeric or values.null_count:
        return None
    return Packed(
        len(array),
        Kind.SPARSE,
        contiguous(values, np.float32),
        lists=contiguous(array.offsets, np.int64),
        coordinates=contiguous(coordinates, np.int64),
    )


def _scalars(type_name: str, values: bytes, texts: bytes) -> Any:
    if type_name == "bool":
        return pa.array(np.frombuffer(values, np.bool_))
    kind = TYPES[type_name] if type_name in TYPES else pa.type_for_alias(type_name)
    if type_name in ("string", "binary"):
        buffers = [None, pa.py_buffer(texts), pa.py_buffer(values)]
        return pa.Array.from_buffers(kind, len(texts) // 8 - 1, buffers)
    return pa.Array.from_buffers(kind, len(values) // kind.byte_width, [None, pa.py_buffer(values)])


def _array(type_name: str, is_array: bool, dimension: int, buffers: tuple[bytes, ...]) -> Any:
    values, nulls, texts, lists, coordinates = buffers
    offsets = np.frombuffer(lists, np.int64)
    if type_name.startswith("vector"):
        array = pa.FixedSizeListArray.from_arrays(_scalars("float", values, b""), dimension)
    elif type_name.startswith("sparse"):
        pairs = _scalars("uint32", coordinates, b""), _scalars("float", values, b"")
        array = pa.MapArray.from_arrays(pa.array(offsets, pa.int32()), *pairs)
    else:
        array = _scalars(type_name, values, texts)
        if is_array:
            array = pa.LargeListArray.from_arrays(offsets, array)
    is_null = np.frombuffer(nulls, np.bool_)
    return array.take(pa.array(np.cumsum(~is_null) - 1, mask=is_null)) if is_null.any() else array


def to_record_batch(columns: list[tuple[Any, ...]]) -> Any:
    return pa.record_batch({name: _array(*rest) for name, *rest in columns})


def to_table(batches: list[Any]) -> Any:
    return pa.Table.from_batches(batches)
