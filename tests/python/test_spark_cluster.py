"""nearmost.spark on two executor processes, with a folder and with S3."""

import os
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

import nearmost as nm
from nearmost.spark import build, search
from servers import BUCKET, Server, forward_to
from spark_support import (
    FLAT,
    IDS,
    QUERIES,
    ROWS,
    WHOLE,
    assert_joined,
    committed_files,
    files_under,
    frame,
    session,
)
from support import assert_same, raises

pytest_plugins = ["servers"]
pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with session("local-cluster[2,1,1024]", tmp_path_factory.mktemp("spark")) as started:
        yield started


def an_executor(spark):
    def executor_of_this_worker(_):
        process = os.getpid()
        while b"ExecutorBackend" not in Path(f"/proc/{process}/cmdline").read_bytes():
            process = int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[1])
        return process

    return spark.sparkContext.parallelize([0], 1).map(executor_of_this_worker).first()


@pytest.mark.parametrize("store", ["folder", "s3"])
def test_a_build_outlives_an_executor_that_is_killed_midway(spark, s3, tmp_path, store):
    path, server = (tmp_path, None) if store == "folder" else (f"s3://{BUCKET}/killed", s3)
    remote = server and server.options
    rows, victim = frame(spark, ROWS, IDS), an_executor(spark)
    with ThreadPoolExecutor() as pool:
        job = pool.submit(build, rows, "id", "vector", path, shards=12, remote=remote, **FLAT)
        while not (seen := files_under(path, server)) and not job.done():
            wait([job], timeout=0.005)
        os.kill(victim, signal.SIGKILL)
        assert "shards.json" not in seen
        assert job.result() == WHOLE.info | {"shards": 12}
    if store == "folder":
        assert files_under(path) == committed_files(path)
    assert_same(nm.open(path, remote=remote).search(QUERIES), WHOLE.search(QUERIES))
    for budget in (1 << 30, 60_000):
        found = search(frame(spark, QUERIES), path, remote=remote, memory_budget=budget)
        assert_joined(found, WHOLE.search(QUERIES))


def test_a_worker_opens_each_shard_once(spark, s3):
    path = f"s3://{BUCKET}/opened"
    build(frame(spark, ROWS, IDS), "id", "vector", path, shards=3, remote=s3.options, **FLAT)
    queries = frame(spark, ROWS).repartition(6)
    with Server(forward_to(s3.port)) as proxy:
        found = search(queries, path, 1, remote=s3.options | {"endpoint": proxy.url})
        proxy.requests.clear()
        for _ in range(2):
            assert found.where("distance = 0").count() == len(ROWS)
    opens = Counter(r.path for r in proxy.requests if r.headers["Range"] == "bytes=0-4095")
    assert len(opens) == 3 and max(opens.values()) <= 2


def test_on_s3_a_failed_build_keeps_the_old_index_and_a_good_one_removes_it(spark, s3):
    path, options = f"s3://{BUCKET}/replaced", {"shards": 6, "remote": s3.options, **FLAT}
    build(frame(spark, ROWS[:50]), "id", "vector", path, **options)
    before = files_under(path, s3)
    with raises("already_exists", "overwrite"):
        build(frame(spark, ROWS), "id", "vector", path, **options)
    with raises("invalid_argument", "the vector of id 200 is null"):
        build(frame(spark, [*ROWS[:200], None]), "id", "vector", path, overwrite=True, **options)
    assert committed_files(path, s3.options) == before
    # A task that is cancelled just after its upload cannot report it.
    strays = files_under(path, s3) - before
    assert len(strays) <= 2
    build(frame(spark, ROWS, IDS), "id", "vector", path, overwrite=True, **options)
    assert not files_under(path, s3) & before - {"shards.json"}
    assert_joined(search(frame(spark, QUERIES), path, remote=s3.options), WHOLE.search(QUERIES))
