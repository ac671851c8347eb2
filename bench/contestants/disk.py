"""DiskANN indexes, each searched past the page cache and within a share of the vectors' size."""

import mmap
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.arrays import Vectors
from bench.cache import index_folder
from bench.contestants import Contestant, K, OpenIndex, Request, Save, Search
from bench.contestants.nearmost import Nearmost
from bench.data.dense import DenseSet

MEMORY_SHARE = 0.15
SECTOR = 4096
# A peer spends this much of its share on PQ codes, and the rest on its caches.
_CODE_SHARE = 0.125
_GIB = 2**30


def raw_bytes(data: DenseSet) -> int:
    return 4 * data.count * data.dimension


def _code_bytes(data: DenseSet) -> int:
    return int(4 * data.dimension * _CODE_SHARE)


@dataclass(frozen=True)
class NearmostDisk(Nearmost):
    """With no sector cache, so that every sector it needs is read from the device."""

    def open(self, data: DenseSet, folder: Path) -> OpenIndex:
        index = self.library().open(folder / "index", direct_io=True, max_buffer_size=1)
        index.optimize_for_search()
        search = index.search

        def prepare(request: Request) -> Search:
            width, threads = request.width, request.threads
            return Search(lambda queries: search(queries, k=K, list_size=width, threads=threads))

        return prepare


@dataclass(frozen=True)
class DiskannPy(Contestant):
    """Microsoft's DiskANN, which opens its file with O_DIRECT. Cosine rows have unit length."""

    graph_degree: int
    complexity: int
    beam_width: int

    module = distribution = "diskannpy"

    def build(self, data: DenseSet, folder: Path, threads: int) -> Save:
        self.library().build_disk_index(
            data.base,
            "l2",
            str(folder),
            self.complexity,
            self.graph_degree,
            search_memory_maximum=_CODE_SHARE * raw_bytes(data) / _GIB,
            build_memory_maximum=16,
            num_threads=threads,
        )
        return (folder / "ann_vectors.bin").unlink

    def open(self, data: DenseSet, folder: Path) -> OpenIndex:
        node_bytes = 4 * (data.dimension + self.graph_degree + 1)
        cached = int((MEMORY_SHARE - _CODE_SHARE) * raw_bytes(data) / node_bytes)
        # The second mechanism caches the nodes nearest the entry point. The first needs samples.
        index = self.library().StaticDiskIndex(str(folder), 0, cached, cache_mechanism=2)

        def prepare(request: Request) -> Search:
            width, threads, beam = request.width, request.threads, self.beam_width
            if request.batch:
                return Search(lambda queries: index.batch_search(queries, K, width, threads, beam))
            return Search(lambda query: index.search(query, K, width, beam))

        return prepare


@dataclass(frozen=True)
class DiskannPyOtherBeam(DiskannPy):
    """Searches the index of `source` with another number of reads at a time."""

    source: DiskannPy

    def build(self, data: DenseSet, folder: Path, threads: int) -> Save:
        return lambda: None

    def open(self, data: DenseSet, folder: Path) -> OpenIndex:
        return super().open(data, index_folder(self.source, data))


@dataclass(frozen=True)
class ZvecDiskann(Contestant):
    max_degree: int
    list_size: int

    module = distribution = "zvec"

    def build(self, data: DenseSet, folder: Path, threads: int) -> Save:
        zvec = self.library()
        zvec.init(log_level=zvec.LogLevel.ERROR, optimize_threads=threads)
        graph = zvec.DiskAnnIndexParam(
            metric_type=zvec.MetricType.L2, pq_chunk_num=_code_bytes(data), **self.settings()
        )
        vectors = zvec.VectorSchema("v", zvec.DataType.VECTOR_FP32, data.dimension, graph)
        rows = zvec.create_and_open(
            str(folder / "index"), zvec.CollectionSchema("bench", [], vectors)
        )
        for some in np.array_split(np.arange(data.count), data.count // 1000 + 1):
            rows.insert([zvec.Doc(str(i), vectors={"v": data.base[i]}) for i in some])
        rows.optimize(zvec.OptimizeOption(concurrency=threads))
        return lambda: rows.close()

    def open(self, data: DenseSet, folder: Path) -> OpenIndex:
        zvec = self.library()
        zvec.init(log_level=zvec.LogLevel.ERROR)
        rows = zvec.open(str(folder / "index"), zvec.CollectionOption(read_only=True))

        def prepare(request: Request) -> Search:
            param = zvec.DiskAnnQueryParam(list_size=request.width)

            def one(query: Vectors) -> Any:
                return rows.query_internal_ids(zvec.Query("v", vector=query, param=param), topk=K)

            def each(queries: Vectors) -> list[Any]:
                return [one(query) for query in queries]

            def batch(queries: Vectors) -> Any:
                with ThreadPoolExecutor(request.threads) as pool:
                    return list(pool.map(each, np.array_split(queries, request.threads)))

            return Search(batch if request.batch else one, np.concatenate)

        return prepare


class _Uncached:
    """Reads a call's ranges from the device, all at once, and leaves none in the page cache."""

    def __init__(self, path: Path) -> None:
        self._file = os.open(path, os.O_RDONLY)
        os.posix_fadvise(self._file, 0, 0, os.POSIX_FADV_RANDOM)

    def pread_many(self, ranges: list[tuple[int, int]]) -> list[bytes]:
        self._advise(ranges, os.POSIX_FADV_WILLNEED)
        chunks = [os.pread(self._file, length, offset) for offset, length in ranges]
        self._advise(ranges, os.POSIX_FADV_DONTNEED)
        return chunks

    def _advise(self, ranges: list[tuple[int, int]], advice: int) -> None:
        for offset, length in ranges:
            lead = offset % mmap.PAGESIZE
            whole_pages = lead + length + -(lead + length) % mmap.PAGESIZE
            os.posix_fadvise(self._file, offset - lead, whole_pages, advice)


@dataclass(frozen=True)
class PaimonDiskann(Contestant):
    preset: str

    module = "paimon_vindex"
    distribution = "paimon-vindex"
    shares_work_in_a_batch = True
    threads_variable = "RAYON_NUM_THREADS"

    def build(self, data: DenseSet, folder: Path, threads: int) -> Save:
        paimon = self.library()
        options = {
            "index.type": "diskann",
            "metric": data.metric,
            "diskann.build-preset": self.preset,
        }
        writer = paimon.VectorIndexWriter(paimon.VectorIndexTrainer.train(options, data.base))
        writer.add_vectors(np.arange(data.count), data.base)
        # It makes the graph as it writes.
        with (folder / "index").open("wb") as file:
            writer.write(file)
        return lambda: None

    def open(self, data: DenseSet, folder: Path) -> OpenIndex:
        paimon = self.library()
        budget = int(MEMORY_SHARE * raw_bytes(data))
        reader = paimon.VectorIndexReader(_Uncached(folder / "index"), budget)
        reader.optimize_for_search()

        def prepare(request: Request) -> Search:
            call = reader.search_batch if request.batch else reader.search
            return Search(partial(call, params=paimon.SearchParams.diskann(K, request.width)))

        return prepare
