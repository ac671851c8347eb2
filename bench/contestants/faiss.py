"""Faiss: Flat, IVFFlat, IVFFlatPanorama and HNSW."""

from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from timeit import repeat
from typing import Any

import numpy as np

from bench.arrays import Vectors
from bench.cache import index_folder
from bench.contestants import Contestant, K, OpenIndex, Request, Save, Search
from bench.data.dense import DenseSet


@dataclass(frozen=True)
class Faiss(Contestant):
    """What all Faiss indexes share: saving, loading and id selectors."""

    module = "faiss"
    distribution = "faiss-cpu"
    takes_only_matrices = True

    def make(self, data: DenseSet) -> Any:
        raise NotImplementedError

    def parameters(self, index: Any, request: Request) -> Any:
        """Sets the search width on `index`, or returns the parameters that carry it."""
        raise NotImplementedError

    def build(self, data: DenseSet, folder: Path, threads: int) -> Save:
        self.library().omp_set_num_threads(threads)
        index = self.make(data)
        return lambda: self.library().write_index(index, str(folder / "index"))

    def open(self, data: DenseSet, folder: Path) -> OpenIndex:
        index = self.read(folder)

        def prepare(request: Request) -> Search:
            self.library().omp_set_num_threads(request.threads)
            params, k = self.parameters(index, request), request.k
            return Search(lambda queries: index.search(queries, k, params=params), itemgetter(1))

        return prepare

    def read(self, folder: Path) -> Any:
        return self.library().read_index(str(folder / "index"))

    def metric(self, data: DenseSet) -> Any:
        faiss = self.library()
        return faiss.METRIC_L2 if data.metric == "l2" else faiss.METRIC_INNER_PRODUCT

    def bitmap_selector(self, index: Any, request: Request) -> Any:
        passes = np.zeros(index.ntotal, bool)
        passes[request.allowed] = True
        return self.library().IDSelectorBitmap(np.packbits(passes, bitorder="little"))


@dataclass(frozen=True)
class FaissFlat(Faiss):
    """With `id_array`, a filter is a list of rows to score and not a test of every row."""

    id_array: bool = False

    shares_work_in_a_batch = True

    def make(self, data: DenseSet) -> Any:
        index = self.library().IndexFlat(data.dimension, self.metric(data))
        index.add(data.base)
        return index

    def parameters(self, index: Any, request: Request) -> Any:
        faiss = self.library()
        # By default a batch of short vectors misses Faiss's matrix product, which is far faster.
        faiss.cvar.distance_compute_blas_threshold = 20 * index.d
        if request.allowed is None:
            return None
        if self.id_array:
            return faiss.SearchParameters(sel=faiss.IDSelectorArray(request.allowed))
        return faiss.SearchParameters(sel=self.bitmap_selector(index, request))


@dataclass(frozen=True)
class FaissIvfFlat(Faiss):
    nlist: int

    def metric(self, data: DenseSet) -> Any:
        # Unit rows under l2 fall into the same lists as in a Paimon cosine index.
        return self.library().METRIC_L2 if data.metric == "cosine" else super().metric(data)

    def make(self, data: DenseSet) -> Any:
        factory = self.library().index_factory
        index = factory(data.dimension, f"IVF{self.nlist},Flat", self.metric(data))
        index.train(data.base)
        index.add(data.base)
        return index

    def parameters(self, index: Any, request: Request) -> None:
        lists = self.library().extract_index_ivf(index)
        lists.nprobe = request.width
        # By default threads share out the queries, which leaves a single query on one thread.
        lists.parallel_mode = int(request.threads > 1 and not request.batch)

    def centroids(self, data: DenseSet) -> Vectors:
        """The model of the cached index."""
        index = self.read(index_folder(self, data))
        return np.asarray(index.quantizer.reconstruct_n(0, self.nlist))


@dataclass(frozen=True)
class FaissPanorama(FaissIvfFlat):
    """The lists of `plain` after a PCA, with the levels and block size that search fastest."""

    plain: FaissIvfFlat
    block_sizes: tuple[int, ...] = (128, 32, 64, 1024)

    def make(self, data: DenseSet) -> Any:
        faiss = self.library()
        pca = faiss.PCAMatrix(data.dimension, data.dimension)
        pca.train(data.base)
        if data.metric == "inner_product":
            pca.have_bias = False  # Subtracting the mean would change the products.
        quantizer = faiss.IndexFlat(data.dimension, self.metric(data))
        quantizer.add(pca.apply(self.plain.centroids(data)))
        rows, sample = pca.apply(data.base), pca.apply(data.queries[:100])

        def laid_out(levels: int, block_size: int) -> Any:
            lists = faiss.IndexIVFFlatPanorama(
                quantizer, data.dimension, self.nlist, levels, self.metric(data), True, block_size
            )
            lists.add(rows)
            lists.nprobe = 64
            return lists

        def seconds(lists: Any) -> float:
            return min(repeat(lambda: lists.search(sample, K), number=1, repeat=5))

        levels = [count for count in (2, 4, 6, 8, 12, 16, 24, 32) if count * 8 <= data.dimension]
        best = min(levels or [1], key=lambda count: seconds(laid_out(count, self.block_sizes[0])))
        fastest = min((laid_out(best, size) for size in self.block_sizes), key=seconds)
        return faiss.IndexPreTransform(pca, fastest)

    def describe(self, folder: Path) -> dict[str, Any]:
        index = self.read(folder)
        lists = self.library().downcast_index(index.index)
        return {"levels": lists.n_levels, "block_size": lists.batch_size}


@dataclass(frozen=True)
class FaissHnsw(Faiss):
    m: int
    ef_construction: int

    def make(self, data: DenseSet) -> Any:
        index = self.library().IndexHNSWFlat(data.dimension, self.m, self.metric(data))
        index.hnsw.efConstruction = self.ef_construction
        index.add(data.base)
        return index

    def parameters(self, index: Any, request: Request) -> Any:
        if request.allowed is None:
            index.hnsw.efSearch = request.width
            return None
        selector = self.bitmap_selector(index, request)
        return self.library().SearchParametersHNSW(efSearch=request.width, sel=selector)


@dataclass(frozen=True)
class FaissHnswSq8(FaissHnsw):
    """With `links`, takes that cached index's graph. With `refine`, rescores 2 K rows in FP32."""

    refine: bool = False
    links: FaissHnsw | None = None

    def make(self, data: DenseSet) -> Any:
        faiss = self.library()
        eight_bits = faiss.ScalarQuantizer.QT_8bit
        graph = faiss.IndexHNSWSQ(data.dimension, eight_bits, self.m, self.metric(data))
        graph.train(data.base)
        if self.links:
            donor = self.read(index_folder(self.links, data))
            graph.storage.add(data.base)
            graph.hnsw, graph.ntotal = donor.hnsw, donor.ntotal
        else:
            graph.hnsw.efConstruction = self.ef_construction
            graph.add(data.base)
        if not self.refine:
            return graph
        refined = faiss.IndexRefineFlat(graph, faiss.swig_ptr(data.base))
        refined.k_factor = 2
        return refined

    def parameters(self, index: Any, request: Request) -> Any:
        graph = self.library().downcast_index(index.base_index) if self.refine else index
        return super().parameters(graph, request)
