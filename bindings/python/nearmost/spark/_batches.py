"""Arrow batches of `id` and `vector` as NumPy arrays. A bad row's error names its id."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nearmost.errors import InvalidArgumentError


def vectors_in(batch: pa.RecordBatch, dimension: int) -> NDArray[np.float32]:
    """A null element becomes NaN, which the core refuses."""
    lengths = batch["vector"].value_lengths().fill_null(-1).to_numpy()
    if len(wrong := np.flatnonzero(lengths != dimension)):
        length = lengths[wrong[0]]
        fault = "is null" if length < 0 else f"has {length} values, not {dimension}"
        raise InvalidArgumentError(f"{_vector_of(batch['id'][wrong[0]])} {fault}")
    values: NDArray[np.float32] = batch["vector"].flatten().to_numpy(zero_copy_only=False)
    return values.reshape(-1, dimension)


def ids_in(batch: pa.RecordBatch) -> NDArray[np.int64]:
    if batch["id"].null_count:
        raise InvalidArgumentError("an id is null")
    return np.asarray(batch["id"], np.int64)


@contextmanager
def naming_ids(ids: Any) -> Iterator[None]:
    """The core names a bad row by its place in the batch, which means nothing to the caller."""
    try:
        yield
    except InvalidArgumentError as error:
        if not (found := re.search(r"row (\d+) (has .*)", str(error))):
            raise
        raise InvalidArgumentError(
            f"{_vector_of(pa.array(ids)[int(found[1])])} {found[2]}"
        ) from None


def _vector_of(id: pa.Scalar) -> str:
    return f"the vector of id {id.as_py()!r}"
