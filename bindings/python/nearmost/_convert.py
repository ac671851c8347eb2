"""The conversions of arguments that are simpler to write here than in the extension module."""

from __future__ import annotations

import json
from collections.abc import Mapping, Set
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearmost.errors import InvalidArgumentError


def options_as_text(options: Mapping[str, object]) -> dict[str, str]:
    return {
        str(key): str(value).lower() if isinstance(value, bool | np.bool_) else str(value)
        for key, value in options.items()
        if value is not None
    }


def option_from_text(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return text


def plain_filter(ids: Any) -> object:
    """Roaring bytes, or something that NumPy reads as ids."""
    if isinstance(ids, np.ndarray):
        if ids.dtype == np.bool_:
            raise InvalidArgumentError("filter takes ids, not a mask: use numpy.flatnonzero(mask)")
        return ids
    if isinstance(ids, bytes | bytearray | memoryview):
        return bytes(ids)
    if hasattr(ids, "serialize"):
        # pyroaring's 32-bit bitmaps have another format.
        is_64_bit = any(kind.__name__.endswith("BitMap64") for kind in type(ids).__mro__)
        return ids.serialize() if is_64_bit else np.asarray(ids.to_array())
    return list(ids) if isinstance(ids, Set) else ids


def flat_truth(truth: ArrayLike | None, queries: int) -> NDArray[Any]:
    if truth is None:
        return np.empty(0, np.int64)
    ids = np.asarray(truth)
    if ids.ndim != 2 or len(ids) != queries or ids.size == 0:
        raise InvalidArgumentError(
            f"calibrate: truth must have a row of ids for each of {queries} queries, "
            f"but has shape {ids.shape}"
        )
    return ids.ravel()


class Group(NamedTuple):
    """The best rows that share one label."""

    label: Any
    ids: NDArray[np.int64]
    distances: NDArray[np.float32]


class CodedLabels:
    """Labels of any hashable type as the integers that the core groups by."""

    def __init__(self, labels: ArrayLike) -> None:
        values = labels if isinstance(labels, np.ndarray) else np.array(labels, dtype=object)
        if values.ndim != 1:
            raise InvalidArgumentError(f"labels must have one axis, not {values.ndim}")
        self.names: list[Any] | None = None
        self.codes: ArrayLike = values
        if values.dtype.kind != "i":
            numbers: dict[Any, int] = {}
            self.codes = [numbers.setdefault(label, len(numbers)) for label in values.tolist()]
            self.names = list(numbers)

    def group(self, code: int, ids: NDArray[np.int64], distances: NDArray[np.float32]) -> Group:
        return Group(code if self.names is None else self.names[code], ids, distances)
