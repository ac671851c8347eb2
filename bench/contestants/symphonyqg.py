"""SymphonyQG, from the RaBitQ library."""

from dataclasses import dataclass
from pathlib import Path

from bench.contestants import Contestant, OpenIndex, Request, Save, Search
from bench.data.dense import DenseSet


@dataclass(frozen=True)
class SymphonyQg(Contestant):
    max_degree: int
    ef_construction: int
    nbits: int = 32

    module = distribution = "rabitqlib"
    takes_only_matrices = True

    def build(self, data: DenseSet, folder: Path, threads: int) -> Save:
        # Cosine rows have unit length already, so l2 ranks them without normalising a query.
        metric = "ip" if data.metric == "inner_product" else "l2"
        index = self.library().SymqgIndex(data.dimension, metric=metric, seed=1, **self.settings())
        index.add(data.base, num_threads=threads)
        return lambda: index.save(folder / "index")

    def open(self, data: DenseSet, folder: Path) -> OpenIndex:
        search = self.library().SymqgIndex.load(folder / "index").search

        def prepare(request: Request) -> Search:
            k, ef, threads = request.k, request.width, request.threads
            if threads == 1:
                return Search(lambda queries: search(queries, k, ef))
            return Search(lambda queries: search(queries, k, ef, num_threads=threads))

        return prepare
