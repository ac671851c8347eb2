"""zvec's HNSW, through the query call that returns row numbers and builds no documents."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.arrays import Ids, Vectors
from bench.contestants import Contestant, K, OpenIndex, Request, Save, Search
from bench.data.dense import DenseSet

_FIELD = "vector"
_LARGEST_INSERT = 1024
_LARGEST_EF = 2048


@dataclass(frozen=True)
class ZvecHnsw(Contestant):
    """Walks on 8-bit codes, and refines twice K candidates in FP32."""

    m: int
    ef_construction: int

    module = distribution = "zvec"

    def build(self, data: DenseSet, folder: Path, threads: int) -> Save:
        zvec = self.library()
        zvec.init(log_level=zvec.LogLevel.ERROR, optimize_threads=threads)
        graph = zvec.HnswIndexParam(
            metric_type=zvec.MetricType.L2 if data.metric == "l2" else zvec.MetricType.IP,
            quantize_type=zvec.QuantizeType.INT8,
            use_contiguous_memory=True,
            use_flat_contiguous_memory=True,
            **self.settings(),
        )
        field = zvec.VectorSchema(_FIELD, zvec.DataType.VECTOR_FP32, data.dimension, graph)
        schema = zvec.CollectionSchema("bench", vectors=field)
        collection = zvec.create_and_open(str(folder / "index"), schema)
        for start in range(0, data.count, _LARGEST_INSERT):
            rows = enumerate(data.base[start : start + _LARGEST_INSERT], start)
            collection.insert([zvec.Doc(str(i), vectors={_FIELD: row}) for i, row in rows])
        collection.optimize(zvec.OptimizeOption(concurrency=threads))
        return lambda: collection.close()

    def open(self, data: DenseSet, folder: Path) -> OpenIndex:
        zvec = self.library()
        zvec.init(log_level=zvec.LogLevel.ERROR)
        collection = zvec.open(str(folder / "index"), zvec.CollectionOption(read_only=True))

        def prepare(request: Request) -> Search:
            ef = min(request.width or K, _LARGEST_EF)
            param = zvec.HnswQueryParam(ef=ef, is_using_refiner=True, scale_factor=2)

            def one(query: Vectors) -> Any:
                wrapped = zvec.Query(_FIELD, vector=query, param=param)
                return collection.query_internal_ids(wrapped, topk=K)

            def batch(queries: Vectors) -> list[list[Any]]:
                # There is no batch call, so each thread takes a share.
                shares = np.array_split(queries, request.threads)
                with ThreadPoolExecutor(request.threads) as pool:
                    return list(pool.map(lambda share: [one(query) for query in share], shares))

            return Search(batch if request.batch else one, _stacked)

        return prepare


def _stacked(shares: list[list[Any]]) -> Ids:
    answers = [ids for share in shares for ids in share]
    return np.array([[*ids, *[-1] * (K - len(ids))] for ids in answers], np.int64)
