"""nearmost."""

from dataclasses import dataclass, field
from pathlib import Path
from timeit import repeat
from typing import Any

import numpy as np

from bench.contestants import Contestant, K, OpenIndex, Request, Save, Search
from bench.contestants.faiss import FaissIvfFlat
from bench.data.dense import DenseSet


@dataclass(frozen=True)
class Nearmost(Contestant):
    type: str
    options: dict[str, Any] = field(default_factory=dict)
    memory_budget: int | None = None

    module = distribution = "nearmost"
    shares_work_in_a_batch = True

    def build(self, data: DenseSet, folder: Path, threads: int) -> Save:
        index = self.library().build(
            data.base, type=self.type, metric=data.metric, threads=threads, **self.options
        )
        return lambda: index.save(folder / "index")

    def open(self, data: DenseSet, folder: Path) -> OpenIndex:
        nm = self.library()
        budget = {} if self.memory_budget is None else {"memory_budget": self.memory_budget}
        index = nm.open(folder / "index", **budget)
        index.optimize_for_search()
        search = index.search

        # Keywords are spelled out, as a user's are: unpacking a dict would add to each call.
        def prepare(request: Request) -> Search:
            k, width, threads = request.k, request.width, request.threads
            if request.allowed is not None:
                allowed = nm.Filter(request.allowed)
                return Search(lambda queries: search(queries, k=k, filter=allowed, threads=threads))
            if width is None:
                return Search(lambda queries: search(queries, k=k, threads=threads))
            if self.type.startswith("ivf"):
                return Search(lambda queries: search(queries, k=k, nprobe=width, threads=threads))
            return Search(lambda queries: search(queries, k=k, ef=width, threads=threads))

        return prepare

    def describe(self, folder: Path) -> dict[str, Any]:
        nm = self.library()
        return {**nm.open(folder / "index").info, "simd_level": str(nm.simd_level())}

    def call_microseconds(self, data: DenseSet, folder: Path) -> float:
        """The time of a search on a one-row index, which is nearly all binding."""
        nm, query, calls = self.library(), data.queries[0], 20_000
        tiny = nm.build(data.queries[:1], type="ivf_flat", metric=data.metric, nlist=1)
        tiny.save(folder / "tiny")
        index = nm.open(folder / "tiny")
        index.optimize_for_search()
        rounds = repeat(lambda: index.search(query, k=K, nprobe=1, threads=1), number=calls)
        return min(rounds) / calls * 1e6


@dataclass(frozen=True, kw_only=True)
class NearmostOnFaissCentroids(Nearmost):
    model: FaissIvfFlat

    def build(self, data: DenseSet, folder: Path, threads: int) -> Save:
        nm = self.library()
        options = {
            "index.type": self.type,
            "dimension": data.dimension,
            "nlist": self.model.nlist,
            "metric": data.metric,
        }
        writer = nm.Writer(nm.Training(options, centroids=self.model.centroids(data)))
        writer.add(np.arange(data.count), data.base)
        return lambda: writer.write(folder / "index")


OUR_GRAPHS = ("nearmost-hnsw", "nearmost-vamana")


def our_graphs(options: dict[str, Any]) -> list[Nearmost]:
    return [Nearmost(name, name.removeprefix("nearmost-"), options) for name in OUR_GRAPHS]
