"""nearmost as an algorithm of ann-benchmarks. docs/benchmarks.md says how to run it."""

import numpy as np
from ann_benchmarks.algorithms.base.module import BaseANN
from numpy.typing import NDArray

import nearmost as nm

METRICS = {"euclidean": "l2", "angular": "cosine"}


class Nearmost(BaseANN):  # type: ignore[misc]
    def __init__(self, metric: str, kind: str) -> None:
        self._metric, self._kind = METRICS[metric], kind
        self.name = f"nearmost({kind})"

    def fit(self, rows: NDArray[np.floating]) -> None:
        self._index = nm.build(rows, type=self._kind, metric=self._metric)
        self._index.optimize_for_search()

    def set_query_arguments(self, ef: int) -> None:
        self._ef = ef
        self.name = f"nearmost({self._kind}, ef={ef})"

    def query(self, query: NDArray[np.floating], k: int) -> NDArray[np.int64]:
        return self._index.search(query, k, ef=self._ef, threads=1).ids

    def batch_query(self, queries: NDArray[np.floating], k: int) -> None:
        self._found = self._index.search(queries, k, ef=self._ef).ids

    def get_batch_results(self) -> NDArray[np.int64]:
        return self._found
