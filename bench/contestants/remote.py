"""Indexes that are searched through a range reader, with nothing loaded beforehand."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bench.arrays import Vectors
from bench.contestants import K
from bench.contestants.compressed import NearmostRefined
from bench.contestants.paimon import PaimonCompressed
from bench.slow_storage import SlowStorage

# Takes one query or a batch, and nprobe. The answer's first item is the ids.
ColdSearch = Callable[[Vectors, int], Any]


@dataclass(frozen=True, kw_only=True)
class NearmostRemote(NearmostRefined):
    def open_cold(self, storage: SlowStorage) -> ColdSearch:
        search, scale = self.library().open(storage).search, self.refine
        return lambda queries, nprobe: search(
            queries, k=K, nprobe=nprobe, refine=True, scale_factor=scale
        )


@dataclass(frozen=True)
class PaimonRemote(PaimonCompressed):
    def open_cold(self, storage: SlowStorage) -> ColdSearch:
        paimon = self.library()
        reader = paimon.VectorIndexReader(storage)
        # Reads the model and no list, so that a query isn't charged for the model.
        reader.optimize_for_search()

        def search(queries: Vectors, nprobe: int) -> Any:
            call = reader.search_batch if queries.ndim == 2 else reader.search
            return call(queries, paimon.SearchParams.ivf(K, nprobe))

        return search


Remote = NearmostRemote | PaimonRemote
