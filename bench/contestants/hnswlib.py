"""hnswlib."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.contestants import Contestant, K, OpenIndex, Request, Save, Search
from bench.data.dense import DenseSet


@dataclass(frozen=True)
class Hnswlib(Contestant):
    m: int
    ef_construction: int

    module = distribution = "hnswlib"

    def build(self, data: DenseSet, folder: Path, threads: int) -> Save:
        index = self._empty_index(data)
        index.init_index(data.count, M=self.m, ef_construction=self.ef_construction)
        index.add_items(data.base, num_threads=threads)
        return lambda: index.save_index(str(folder / "index"))

    def open(self, data: DenseSet, folder: Path) -> OpenIndex:
        index = self._empty_index(data)
        index.load_index(str(folder / "index"))

        def prepare(request: Request) -> Search:
            index.set_ef(request.width)
            index.set_num_threads(request.threads)
            return Search(lambda queries: index.knn_query(queries, K))

        return prepare

    def _empty_index(self, data: DenseSet) -> Any:
        return self.library().Index("l2" if data.metric == "l2" else "ip", data.dimension)
