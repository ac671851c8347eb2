"""Segments, indexes and compaction."""

import os
import random
import subprocess
import sys
import time

import numpy as np
import pytest

import nearmost as nm
from support import clustered, gaussian, raises

FIELDS = {"n": nm.Scalar("int64", index=True), "v": nm.Dense(8, "l2", index="hnsw")}


def create(folder, **options):
    options = {"key": "int64", "max_docs_per_segment": 1000, "background": False} | options
    return nm.Collection.create(folder, FIELDS, **options)


def put(books, keys):
    books.upsert({"key": keys, "n": keys, "v": gaussian(len(keys), 8, seed=keys[0])})


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_flush_builds_only_for_new_segments(tmp_path):
    with create(tmp_path) as books:
        put(books, range(2500))
        stats = books.stats()
        assert (stats["immutable_segments"], stats["mutable_documents"]) == (2, 500)
        assert stats["index_completeness"] == {"n": 0, "v": 0}
        books.flush()
        before = files_in(tmp_path)
        books.flush()
        assert files_in(tmp_path) == before
        put(books, range(10))
        books.flush()
        after = files_in(tmp_path)
        assert all(after[name] == before[name] for name in before if name.endswith(("x", "s", "t")))
        stats = books.stats()
        assert stats["index_completeness"] == {"n": 1, "v": 1}
        assert (stats["document_count"], stats["deleted_documents"]) == (2500, 10)


def test_a_load_that_overflows_the_log_is_flushed_into_one_segment(tmp_path):
    fields = {"v": nm.Dense(4096, "l2", index="ivf", nlist=4, n_iterations=1)}
    vectors = np.tile(gaussian(5000, 8), 512)

    def load(books, first_key):
        for first in range(0, len(vectors), 500):
            keys = range(first_key + first, first_key + first + 500)
            books.insert({"key": keys, "v": vectors[first : first + 500]})
        books.flush()

    with nm.Collection.create(tmp_path, fields, key="int64", background=False) as books:
        load(books, 0)
        first_files = {*tmp_path.glob("*.index"), *tmp_path.glob("*.docs")}
        load(books, 5000)
        assert all(path.exists() for path in first_files)
        assert books.stats()["immutable_segments"] == 2
    with nm.Collection.open(tmp_path) as books:
        assert (len(books), books.stats()["index_completeness"]) == (10_000, {"v": 1})
        assert list(books.query("v", vectors[4999], k=2).keys) == [4999, 9999]


def test_a_segments_index_is_the_file_that_a_user_would_build(tmp_path):
    vectors = clustered(3000, 8)
    with create(tmp_path / "books", max_docs_per_segment=5000) as books:
        books.insert({"key": range(3000), "n": range(3000), "v": vectors})
        books.flush()
    nm.build(vectors, type="hnsw", metric="l2").save(tmp_path / "alone")
    (saved,) = (tmp_path / "books").glob("*.index")
    assert saved.read_bytes() == (tmp_path / "alone").read_bytes()


def test_optimize_drops_old_versions_and_leaves_other_files_alone(tmp_path):
    with create(tmp_path) as books:
        (tmp_path / "20240101.log").write_text("mine")
        put(books, range(2600))
        put(books, range(1500, 1700))
        books.delete(range(1000, 1400))
        answer = books.query("v", gaussian(5, 8), linear=True)
        books.optimize()
        stats = books.stats()
        assert (stats["immutable_segments"], stats["deleted_documents"]) == (3, 0)
        assert books.query("v", gaussian(5, 8), linear=True) == answer
        settled = files_in(tmp_path)
        assert len(settled) == 3 * 3 + 4
        books.optimize()
        assert files_in(tmp_path) == settled
        books.destroy()
    assert files_in(tmp_path) == {"20240101.log": b"mine"}


def test_files_stay_in_proportion_without_being_asked(tmp_path):
    with create(tmp_path, background=True) as books:
        for _ in range(12):
            put(books, range(900))
        wait_until(lambda: books.stats()["immutable_segments"] <= 2)
        for key in range(1000, 1030):
            put(books, [key])
            books.flush()
        wait_until(lambda: books.stats()["immutable_segments"] <= 10)
        wait_until(lambda: books.stats()["index_completeness"]["v"] == 1)
        assert books.stats()["deleted_documents"] < 450
        assert books.stats()["background_error"] is None
        assert len(books) == 930
    assert len(list(tmp_path.iterdir())) <= 3 * 10 + 3


LIMITED = """
import pathlib, sys, time, numpy as np, nearmost as nm
fields = {"v": nm.Dense(8, "l2", index="hnsw")}
books = nm.Collection.create(sys.argv[1], fields, key="int64", max_docs_per_segment=4000, threads=1)
vectors = np.random.default_rng(0).random((8000, 8))
books.insert({"key": range(8000), "v": vectors})
while books.stats()["index_completeness"]["v"] < 1:
    time.sleep(0.01)
books.query("v", vectors[:500])
books.delete(1)
books.optimize()
time.sleep(0.1)
busy = time.process_time()
time.sleep(0.2)
assert time.process_time() - busy < 0.02
names = [path.read_text().strip() for path in pathlib.Path("/proc/self/task").glob("*/comm")]
assert "nearmost upkeep" in names and "nearmost" not in names
"""


def test_the_thread_limit_holds_in_the_background_and_idle_threads_sleep(tmp_path):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", LIMITED, tmp_path]
    assert subprocess.run(command, env=environment, timeout=60).returncode == 0


def test_an_index_is_replaced_and_dropped(tmp_path):
    with create(tmp_path) as books:
        put(books, range(1500))
        books.create_index("v", "ivf", nlist=4, quantize="int8", concurrency=1)
        assert books.stats()["index_completeness"]["v"] == 1
        assert books.query("v", key=7, nprobe=4, refine=True).stats.plans == ["lists"] * 2
        settled = files_in(tmp_path)
        books.create_index("v", "ivf", quantize="int8", nlist=4, metric="l2")
        assert files_in(tmp_path) == settled
        books.drop_index("v")
        books.drop_index("n")
        settled = files_in(tmp_path)
        books.drop_index("v")
        books.drop_index("n")
        assert files_in(tmp_path) == settled
        assert not list(tmp_path.glob("*.invert"))
    with nm.Collection.open(tmp_path) as books:
        assert books.schema.fields == {
            "n": nm.Scalar("int64"),
            "v": nm.Dense(8, "l2", index="flat"),
        }
        assert books.query("v", key=7, filter="n < 9").keys[0] == 7


def test_a_failed_create_index_changes_nothing(tmp_path):
    def interrupt(stage, done, total):
        if done == total:
            raise KeyboardInterrupt

    with create(tmp_path) as books:
        put(books, range(1200))
        books.insert({"key": -1, "n": 0, "v": [1e6] * 8})
        schema, before = books.schema, files_in(tmp_path)
        with raises("invalid_argument", "key -1"):
            books.create_index("v", "flat", quantize="fp16")
        with raises("invalid_argument", "m must be"):
            books.create_index("v", "hnsw", m=1)
        with raises("invalid_argument", "concurrency|threads"):
            books.create_index("v", "flat", concurrency=-1)
        for change in books.create_index, books.drop_index:
            with raises("not_found", "zz"):
                change("zz")
        assert (books.schema, files_in(tmp_path)) == (schema, before)

        books.flush()
        before = files_in(tmp_path)
        with pytest.raises(KeyboardInterrupt):
            books.create_index("v", "vamana", progress=interrupt)
        assert (books.schema, files_in(tmp_path)) == (schema, before)
        books.delete(-1)
        books.create_index("v", "flat", quantize="fp16")
        assert books.query("v", key=5).keys[0] == 5


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(2, 30))]
)
def test_random_operations_agree_with_a_dict(tmp_path, seed):
    rng = random.Random(seed)
    fields = {
        "n": nm.Scalar("int64", nullable=True, index=True),
        "v": nm.Dense(2, "l2", nullable=True),
    }
    options = {"background": seed % 2 == 0, "wal_sync_every": 0}
    books = nm.Collection.create(tmp_path, fields, max_docs_per_segment=1000, **options)
    model = {}  # In the order written, which is that of the doc_ids.

    def document():
        values = {"n": rng.randrange(20), "v": [rng.randrange(30), rng.randrange(30)]}
        kept = {name: rng.choice([value] * 5 + [None]) for name, value in values.items()}
        return {"key": f"k{rng.randrange(1500)}"} | dict(
            rng.sample(list(kept.items()), 1 + seed % 2)
        )

    def write(method):
        documents = [document() for _ in range(rng.choice([1, 5, 400]))]
        failing = []
        for row, given in enumerate(documents):
            if method == ("insert" if given["key"] in model else "update"):
                failing.append(row)
                continue
            old = model.pop(given["key"], None)
            model[given["key"]] = (old if method == "update" else {"n": None, "v": None}) | given
        try:
            getattr(books, method)(documents)
            assert not failing
        except nm.BatchError as error:
            assert [failure.row for failure in error.failures] == failing

    for _ in range(150):
        action = rng.choice(
            ["insert", "upsert", "update"] * 3 + ["delete", "filter", "keep", "open"]
        )
        if action == "delete":
            keys = [document()["key"] for _ in range(60)]
            assert books.delete(keys) == sum(model.pop(key, None) is not None for key in keys)
        elif action == "filter":
            n = rng.randrange(20)
            gone = [model.pop(key) for key in list(model) if model[key]["n"] == n]
            assert books.delete_by_filter(f"n = {n}") == len(gone)
        elif action == "keep":
            rng.choice([books.flush, books.flush, books.optimize, books.verify])()
            rng.choice([books.create_index, books.drop_index])("n")
        elif action == "open":
            books.close()
            books = nm.Collection.open(tmp_path, **options)
        else:
            write(action)
        assert len(books) == len(model)
        assert books.query(k=2000).keys == list(model)
        eligible = [d for d in model.values() if d["v"] and d["n"] not in (None, 3)]
        eligible.sort(key=lambda d: (d["v"][0] - 9) ** 2 + d["v"][1] ** 2)
        hits = books.query("v", [9, 0], k=30, filter="n != 3", include_vectors=True)
        assert [{"key": h.key, "n": h.fields["n"], "v": h.fields["v"].tolist()} for h in hits] == (
            eligible[:30]
        )
    stored = books.scan(include_vectors=True).to_arrow().to_pylist()
    assert stored == list(model.values())
    assert np.all(np.diff([document.doc_id for document in books.fetch(list(model))]) > 0)
    books.close()
