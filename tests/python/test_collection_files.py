"""Opening, sharing, damage and killed processes."""

import os
import shutil
import signal
import subprocess
import sys
import time
import warnings

import numpy as np
import pytest

import nearmost as nm
from support import ROOT, gaussian, raises

FIELDS = {"n": nm.Scalar("int64", index=True), "v": nm.Dense(8, "l2", index="hnsw")}
WRITER = """
import sys, numpy as np, nearmost as nm
books = nm.Collection.open(sys.argv[1])
for round in range(int(sys.argv[2]), 10**9):
    keys = (np.arange(150) + 150 * round) % 3000
    vectors = np.full((150, 8), round) + keys[:, None]
    books.upsert({"key": keys, "n": np.full(150, round), "v": vectors})
    print(round, flush=True)
    if round % 5 == 0:
        books.optimize() if round % 15 == 0 else books.flush()
"""


def create(folder, rows=0, **options):
    books = nm.Collection.create(folder, FIELDS, key="int64", **options)
    books.insert({"key": range(rows), "n": range(rows), "v": gaussian(rows, 8)})
    return books


def answers(books):
    hits = books.query("v", np.zeros(8), k=50, filter="n >= 2", linear=True)
    return len(books), list(hits), books.fetch([0, 5]), list(books.scan())


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 0x10
    path.write_bytes(data)


def test_create_open_close_and_destroy(tmp_path):
    folder = tmp_path / "a é中😀" / "books"
    with raises("not_found", "é中😀"):
        nm.Collection.open(folder)
    with raises("not_found"):
        nm.Collection.open(tmp_path)
    assert not list(tmp_path.iterdir())
    books = create(str(folder), 3)
    assert books.schema.name == "books"
    with raises("already_exists"):
        create(folder)
    with raises("invalid_argument", "other files"):
        create(tmp_path)
    with raises("unavailable", "in use"):
        nm.Collection.open(folder)
    hits = books.query("v", key=1)
    books.close()
    books.close()
    assert hits[0].fields == {"n": 1}
    for call in books.stats, books.flush, books.query, books.destroy, lambda: books.delete(1):
        with raises("failed_precondition", "closed"):
            call()
    nm.Collection.open(folder).destroy()
    assert not folder.exists()


def test_a_read_only_handle_keeps_its_state_and_writes_nothing(tmp_path):
    with create(tmp_path, 20) as books:
        books.flush()
        books.delete(3)
        reader = nm.Collection.open(tmp_path, read_only=True)
        before = answers(reader)
        assert before == answers(books)
        books.delete(5)
        books.optimize()
        books.add_field("later", nm.Scalar("bool", nullable=True))
        assert answers(reader) == before
        reader.refresh()
        assert answers(reader) == answers(books)
    (tmp_path / "LOCK").unlink()
    files = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with nm.Collection.open(tmp_path, read_only=True) as reader:
        for change in [
            reader.flush,
            reader.optimize,
            reader.destroy,
            lambda: reader.insert([]),
            lambda: reader.delete(1),
            lambda: reader.delete_by_filter("n = 1"),
            lambda: reader.create_index("n"),
            lambda: reader.drop_index("n"),
            lambda: reader.add_field("z", nm.Scalar("bool", nullable=True)),
        ]:
            with raises("permission_denied"):
                change()
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == files


def test_a_backup_is_a_collection_of_its_own(tmp_path):
    with create(tmp_path / "books", 30) as books:
        books.flush()
        books.update({"key": 5, "n": 99})
        expected = answers(books)
        books.backup(tmp_path / "copy")
        books.delete(range(10))
        with raises("already_exists"):
            books.backup(tmp_path / "copy")
        books.destroy()
    with nm.Collection.open(tmp_path / "copy") as copy:
        copy.verify()
        assert answers(copy) == expected
        copy.update({"key": 5, "n": 1})
        assert copy.fetch(5)[0].doc_id == 32


@pytest.mark.parametrize("read_only", [False, True])
@pytest.mark.parametrize("harm", ["remove", "cut", "swap"])
@pytest.mark.parametrize("kind", ["index", "invert"])
def test_an_unusable_index_is_rebuilt_at_open(tmp_path, kind, harm, read_only):
    with create(tmp_path, 20) as books:
        books.flush()
        books.insert({"key": range(20, 40), "n": range(20, 0, -1), "v": gaussian(20, 8, seed=1)})
        books.flush()
        expected = answers(books)
    first, second = sorted(tmp_path.glob(f"*.{kind}"))
    if harm == "remove":
        first.unlink()
    else:
        first.write_bytes(first.read_bytes()[:100] if harm == "cut" else second.read_bytes())
    with nm.Collection.open(tmp_path, read_only=read_only) as books:
        assert books.stats()["rebuilt_indexes"] == 1
        assert books.stats()["index_completeness"] == {"n": 1, "v": 1}
        assert answers(books) == expected
        if read_only:
            with raises("data_loss", first.name):
                books.verify()
        else:
            books.verify()


def test_an_index_of_earlier_parameters_is_never_searched(tmp_path):
    with create(tmp_path, 20) as books:
        books.flush()
        (earlier,) = (path.read_bytes() for path in tmp_path.glob("*.index"))
        books.create_index("v", "hnsw", metric="cosine")
        expected = books.query("v", np.ones(8))
    (current,) = tmp_path.glob("*.index")
    current.write_bytes(earlier)
    with nm.Collection.open(tmp_path) as books:
        assert books.stats()["rebuilt_indexes"] == 1
        assert books.query("v", np.ones(8)) == expected


@pytest.mark.parametrize("kind", ["index", "invert"])
def test_a_query_that_meets_a_bad_block_answers_from_the_documents(tmp_path, kind):
    with nm.Collection.create(tmp_path, FIELDS | {"v": nm.Dense(8, "l2")}, key="int64") as books:
        books.insert({"key": range(50_000), "n": range(50_000), "v": gaussian(50_000, 8)})
        books.flush()
        expected = books.query("v", np.zeros(8), filter="n < 40000")
    (path,) = tmp_path.glob(f"*.{kind}")
    flip(path, path.stat().st_size // 2)
    with nm.Collection.open(tmp_path) as books:
        assert books.stats()["rebuilt_indexes"] == 0
        assert books.query("v", np.zeros(8), filter="n < 40000") == expected
        books.flush()
        assert books.stats()["rebuilt_indexes"] == 1
        books.verify()


@pytest.mark.parametrize("stride", [37, pytest.param(1, marks=pytest.mark.long)])
@pytest.mark.parametrize("pattern", ["MANIFEST", "*.docs", "*.index", "*.invert", "*.log"])
def test_damage_is_named_or_changes_no_answer(tmp_path, pattern, stride):
    with create(tmp_path, 8) as books:
        books.delete(1)
        books.flush()
        books.update({"key": 5, "n": 50})
        expected = answers(books)
    (path,) = tmp_path.glob(pattern)
    good = path.read_bytes()
    checker = nm.Collection.open(tmp_path, read_only=True)
    # A log ends in the mark of its last sync, which holds no document.
    for at in range(0, len(good) - (32 if pattern == "*.log" else 0), stride):
        for damaged in good[:at], good[:at] + bytes([good[at] ^ 1 << at % 8]) + good[at + 1 :]:
            path.unlink()
            path.write_bytes(damaged)
            with raises("data_loss", path.name):
                checker.verify()
            try:
                with nm.Collection.open(tmp_path, read_only=True) as books:
                    assert answers(books) == expected
            except nm.errors.DataLossError as error:
                assert path.name in str(error)
                assert pattern not in ("*.index", "*.invert")


@pytest.mark.parametrize("pattern", ["MANIFEST", "*.docs", "*.log"])
def test_a_missing_file_is_data_loss(tmp_path, pattern):
    with create(tmp_path, 5) as books:
        books.flush()
    (path,) = tmp_path.glob(pattern)
    path.unlink()
    with raises("data_loss", path.name):
        nm.Collection.open(tmp_path)


def test_a_torn_tail_is_dropped_but_a_synced_record_never_is(tmp_path):
    with create(tmp_path / "books", 5) as books:
        (log,) = (tmp_path / "books").glob("*.log")
        first_end = log.stat().st_size
        books.delete(0)
        for name in "torn", "damaged":
            shutil.copytree(tmp_path / "books", tmp_path / name)
    os.truncate(tmp_path / "torn" / log.name, first_end + 40)
    for _ in range(2):
        with nm.Collection.open(tmp_path / "torn") as torn:
            assert len(torn) == 5
            torn.update({"key": 0, "n": 1})
    flip(tmp_path / "damaged" / log.name, first_end + 40)
    with raises("data_loss", log.name):
        nm.Collection.open(tmp_path / "damaged")


def rounds_in(books):
    """The last round that WRITER completed, after checking that the state is that round's."""
    table = books.scan(include_vectors=True).to_arrow()
    keys, rounds = table["key"].to_numpy(), table["n"].to_numpy()
    assert len(books) == len(keys) == len(set(keys))
    np.testing.assert_array_equal([v[0] for v in table["v"].to_pylist()], keys + rounds)
    # In the order written, every document up to some point is there.
    positions = 150 * rounds + keys % 150
    np.testing.assert_array_equal(positions, np.arange(positions[-1] + 1)[-3000:])
    assert books.query("v", key=int(keys[-1]), k=1, linear=True)[0].distance == 0
    return (positions[-1] + 1) // 150 - 1


@pytest.mark.parametrize("kills", [4, pytest.param(60, marks=pytest.mark.long)])
def test_a_killed_writer_loses_no_acknowledged_write(tmp_path, kills):
    create(tmp_path, max_docs_per_segment=1000).close()
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    rng, completed = np.random.default_rng(0), -1
    for _ in range(kills):
        command = [sys.executable, "-c", WRITER, tmp_path, str(completed + 1)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as writer:
            try:
                acknowledged = int(writer.stdout.readline())
                with raises("unavailable", "in use"):
                    nm.Collection.open(tmp_path)
                with nm.Collection.open(tmp_path, read_only=True) as reader:
                    for _ in range(3):
                        assert rounds_in(reader) >= acknowledged
                        reader.refresh()
                time.sleep(rng.uniform(0, 0.15))
            finally:
                writer.kill()
            acknowledged = max([acknowledged, *map(int, writer.stdout.read().split())])
        with nm.Collection.open(tmp_path) as books:
            books.verify()
            completed = rounds_in(books)
            assert acknowledged <= completed <= acknowledged + 1
            # A batch that spans two segments may have been cut short.
            if books.query(filter=f"n > {completed}"):
                keys = (np.arange(150) + 150 * (completed := completed + 1)) % 3000
                vectors = np.full((150, 8), completed) + keys[:, None]
                books.upsert({"key": keys, "n": np.full(150, completed), "v": vectors})


def test_a_forked_child_reads_but_neither_writes_nor_holds_the_lock(tmp_path):
    books = create(tmp_path, 2000, threads=4)
    books.flush()
    expected = answers(books)
    from_child, to_parent = os.pipe()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        child = os.fork()
    if child == 0:
        try:
            with raises("failed_precondition", "fork"):
                books.delete(1)
            assert answers(books) == expected
            os.write(to_parent, b"y")
            time.sleep(30)
        finally:
            os._exit(0)
    os.close(to_parent)
    try:
        assert os.read(from_child, 1) == b"y"
        books.close()
        with nm.Collection.open(tmp_path) as again:
            again.verify()
            assert answers(again) == expected
    finally:
        os.close(from_child)
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


def test_the_golden_collection_still_opens(tmp_path):
    shutil.copytree(ROOT / "tests" / "golden" / "collection", tmp_path / "books")
    with nm.Collection.open(tmp_path / "books") as books:
        books.verify()
        assert books.stats()["rebuilt_indexes"] == 0
        assert [(d.key, d.doc_id, d.fields) for d in books.scan()] == [
            ("a", 1, {"year": 1999, "tags": ["old", "é"]}),
            ("d", 4, {"year": None, "tags": []}),
            ("c", 5, {"year": 2024, "tags": ["new"]}),
        ]
        hits = books.query("v", [3, 0], filter="year > 1000")
        assert (hits.keys, hits.distances.tolist()) == (["c", "a"], [0, 4])
        assert books.query("terms", {7: 2}, k=1).distances.tolist() == [-3]
