"""USearch."""

from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

import numpy as np

from bench.contestants import Contestant, K, OpenIndex, Request, Save, Search
from bench.data.dense import DenseSet


@dataclass(frozen=True)
class Usearch(Contestant):
    connectivity: int
    expansion_add: int
    dtype: str = "f16"

    module = "usearch.index"
    distribution = "usearch"

    def build(self, data: DenseSet, folder: Path, threads: int) -> Save:
        metric = "l2sq" if data.metric == "l2" else "ip"
        index = self.library().Index(ndim=data.dimension, metric=metric, **self.settings())
        index.add(np.arange(data.count), data.base, threads=threads)
        return lambda: index.save(str(folder / "index"))

    def open(self, data: DenseSet, folder: Path) -> OpenIndex:
        index = self.library().Index.restore(str(folder / "index"))

        def prepare(request: Request) -> Search:
            index.expansion_search, threads = request.width, request.threads
            return Search(
                lambda queries: index.search(queries, K, threads=threads), attrgetter("keys")
            )

        return prepare
