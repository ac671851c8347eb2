"""The nearest-neighbour join."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import ceil
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import FloatType, IntegerType, LongType, StructType

from nearmost._core import Filter, Index
from nearmost._remote import RemoteOptions
from nearmost.errors import InvalidArgumentError
from nearmost.spark._batches import naming_ids, vectors_in
from nearmost.spark._folder import Place
from nearmost.spark._frames import with_vectors
from nearmost.spark._sizing import TASK_BUDGET, groups_within, whole_number

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from nearmost._core import SearchKeywords, Shard

_MOST_RESULTS_AT_ONCE = 1 << 20
_NO_DISTANCE = np.finfo(np.float32).max

# The shards that this Python worker searched last. Spark keeps a worker from task to task.
_kept_open: dict[object, Index] = {}


def search(
    queries_df: DataFrame,
    path: str | PathLike[str],
    k: int = 10,
    *,
    id_col: str = "id",
    vector_col: str = "vector",
    memory_budget: int = TASK_BUDGET,
    remote: RemoteOptions | None = None,
    **options: Unpack[SearchKeywords],
) -> DataFrame:
    """Each query's `k` nearest rows, as the columns `query_id`, `rank`, `id` and `distance`.

    `rank` counts from 1. `options` are those of `Index.search`. A task searches only as many shards
    as fit its `memory_budget`. The result reads the index that is at `path` now.
    """
    if isinstance(options.get("filter"), Filter):
        raise InvalidArgumentError("a Filter cannot be sent to executors: pass its ids instead")
    queries = with_vectors(queries_df, id_col, vector_col)
    place = Place.of(path, remote)
    budget = whole_number(memory_budget, "memory_budget", 0)
    groups = groups_within(place.folder.read_manifest(), budget)
    first = place.folder.open(groups[0][:1], 0)
    dimension = first.info["dimension"]
    first.search(np.empty((0, dimension), np.float32), k, **options)  # Checks the options now.
    searcher = _Searcher(place, groups, budget, dimension, k, dict(options))
    if len(groups) == 1:
        found = searcher.over(queries.withColumn("group", F.lit(0)))
    else:
        found = _merged(searcher.over(_sent_to_each(queries, len(groups))), k)
    return found.select(F.col("id").alias("query_id"), "rank", F.col("row").alias("id"), "distance")


def _sent_to_each(queries: DataFrame, groups: int) -> DataFrame:
    """Tasks start in the order of their partitions, so a worker meets each group in one run."""
    slices = ceil(queries.sparkSession.sparkContext.defaultParallelism / groups)
    copies = queries.withColumn("digest", F.xxhash64("vector")).withColumn(
        "group", F.explode(F.sequence(F.lit(0), F.lit(groups - 1)))
    )
    partition = F.col("group") * slices + F.pmod(F.col("digest"), F.lit(slices))
    return copies.repartitionById(groups * slices, partition.cast("int"))


def _merged(found: DataFrame, k: int) -> DataFrame:
    """The digest keeps apart queries that share an id, and exact copies share each rank."""
    query = Window.partitionBy("id", "digest").orderBy("distance", "row", "group", "rank")
    return found.withColumn("rank", F.dense_rank().over(query)).where(F.col("rank") <= k)


@dataclass(frozen=True)
class _Searcher:
    place: Place
    groups: list[list[Shard]]
    budget: int
    dimension: int
    k: int
    options: dict[str, Any]

    def over(self, queries: DataFrame) -> DataFrame:
        """Swaps each query's vector for the hits in its group."""
        kept = StructType([field for field in queries.schema if field.name != "vector"])
        schema = kept.add("rank", IntegerType()).add("row", LongType()).add("distance", FloatType())
        return queries.mapInArrow(self._search_partition, schema)

    def _search_partition(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        task = TaskContext.get()
        assert task is not None
        options = {"threads": task.cpus(), "progress": False} | self.options
        if options.get("filter") is not None:
            options["filter"] = Filter(options["filter"])
        step = ceil(_MOST_RESULTS_AT_ONCE / self.k)
        for batch in batches:
            groups = batch["group"].to_numpy()
            for group in np.unique(groups):
                index, own = self._open(self.groups[group]), batch.filter(groups == group)
                for start in range(0, len(own), step):
                    yield self._hits(index, own.slice(start, step), options)

    def _hits(self, index: Index, batch: pa.RecordBatch, options: dict[str, Any]) -> pa.RecordBatch:
        with naming_ids(batch["id"]):
            ids, distances = index.search(vectors_in(batch, self.dimension), self.k, **options)
        queries, places = np.nonzero(distances != _NO_DISTANCE)
        return (
            batch.drop_columns("vector")
            .take(queries)
            .append_column("rank", pa.array(places + 1, pa.int32()))
            .append_column("row", pa.array(ids[queries, places]))
            .append_column("distance", pa.array(distances[queries, places]))
        )

    def _open(self, shards: list[Shard]) -> Index:
        # A callback is a new object in each task, and so cannot be compared.
        remote = [item for item in (self.place.remote or {}).items() if not callable(item[1])]
        key = self.place.location, tuple(remote), tuple(shards), self.budget
        if key not in _kept_open:
            _kept_open.clear()
            _kept_open[key] = self.place.folder.open(shards, self.budget)
        return _kept_open[key]
