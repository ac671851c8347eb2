"""nearmost.spark, with Spark in one process. test_spark_cluster.py has the executors."""

import numpy as np
import pytest
from pyspark import TaskContext
from pyspark.errors import PythonException
from pyspark.ml.functions import array_to_vector

import nearmost as nm
from nearmost.spark import _build, build, search, train
from nearmost.spark._sizing import groups_within, shard_count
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


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with session("local[2,2]", tmp_path_factory.mktemp("spark")) as started:
        yield started


@pytest.fixture(scope="module")
def rows(spark):
    return frame(spark, ROWS, IDS)


@pytest.fixture(scope="module")
def flat(rows, tmp_path_factory):
    path = tmp_path_factory.mktemp("flat") / "new" / "index"
    assert build(rows, "id", "vector", path, shards=3, **FLAT) == WHOLE.info | {"shards": 3}
    return path


@pytest.fixture
def after_each_shard(monkeypatch):
    """Has each attempt call a function once its shard is written."""

    def install(then):
        def write_shard(*arguments):
            from nearmost.spark._build import _write_shard  # The executor's is not patched.

            yield from _write_shard(*arguments)
            then(TaskContext.get())

        monkeypatch.setattr(_build, "_write_shard", write_shard)

    return install


@pytest.mark.parametrize("budget", [1 << 30, 0], ids=["one group", "a group a shard"])
def test_a_join_with_flat_shards_equals_one_index(spark, flat, budget):
    assert_same(nm.open(flat).search(QUERIES), WHOLE.search(QUERIES))
    # Some queries share a name, and two of those their vector as well.
    queries, names = QUERIES[[0, *range(40)]], ["a", "a", "a", *map(str, range(38))]
    options = {"k": 7, "filter": IDS[::2], "radius": 3.0}
    found = search(frame(spark, queries, names), flat, memory_budget=budget, **options)
    assert found.columns == ["query_id", "rank", "id", "distance"]
    assert_joined(found, WHOLE.search(queries, **options), names)


def test_the_type_and_the_model_are_settled_once(spark, tmp_path):
    vectors = np.random.default_rng(0).standard_normal((9000, 64))
    df = frame(spark, vectors).select("id", array_to_vector("vector").alias("features"))
    training = train(df, "id", "features", shards=2, metric="cosine", memory_budget=0)
    assert training.options["type"] == "ivf"
    build(df, "id", "features", tmp_path, shards=2, training=training)
    index = nm.open(tmp_path)
    np.testing.assert_array_equal(index.centroids.ravel(), training.model["centroids"])
    assert list(index.search(vectors[:50], 1).ids.ravel()) == list(range(50))


def test_an_index_is_replaced_only_when_asked_and_only_by_a_whole_one(
    spark, rows, tmp_path, after_each_shard
):
    (tmp_path / "notes.txt").write_text("not ours")
    build(frame(spark, ROWS[:2]), "id", "vector", tmp_path, shards=5, **FLAT)
    before, old = files_under(tmp_path), nm.open(tmp_path)
    with raises("already_exists", "overwrite=True"):
        build(rows, "id", "vector", tmp_path, **FLAT)

    def fail_the_last(task):
        if task.partitionId() == 2:
            raise OSError("the disk is full")

    after_each_shard(fail_the_last)
    with pytest.raises(PythonException, match="the disk is full"):
        build(rows, "id", "vector", tmp_path, shards=3, overwrite=True, **FLAT)
    assert files_under(tmp_path) == before

    def fail_once(task):
        assert len(nm.open(tmp_path)) == 2
        if task.attemptNumber() == 0:
            raise OSError("the executor was lost")

    after_each_shard(fail_once)
    build(rows, "id", "vector", tmp_path, shards=2, overwrite=True, **FLAT)
    assert_same(nm.open(tmp_path).search(QUERIES), WHOLE.search(QUERIES))
    assert files_under(tmp_path) == committed_files(tmp_path) | {"notes.txt"}
    assert len(list(tmp_path.glob("build-*"))) == 1
    assert old.search(ROWS[1], 1).ids[0] == 1


@pytest.mark.parametrize(
    ("bad", "kind", "message"),
    [
        ((7, None), "flat", "the vector of id 7 is null"),
        ((7, [1.0]), "ivf_flat", "the vector of id 7 has 1 values, not 2"),
        ((7, [1.0, None]), "flat", "the vector of id 7 has the value nan in dimension 1"),
        ((7, [1e39, 1.0]), "auto", "the vector of id 7 has the value inf in dimension 0"),
        ((None, [1.0, 1.0]), "flat", "an id is null"),
    ],
)
def test_a_bad_row_is_named_by_its_id(spark, tmp_path, bad, kind, message):
    df = frame(spark, [bad[1], [0.0, 1.0], [2.0, 3.0]], [bad[0], 1, 2])
    with raises("invalid_argument", message):
        build(df, "id", "vector", tmp_path, type=kind, metric="l2")
    assert list(tmp_path.iterdir()) == []


def test_a_bad_query_is_named_by_its_id(spark, flat):
    with pytest.raises(PythonException, match="the vector of id 'b' has 7 values, not 8"):
        search(frame(spark, [QUERIES[0], QUERIES[1, :7]], "ab"), flat).collect()


def test_mistakes_are_named_before_any_work(rows, flat, tmp_path):
    new = tmp_path / "new"
    training = nm.Trainer({**FLAT, "dimension": 8}).finish()
    words = rows.selectExpr("string(id) as id", "vector")
    for call, message in [
        (lambda: build(ROWS, "id", "vector", new, **FLAT), "a Spark DataFrame"),
        (lambda: build(words, "id", "vector", new, **FLAT), "'id' must hold integers"),
        (lambda: build(rows, "id", "id", new, **FLAT), "arrays of numbers"),
        (lambda: build(rows.limit(0), "id", "vector", new, **FLAT), "no rows"),
        (lambda: build(rows, "id", "vector", new, shards=0, **FLAT), "shards must be"),
        (lambda: build(rows, "id", "vector", new), "metric is required"),
        (lambda: build(rows, "id", "vector", new, training=training, m=3), "leave out"),
        (lambda: build(rows, "id", "vector", "", **FLAT), "path must be"),
        (lambda: search(rows, flat, k=0), "k must be"),
        (lambda: search(rows, flat, ef=10), "not a search option of flat"),
        (lambda: search(rows, flat, filter=nm.Filter([1])), "pass its ids"),
    ]:
        with raises("invalid_argument", message):
            call()
    with raises("not_found", "shards.json"):
        search(rows, new)
    with raises("already_exists", "is a file"):
        build(rows, "id", "vector", flat / "shards.json", overwrite=True, **FLAT)
    assert not new.exists()


def test_tasks_are_sized_by_memory():
    assert [shard_count(rows, 128, 8) for rows in (1, 600_000, 10**9)] == [1, 2, 716]
    shards = [(name, 1, size) for name, size in zip("abcde", [4, 6, 1, 30, 2], strict=True)]
    groups = ["".join(name for name, _, _ in group) for group in groups_within(shards, 10)]
    assert groups == ["ab", "c", "d", "e"]
