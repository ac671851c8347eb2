"""Dense data sets: made once, then read from the cache."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from bench.arrays import Vectors
from bench.data import dense_recipes
from bench.data.truth import TRUTH_DEPTH, Truth, exact_neighbours
from bench.paths import CACHE, filling

_RECIPES: dict[str, tuple[Callable[[], tuple[Vectors, Vectors]], str]] = {
    "fashion": (dense_recipes.fashion, "l2"),
    "minilm": (dense_recipes.minilm, "cosine"),
    "glove": (dense_recipes.glove, "cosine"),
    "sift": (dense_recipes.sift, "l2"),
}
_HDF5_METRICS = {"euclidean": "l2", "angular": "cosine", "dot": "inner_product"}

DENSE_SETS = tuple(_RECIPES)


@dataclass(frozen=True)
class DenseSet:
    """Under cosine the rows have unit length, so peers may use inner product or l2."""

    name: str

    @property
    def folder(self) -> Path:
        return CACHE / "data" / self.name

    @cached_property
    def metric(self) -> str:
        return (self.folder / "metric.txt").read_text()

    @cached_property
    def base(self) -> Vectors:
        return np.asarray(np.load(self.folder / "base.npy"))

    @cached_property
    def queries(self) -> Vectors:
        return np.asarray(np.load(self.folder / "queries.npy"))

    @cached_property
    def truth(self) -> Truth:
        return Truth.load(self.folder)

    @property
    def count(self) -> int:
        return len(np.load(self.folder / "base.npy", mmap_mode="r"))

    @property
    def dimension(self) -> int:
        return int(self.queries.shape[1])

    def __reduce__(self) -> tuple[type["DenseSet"], tuple[str]]:
        # Another process reads the arrays from the cache, not from a pipe.
        return DenseSet, (self.name,)


def load_dense(name_or_path: str) -> DenseSet:
    """Loads a named set or an ann-benchmarks HDF5 file."""
    data = DenseSet(Path(name_or_path).stem)
    if not data.folder.exists():
        with filling(data.folder) as draft:
            _make(name_or_path, draft)
    return data


def _make(name_or_path: str, folder: Path) -> None:
    if name_or_path in _RECIPES:
        recipe, metric = _RECIPES[name_or_path]
        base, queries = recipe()
    elif Path(name_or_path).is_file():
        base, queries, metric = _read_hdf5(name_or_path)
    else:
        raise SystemExit(f"{name_or_path} is neither an HDF5 file nor one of {', '.join(_RECIPES)}")
    save_dense(base, queries, metric, folder)


def save_dense(
    base: Vectors, queries: Vectors, metric: str, folder: Path, depth: int = TRUTH_DEPTH
) -> None:
    if metric == "cosine":
        base, queries = _unit_rows(base), _unit_rows(queries)
    exact_neighbours(base, queries, metric, depth).save(folder)
    (folder / "metric.txt").write_text(metric)
    np.save(folder / "base.npy", base)
    np.save(folder / "queries.npy", queries)


def _read_hdf5(path: str) -> tuple[Vectors, Vectors, str]:
    import h5py

    with h5py.File(path) as file:
        distance = file.attrs["distance"]
        if distance not in _HDF5_METRICS:
            raise SystemExit(f"{path} uses {distance}, not one of {', '.join(_HDF5_METRICS)}")
        queries = np.asarray(file["test"][: dense_recipes.QUERY_COUNT], np.float32)
        return np.asarray(file["train"], np.float32), queries, _HDF5_METRICS[distance]


def _unit_rows(rows: Vectors) -> Vectors:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.where(lengths > 0, lengths, 1), np.float32)
