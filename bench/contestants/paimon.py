"""paimon-vindex, Apache Paimon's own vector index library."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.contestants import Contestant, K, OpenIndex, Request, Save, Search
from bench.data.dense import DenseSet


class _InMemory:
    def __init__(self, path: Path) -> None:
        self._bytes = memoryview(path.read_bytes())

    def pread_many(self, ranges: list[tuple[int, int]]) -> list[memoryview]:
        return [self._bytes[offset : offset + length] for offset, length in ranges]


@dataclass(frozen=True)
class PaimonIvfFlat(Contestant):
    nlist: int

    module = "paimon_vindex"
    distribution = "paimon-vindex"
    shares_work_in_a_batch = True
    threads_variable = "RAYON_NUM_THREADS"

    def index_type(self) -> str:
        return "ivf_flat"

    def build(self, data: DenseSet, folder: Path, threads: int) -> Save:
        paimon = self.library()
        options = {"index.type": self.index_type(), "nlist": str(self.nlist), "metric": data.metric}
        writer = paimon.VectorIndexWriter(paimon.VectorIndexTrainer.train(options, data.base))
        writer.add_vectors(np.arange(data.count), data.base)

        def save() -> None:
            with (folder / "index").open("wb") as file:
                writer.write(file)

        return save

    def open(self, data: DenseSet, folder: Path) -> OpenIndex:
        paimon = self.library()
        reader = paimon.VectorIndexReader(_InMemory(folder / "index"))
        reader.optimize_for_search()

        def prepare(request: Request) -> Search:
            params = paimon.SearchParams.ivf(K, request.width)
            search = reader.search_batch if request.batch else reader.search
            return Search(lambda queries: search(queries, params))

        return prepare


@dataclass(frozen=True)
class PaimonCompressed(PaimonIvfFlat):
    type: str

    def index_type(self) -> str:
        return self.type
