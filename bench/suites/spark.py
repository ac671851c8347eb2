"""A nearest-neighbour join on Spark, beside MLlib's LSH join, in one session on all the cores."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from bench.arrays import Vectors
from bench.data.dense import DenseSet, load_dense
from bench.machine import CORES
from bench.paths import REPOSITORY, scratch_folder
from bench.suites import Figures, Options, Results, SetResults, Suite
from bench.tables import dig, divide, megabytes, number, ratio, table

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

T = TypeVar("T")

K = 10
# A small join, which is mostly what a Spark job costs by itself, and one of all the queries.
QUERY_COUNTS = (100, 1000)
# Far below ours. Its work grows with its recall, so this favours it.
LSH_RECALL = 0.5
LSH = f"mllib-lsh-{LSH_RECALL}"
LSH_SEEDS, LSH_MOST_TABLES = 8, 4


def measure(source: str, options: Options) -> SetResults:
    data = load_dense(source)
    results: SetResults = {}
    with scratch_folder() as folder, _session() as spark:
        base = _as_parquet(spark, data.base, folder / "base")
        queries = _as_parquet(spark, data.queries, folder / "queries")
        if options.wants("nearmost"):
            path = folder / "index"
            results["nearmost"] = _nearmost(data, base, queries, path, options.build_options)
        if options.wants(LSH):
            joins = [_lsh(spark, data, base, queries, count) for count in QUERY_COUNTS]
            results[LSH] = {"version": spark.version, "joins": joins}
    return results


@contextmanager
def _session() -> Iterator[SparkSession]:
    from pyspark.sql import SparkSession

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings: dict[str, Any] = {
        "spark.driver.memory": "8g",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.sql.shuffle.partitions": CORES,
        "spark.executorEnv.PYTHONPATH": str(REPOSITORY / "bindings" / "python"),
    }
    with SparkSession.builder.master(f"local[{CORES}]").config(map=settings).getOrCreate() as spark:
        yield spark


def _as_parquet(spark: SparkSession, vectors: Vectors, folder: Path) -> DataFrame:
    import pyarrow as pa
    from pyarrow import parquet

    folder.mkdir()
    for part, ids in enumerate(np.array_split(np.arange(len(vectors)), 4 * CORES)):
        column = pa.FixedSizeListArray.from_arrays(vectors[ids].ravel(), vectors.shape[1])
        parquet.write_table(pa.table({"id": ids, "vector": column}), folder / f"{part}.parquet")
    return spark.read.parquet(str(folder))


def _timed(step: Callable[[], T]) -> tuple[T, float]:
    start = perf_counter()
    return step(), perf_counter() - start


def _join(data: DenseSet, count: int, join: Callable[[], DataFrame]) -> Figures:
    """From planning the join to having its rows on the driver."""
    rows, seconds = _timed(lambda: join().select("query_id", "rank", "id").toArrow())
    found = np.full((count, K), -1)
    found[rows["query_id"].to_numpy(), rows["rank"].to_numpy() - 1] = rows["id"].to_numpy()
    return {"queries": count, "seconds": seconds, "recall": data.truth.recall(found)}


def _nearmost(
    data: DenseSet, base: DataFrame, queries: DataFrame, path: Path, options: dict[str, Any]
) -> Figures:
    import nearmost as nm
    from nearmost.spark import build, search

    info, seconds = _timed(lambda: build(base, "id", "vector", path, metric=data.metric, **options))

    def join(count: int) -> Figures:
        setting = f"{info['shards']} {info['type']} shards"
        figures = _join(data, count, lambda: search(queries.where(f"id < {count}"), path, K))
        return {"setting": setting, "prepare_seconds": seconds, **figures}

    return {
        "version": nm.__version__,
        "rows": info["count"],
        "shards": info["shards"],
        "index_bytes": sum(file.stat().st_size for file in path.rglob("*.index")),
        # The first join also opens the shards.
        "joins": [join(count) for count in QUERY_COUNTS],
        "bulk": _bulk(base.where("id % 16 = 0"), lambda rows: search(rows, path, K)),
    }


def _bulk(rows: DataFrame, join: Callable[[DataFrame], DataFrame]) -> Figures:
    """Enough queries to hide what a Spark job costs by itself."""
    results, seconds = _timed(lambda: join(rows).count())
    return {"queries": results // K, "seconds": seconds}


@dataclass(frozen=True)
class LshSetting:
    seed: int
    tables: int
    bucket_length: float
    radius: float

    def hasher(self, rows: DataFrame) -> Any:
        from pyspark.ml.feature import BucketedRandomProjectionLSH

        return BucketedRandomProjectionLSH(
            inputCol="features",
            outputCol="hashes",
            seed=self.seed,
            numHashTables=self.tables,
            bucketLength=self.bucket_length,
        ).fit(rows)


def _as_features(rows: DataFrame) -> DataFrame:
    from pyspark.ml.functions import array_to_vector

    return rows.select("id", array_to_vector(rows["vector"]).alias("features"))


def _directions(spark: SparkSession, dimension: int, seed: int) -> NDArray[np.float64]:
    """The [dimension][tables] projections of a seed, read off the hashes of the unit vectors."""
    import pyarrow as pa

    step = 1e-9
    units = pa.table({"id": range(dimension), "vector": list(np.eye(dimension))})
    rows = _as_features(spark.createDataFrame(units))
    hashed = LshSetting(seed, LSH_MOST_TABLES, step, 0).hasher(rows).transform(rows).collect()
    return np.array([[step * bucket[0] for bucket in row.hashes] for row in hashed])


def _tuned_lsh(spark: SparkSession, data: DenseSet, count: int) -> LshSetting:
    """The least work that reaches the recall on these very queries, whose truth it is shown."""
    queries, some = data.queries[:count], data.base[:: max(1, len(data.base) // 4000)]
    nearest = data.base[data.truth.ids[:count, :K]]
    to_nearest = np.linalg.norm(nearest - queries[:, None], axis=2)
    to_some = np.array([np.linalg.norm(some - query, axis=1) for query in queries])
    radii = 1.0001 * np.quantile(to_nearest, [0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1])
    lengths = np.median(to_nearest) / np.sqrt(data.dimension) * np.geomspace(0.2, 10, 30)
    work: dict[LshSetting, float] = {}
    for seed in range(LSH_SEEDS):
        directions = _directions(spark, data.dimension, seed)
        projected = [rows @ directions for rows in (queries[:, None], nearest, some[None])]
        for tables, length in product(range(1, LSH_MOST_TABLES + 1), lengths):
            own, of_nearest, of_some = (np.floor(each[..., :tables] / length) for each in projected)
            hits = (own == of_nearest).any(axis=2)
            reaching = [r for r in radii if np.mean(hits & (to_nearest < r)) >= LSH_RECALL]
            if not reaching:
                continue
            pairs = (own == of_some).sum(axis=2)
            # A pair within the radius is then shuffled with both its vectors, which costs far more.
            cost = pairs.sum() + 10 * pairs[to_some < reaching[0]].sum()
            work[LshSetting(seed, tables, float(length), float(reaching[0]))] = cost
    return min(work, key=work.__getitem__)


def _lsh(
    spark: SparkSession, data: DenseSet, base: DataFrame, queries: DataFrame, count: int
) -> Figures:
    from pyspark.sql import Window
    from pyspark.sql import functions as F

    setting, queries = _tuned_lsh(spark, data, count), queries.where(f"id < {count}")
    model = setting.hasher(_as_features(base))
    hashed = model.transform(_as_features(base)).cache()
    _, seconds = _timed(hashed.count)

    def join() -> DataFrame:
        # Broadcasting the queries spares it a shuffle of all the rows.
        pairs: DataFrame = model.approxSimilarityJoin(
            hashed, F.broadcast(_as_features(queries)), setting.radius, "distance"
        ).selectExpr("datasetB.id as query_id", "datasetA.id as id", "distance")
        rank = F.row_number().over(Window.partitionBy("query_id").orderBy("distance", "id"))
        return pairs.withColumn("rank", rank).where(f"rank <= {K}")

    figures = {
        "setting": f"tables {setting.tables}, bucket {setting.bucket_length:.3g}, "
        f"radius {setting.radius:.3g}, seed {setting.seed}",
        "prepare_seconds": seconds,
        **_join(data, count, join),
    }
    hashed.unpersist(blocking=True)
    return figures


def tables(results: Results) -> list[str]:
    joins = [
        [
            data,
            number(join["queries"]),
            name,
            join["setting"],
            number(join["prepare_seconds"], 1),
            number(join["seconds"], 2),
            number(join["recall"], 3),
            ratio(divide(join["seconds"], dig(contestants, "nearmost", "joins", i, "seconds")), 10)
            if name == LSH
            else "",
        ]
        for data, contestants in results.items()
        for name, figures in contestants.items()
        for i, join in enumerate(figures["joins"])
    ]
    costs = [
        [
            data,
            megabytes(ours["index_bytes"]),
            number(ours["bulk"]["queries"] / ours["bulk"]["seconds"]),
        ]
        for data, contestants in results.items()
        if (ours := contestants.get("nearmost"))
    ]
    header = ["Set", "Queries", "Join", "Setting", "Build or hash s", "Join s", "Recall"]
    return [
        table("Joins against every row", [*header, "Our lead (≥ 10)"], joins),
        table("Our index", ["Set", "Index MB", "Queries a second in bulk"], costs),
    ]


SUITE = Suite("Spark: a nearest-neighbour join", measure, tables, data_sets=("sift",))
