"""Binary files that hold one matrix. Each is mapped or read a slice at a time."""

from pathlib import Path
from typing import Any

import numpy as np

from nearmost_cli.messages import Failure, listed, optional_module
from nearmost_cli.text_files import suffix_of

_VECS = {".fvecs": "<f4", ".bvecs": "u1", ".ivecs": "<i4"}
_BIN = {".fbin": "<f4", ".u8bin": "u1", ".i8bin": "i1"}
_HDF5 = (".hdf5", ".h5")
_HDF5_METRICS = {"euclidean": "l2", "angular": "cosine", "dot": "inner_product"}
MATRIX_SUFFIXES = (".npy", *_VECS, *_BIN, *_HDF5)
ROWS_CHECKED_AT_ONCE = 65536


def open_array(path: str, data_set: str) -> Any:
    """An array that slices as NumPy's does. `data_set` picks one of those in an HDF5 file."""
    suffix = suffix_of(path)
    if Path(path).stat().st_size == 0:
        raise Failure("the file is empty")
    if suffix in _VECS:
        return _map_vecs(path, np.dtype(_VECS[suffix]))
    if suffix in _BIN:
        return _map_bin(path, np.dtype(_BIN[suffix]))
    if suffix in _HDF5:
        return _open_hdf5(path, data_set)
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise Failure(f"this is not a whole .npy file of numbers ({error})") from error


def stated_metric(path: str) -> str | None:
    """The metric that an ann-benchmarks file names, if we have it."""
    if suffix_of(path) not in _HDF5:
        return None
    with optional_module("h5py").File(path, "r") as file:
        return _HDF5_METRICS.get(file.attrs.get("distance"))


def _map_vecs(path: str, element: np.dtype[Any]) -> Any:
    """Each row is its length, as an int32, and then its values."""
    data = np.memmap(path, np.uint8, "r")
    dimension = int.from_bytes(data[:4].tobytes(), "little")
    row_bytes = 4 + dimension * element.itemsize
    if dimension == 0 or len(data) % row_bytes:
        raise Failure(
            f"its {len(data):,} bytes are not whole rows of {dimension:,} {element.name} values: "
            "it is cut short, or of another format"
        )
    rows = data.view([("length", "<u4"), ("values", element, (dimension,))])
    for first in range(0, len(rows), ROWS_CHECKED_AT_ONCE):
        lengths = rows["length"][first : first + ROWS_CHECKED_AT_ONCE]
        for odd in np.flatnonzero(lengths != dimension):
            raise Failure(f"row {first + odd} has {lengths[odd]} values, but row 0 has {dimension}")
    return rows["values"]


def _map_bin(path: str, element: np.dtype[Any]) -> Any:
    """The counts of rows and columns, as two uint32, and then the values."""
    data = np.memmap(path, np.uint8, "r")
    count, dimension = (int.from_bytes(data[at : at + 4].tobytes(), "little") for at in (0, 4))
    expected = 8 + count * dimension * element.itemsize
    if len(data) != expected:
        raise Failure(
            f"its header gives {count:,} rows of {dimension:,} {element.name} values, "
            f"which take {expected:,} bytes, but the file has {len(data):,}"
        )
    return data[8:].view(element).reshape(count, dimension)


def _open_hdf5(path: str, data_set: str) -> Any:
    h5py = optional_module("h5py")
    file = h5py.File(path, "r")  # It closes with the last use of its data.
    if not isinstance(file.get(data_set), h5py.Dataset):
        raise Failure(f"there is no data set {data_set!r}: pick from {listed(file)} with --column")
    return file[data_set]
