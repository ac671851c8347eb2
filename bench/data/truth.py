"""Exact neighbours in double precision, and recall against them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.arrays import Distances, Ids, Vectors

TRUTH_DEPTH = 100
_QUERIES_AT_ONCE = 100


@dataclass(frozen=True)
class Truth:
    """Each query's nearest rows, best first. Distances only need to rank, and to show ties."""

    ids: Ids
    distances: Distances

    @staticmethod
    def load(folder: Path) -> "Truth":
        return Truth(np.load(folder / "truth_ids.npy"), np.load(folder / "truth_distances.npy"))

    def save(self, folder: Path) -> None:
        np.save(folder / "truth_ids.npy", self.ids)
        np.save(folder / "truth_distances.npy", self.distances)

    def recall(self, found: Ids) -> float:
        """Recall@k of answers to the first queries. A tie with the k-th neighbour is correct."""
        count, k = found.shape
        last = self.distances[:count, k - 1 : k]
        correct = self.distances[:count] <= last + 1e-12 * np.abs(last)
        returned = np.array([np.isin(*pair) for pair in zip(self.ids, found, strict=False)])
        return float((correct & returned).sum(axis=1).clip(max=k).mean() / k)


def smallest(distances: Distances, depth: int = TRUTH_DEPTH) -> Truth:
    """The best columns in each row of a matrix of distances."""
    depth = min(depth, distances.shape[1])
    ids = np.argpartition(distances, depth - 1, axis=1)[:, :depth]
    kept = np.take_along_axis(distances, ids, axis=1)
    order = np.lexsort((ids, kept))
    return Truth(np.take_along_axis(ids, order, axis=1), np.take_along_axis(kept, order, axis=1))


def joined(parts: list[Truth]) -> Truth:
    return Truth(np.vstack([p.ids for p in parts]), np.vstack([p.distances for p in parts]))


def exact_neighbours(
    base: Vectors, queries: Vectors, metric: str, depth: int = TRUTH_DEPTH
) -> Truth:
    rows, targets = _as_doubles(base, metric), _as_doubles(queries, metric)
    squared_norms = np.einsum("ij,ij->i", rows, rows)
    parts = []
    for start in range(0, len(targets), _QUERIES_AT_ONCE):
        # The query's own norm is left out: it changes no ranking.
        distances = (-2 * targets[start : start + _QUERIES_AT_ONCE]) @ rows.T
        if metric == "l2":
            distances += squared_norms
        parts.append(smallest(distances, depth))
    return joined(parts)


def _as_doubles(vectors: Vectors, metric: str) -> NDArray[np.float64]:
    doubles = vectors.astype(np.float64)
    if metric == "cosine":
        doubles /= np.linalg.norm(doubles, axis=1, keepdims=True).clip(min=1e-300)
    return doubles
