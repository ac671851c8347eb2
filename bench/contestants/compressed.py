"""Compressed IVF indexes: Faiss's, the RaBitQ library's, ScaNN, and ours with refinement."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.cache import index_folder
from bench.contestants import Contestant, K, OpenIndex, Request, Save, Search
from bench.contestants.faiss import FaissIvfFlat
from bench.contestants.nearmost import Nearmost
from bench.data.dense import DenseSet


@dataclass(frozen=True)
class FaissCompressed(FaissIvfFlat):
    """`codes` is the factory's name for the encoding. With `refine`, rescores that many times K."""

    codes: str
    rotate: bool = False
    refine: int = 0

    def make(self, data: DenseSet) -> Any:
        steps = (
            ["RR"] * self.rotate + [f"IVF{self.nlist}", self.codes] + ["RFlat"] * (self.refine > 0)
        )
        index = self.library().index_factory(data.dimension, ",".join(steps), self.metric(data))
        index.train(data.base)
        index.add(data.base)
        return index

    def parameters(self, index: Any, request: Request) -> None:
        faiss = self.library()
        if self.refine:
            index.k_factor = self.refine
            index = faiss.downcast_index(index.base_index)
        faiss.extract_index_ivf(index).nprobe = request.width


@dataclass(frozen=True)
class RabitqIvf(Contestant):
    """With 32 bits, the sign codes choose the rows that are scored in FP32."""

    nlist: int
    nbits: int
    high_accuracy: bool = False

    module = distribution = "rabitqlib"
    takes_only_matrices = True

    def build(self, data: DenseSet, folder: Path, threads: int) -> Save:
        # Cosine rows have unit length already, so l2 ranks them without normalising a query.
        metric = "ip" if data.metric == "inner_product" else "l2"
        index = self.library().IvfIndex(
            data.dimension, self.nlist, nbits=self.nbits, metric=metric, seed=1
        )
        index.add(data.base, num_threads=threads)
        return lambda: index.save(folder / "index")

    def open(self, data: DenseSet, folder: Path) -> OpenIndex:
        search, accurate = self.library().IvfIndex.load(folder / "index").search, self.high_accuracy

        def prepare(request: Request) -> Search:
            nprobe, threads = request.width, request.threads
            return Search(
                lambda queries: search(
                    queries, K, nprobe, high_accuracy=accurate, num_threads=threads
                )
            )

        return prepare


@dataclass(frozen=True)
class Scann(Contestant):
    """4-bit codes of dimension pairs, anisotropic unless the metric is l2, rescored in FP32."""

    nlist: int
    refine: int

    module = distribution = "scann"
    shares_work_in_a_batch = True

    def build(self, data: DenseSet, folder: Path, threads: int) -> Save:
        is_l2 = data.metric == "l2"
        builder = self.library().scann_ops_pybind.builder(
            data.base, K, "squared_l2" if is_l2 else "dot_product"
        )
        builder.set_n_training_threads(threads)
        builder.tree(self.nlist, 1, spherical=data.metric == "cosine", quantize_centroids=True)
        builder.score_ah(2, anisotropic_quantization_threshold=np.nan if is_l2 else 0.2)
        searcher = builder.reorder(self.refine * K).build()
        return lambda: searcher.serialize(str(folder), relative_path=True)

    def open(self, data: DenseSet, folder: Path) -> OpenIndex:
        searcher = self.library().scann_ops_pybind.load_searcher(str(folder))
        candidates = self.refine * K

        def prepare(request: Request) -> Search:
            batched = (
                searcher.search_batched
                if request.threads == 1
                else searcher.search_batched_parallel
            )
            search, leaves = batched if request.batch else searcher.search, request.width
            return Search(lambda queries: search(queries, K, candidates, leaves))

        return prepare


@dataclass(frozen=True, kw_only=True)
class NearmostRefined(Nearmost):
    refine: float

    def open(self, data: DenseSet, folder: Path) -> OpenIndex:
        index = self.library().open(folder / "index")
        index.optimize_for_search()
        search, scale = index.search, self.refine

        def prepare(request: Request) -> Search:
            width, threads = request.width, request.threads
            return Search(
                lambda queries: search(
                    queries, k=K, nprobe=width, refine=True, scale_factor=scale, threads=threads
                )
            )

        return prepare


@dataclass(frozen=True)
class NearmostTargeted(Nearmost):
    """Searches to a recall target, which rises with the width: 0.5 for 1, and 0.99 for 50."""

    def open(self, data: DenseSet, folder: Path) -> OpenIndex:
        index = self.library().open(folder / "index")
        index.optimize_for_search()
        search = index.search

        def prepare(request: Request) -> Search:
            target, threads = 1 - 0.5 / min(request.width or 10, 400), request.threads
            return Search(lambda queries: search(queries, k=K, recall=target, threads=threads))

        return prepare


@dataclass(frozen=True, kw_only=True)
class NearmostOnPeerFile(Nearmost):
    """Searches the file that `peer` wrote."""

    peer: Contestant

    def build(self, data: DenseSet, folder: Path, threads: int) -> Save:
        return lambda: (folder / "index").hardlink_to(index_folder(self.peer, data) / "index")
