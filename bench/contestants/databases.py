"""Embedded databases, each holding a string key, an indexed integer `rank` and a vector."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from bench.arrays import Ids, Vectors
from bench.contestants import Contestant, K, OpenIndex, Request, Save, Search
from bench.data.dense import DenseSet

BATCH_ROWS = 1000
# A vector, and a filter in the syntax that all three share.
Question = tuple[Vectors, str | None]
Ask = Callable[[Question], Any]
Batch = tuple[list[str], Ids, Vectors]


@dataclass(frozen=True)
class Documents:
    """The first `rows` vectors of a set. With `dimension`, its values are cut into shorter ones."""

    rows: int
    dimension: int | None = None

    def vectors(self, data: DenseSet) -> Vectors:
        return self._shaped(data.base)[: self.rows]

    def queries(self, data: DenseSet) -> Vectors:
        return self._shaped(data.queries)

    def ranks(self, data: DenseSet) -> Ids:
        return np.random.default_rng(0).permutation(len(self.vectors(data)))

    def batches(self, data: DenseSet) -> Iterator[Batch]:
        vectors, ranks = self.vectors(data), self.ranks(data)
        for first in range(0, len(vectors), BATCH_ROWS):
            end = min(first + BATCH_ROWS, len(vectors))
            yield list(map(str, range(first, end))), ranks[first:end], vectors[first:end]

    def _shaped(self, rows: Vectors) -> Vectors:
        width = self.dimension or rows.shape[1]
        return rows.reshape(-1)[: rows.size // width * width].reshape(-1, width)


@dataclass(frozen=True)
class Database(Contestant):
    """`build` is the load, and the step that it returns makes the database fully indexed."""

    documents: Documents

    @abstractmethod
    def connect(self, data: DenseSet, folder: Path) -> Callable[[int | None], Ask]:
        """Opens it. For a search width, the result gives a call that returns the nearest keys."""

    def open(self, data: DenseSet, folder: Path) -> OpenIndex:
        at_width = self.connect(data, folder)

        def prepare(request: Request) -> Search:
            ask: Any = at_width(request.width)
            return Search(ask)

        return prepare

    def shape(self, data: DenseSet) -> tuple[int, bool]:
        """The dimension, and whether the metric is l2 rather than a product of unit vectors."""
        return self.documents.queries(data).shape[1], data.metric == "l2"


@dataclass(frozen=True)
class NearmostCollection(Database):
    """With the defaults, so each batch is synced."""

    module = distribution = "nearmost"
    index_type: ClassVar[str] = "hnsw"

    def load(self, data: DenseSet, folder: Path) -> Any:
        nm = self.library()
        vector = nm.Dense(self.shape(data)[0], data.metric, index=self.index_type)
        fields = {"rank": nm.Scalar("int64", index=True), "vector": vector}
        collection = nm.Collection.create(folder / "db", fields)
        for keys, ranks, vectors in self.documents.batches(data):
            collection.insert({"key": keys, "rank": ranks, "vector": vectors})
        return collection

    def build(self, data: DenseSet, folder: Path, threads: int) -> Save:
        collection = self.load(data, folder)

        def index() -> None:
            collection.flush(progress=False)
            collection.close()

        return index

    def describe(self, folder: Path) -> dict[str, Any]:
        with self.library().Collection.open(folder / "db", read_only=True) as collection:
            return dict(collection.stats())

    def connect(self, data: DenseSet, folder: Path) -> Callable[[int | None], Ask]:
        query = self.query_method(folder)
        return lambda ef: lambda asked: query("vector", asked[0], K, filter=asked[1], ef=ef).keys

    def query_method(self, folder: Path) -> Any:
        return self.library().Collection.open(folder / "db", read_only=True, threads=1).query


class NearmostIvfCollection(NearmostCollection):
    index_type = "ivf"

    def connect(self, data: DenseSet, folder: Path) -> Callable[[int | None], Ask]:
        query = self.query_method(folder)
        return lambda n: lambda asked: query("vector", asked[0], K, filter=asked[1], nprobe=n).keys


@dataclass(frozen=True)
class ZvecCollection(Database):
    """HNSW on 8-bit codes with refinement, through its fastest calls that end in keys."""

    m: int
    ef_construction: int

    module = distribution = "zvec"

    def build(self, data: DenseSet, folder: Path, threads: int) -> Save:
        zvec = self.library()
        zvec.init(log_level=zvec.LogLevel.ERROR, optimize_threads=threads)
        dimension, is_l2 = self.shape(data)
        graph = zvec.HnswIndexParam(
            metric_type=zvec.MetricType.L2 if is_l2 else zvec.MetricType.IP,
            quantize_type=zvec.QuantizeType.INT8,
            m=self.m,
            ef_construction=self.ef_construction,
        )
        ranges = zvec.InvertIndexParam(enable_range_optimization=True)
        schema = zvec.CollectionSchema(
            "bench",
            fields=zvec.FieldSchema("rank", zvec.DataType.INT64, index_param=ranges),
            vectors=zvec.VectorSchema("vector", zvec.DataType.VECTOR_FP32, dimension, graph),
        )
        collection = zvec.create_and_open(str(folder / "db"), schema)
        for keys, ranks, vectors in self.documents.batches(data):
            rows = zip(keys, ranks.tolist(), vectors, strict=True)
            collection.insert(
                [zvec.Doc(key, vectors={"vector": v}, fields={"rank": r}) for key, r, v in rows]
            )

        def index() -> None:
            collection.optimize(zvec.OptimizeOption(concurrency=threads))
            collection.close()

        return index

    def connect(self, data: DenseSet, folder: Path) -> Callable[[int | None], Ask]:
        zvec = self.library()
        zvec.init(log_level=zvec.LogLevel.ERROR)
        collection = zvec.open(str(folder / "db"), zvec.CollectionOption(read_only=True))

        def at_width(ef: int | None) -> Ask:
            param = zvec.HnswQueryParam(ef=ef, is_using_refiner=True, scale_factor=2)

            def ask(asked: Question) -> Any:
                query = zvec.Query("vector", vector=asked[0], param=param)
                ids = collection.query_internal_ids(query, topk=K, filter=asked[1])
                return collection.resolve_internal_ids(ids)

            return ask

        return at_width


@dataclass(frozen=True)
class LanceTable(Database):
    """8-bit codes with refinement, in a graph or in lists. The width is ef or nprobes."""

    graph: bool

    module = distribution = "lancedb"

    def build(self, data: DenseSet, folder: Path, threads: int) -> Save:
        import pyarrow as pa
        from lancedb.index import BTree, HnswSq, IvfSq

        dimension, is_l2 = self.shape(data)
        vector_type = pa.list_(pa.float32(), dimension)
        schema = pa.schema({"key": pa.string(), "rank": pa.int64(), "vector": vector_type})
        table = self.library().connect(folder).create_table("db", schema=schema)
        for keys, ranks, vectors in self.documents.batches(data):
            lists = pa.FixedSizeListArray.from_arrays(vectors.reshape(-1), dimension)
            table.add(pa.table([keys, ranks, lists], schema=schema))

        def index() -> None:
            metric: Any = "l2" if is_l2 else "dot"
            graph = HnswSq(metric, num_partitions=1, m=16, ef_construction=80)
            lists = IvfSq(metric, num_partitions=round(table.count_rows() ** 0.5 / 2))
            table.optimize()
            table.create_index("vector", config=graph if self.graph else lists)
            table.create_index("rank", config=BTree())

        return index

    def connect(self, data: DenseSet, folder: Path) -> Callable[[int | None], Ask]:
        table = self.library().connect(folder).open_table("db")
        metric = "l2" if self.shape(data)[1] else "dot"

        def ask(width: int | None, asked: Question) -> Any:
            search = table.search(asked[0]).distance_type(metric).limit(K).refine_factor(2)
            search = search.ef(max(width or 0, 2 * K)) if self.graph else search.nprobes(width)
            if asked[1]:
                search = search.where(asked[1], prefilter=True)
            return search.select(["key", "_distance"]).to_arrow()["key"].to_pylist()

        return lambda width: lambda asked: ask(width, asked)
