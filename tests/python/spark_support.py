"""Spark on the loopback address, and the data that its tests share."""

import os
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyspark
import pytest
from pyspark.sql import SparkSession

import nearmost as nm
from servers import BUCKET, HOST
from support import NO_DISTANCE, gaussian

# Whole numbers and repeated rows, so that many distances tie across shards.
ROWS = np.round(np.tile(gaussian(2000, 8), (2, 1)))
IDS = np.random.default_rng(0).permutation(4000) * 3 - 100
QUERIES = np.round(gaussian(40, 8, seed=1))
WHOLE = nm.build(ROWS, IDS, "flat", "l2")
FLAT = {"type": "flat", "metric": "l2"}


@contextmanager
def session(master, folder):
    # Executors keep their logs under Spark's home, which would be the installed package.
    for part in ("bin", "jars", "python"):
        (folder / part).symlink_to(Path(pyspark.__file__).parent / part)
    settings = {
        "spark.driver.host": HOST,
        "spark.driver.bindAddress": HOST,
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.sql.shuffle.partitions": 2,
        "spark.sql.execution.arrow.maxRecordsPerBatch": 700,
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.shuffle.io.maxRetries": 0,
        "spark.executorEnv.PYTHONPATH": str(Path(nm.__file__).parents[1]),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_HOME", os.fspath(folder))
        patch.setenv("SPARK_LOCAL_IP", HOST)
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        # These JVMs end before an optimising compiler would pay.
        patch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")
        with SparkSession.builder.master(master).config(map=settings).getOrCreate() as spark:
            yield spark


def frame(spark, vectors, ids=None):
    ids = range(len(vectors)) if ids is None else ids
    return spark.createDataFrame(pa.table({"id": list(ids), "vector": list(vectors)}))


def assert_joined(found, expected, query_ids=None):
    """The rows of a join against the arrays of a search."""
    names = range(len(expected.ids)) if query_ids is None else query_ids
    assert sorted(map(tuple, found.collect())) == sorted(
        (names[query], place + 1, expected.ids[query, place], expected.distances[query, place])
        for query, place in np.argwhere(expected.distances != NO_DISTANCE).tolist()
    )


def files_under(path, s3=None):
    if s3 is None:
        return {str(file.relative_to(path)) for file in path.rglob("*") if file.is_file()}
    prefix = path.removeprefix(f"s3://{BUCKET}/") + "/"
    listing = s3.client.list_objects_v2(Bucket=BUCKET, Prefix=prefix)
    return {entry["Key"].removeprefix(prefix) for entry in listing.get("Contents", [])}


def committed_files(path, remote=None):
    manifest = nm._core.ShardFolder(path, remote).read_manifest()
    return {"shards.json", *(file for file, _, _ in manifest)}
