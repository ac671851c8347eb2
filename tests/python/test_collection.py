"""Schemas, writes and reads."""

from datetime import datetime, timezone

import numpy as np
import pytest

import nearmost as nm
from support import gaussian, raises

NOON = datetime(2024, 5, 17, 12, 0, 0, 250, tzinfo=timezone.utc)
SAMPLES = {
    "bool": True,
    "int32": -(2**31),
    "int64": -(2**63),
    "uint32": 2**32 - 1,
    "uint64": 2**64 - 1,
    "float": 0.5,
    "double": 0.1,
    "string": "é中😀\0'",
    "binary": b"\xff\0",
    "timestamp": NOON,
}


@pytest.fixture
def books(tmp_path):
    fields = {
        "year": nm.Scalar("int32"),
        "note": nm.Scalar("string", nullable=True),
        "v": nm.Dense(2, "l2"),
    }
    with nm.Collection.create(tmp_path / "books", fields) as collection:
        yield collection


def book(key, year=2000, **more):
    return {"key": key, "year": year, "v": [year, 0], **more}


def failures_of(write, documents):
    with pytest.raises(nm.BatchError) as caught:
        write(documents)
    return {failure.row: failure for failure in caught.value.failures}


@pytest.mark.parametrize("sealed", [False, True])
def test_every_type_comes_back_as_it_was_written(tmp_path, sealed):
    fields = {name: nm.Scalar(name, nullable=True) for name in SAMPLES}
    fields |= {f"{name}s": nm.Array(name, nullable=True) for name in SAMPLES}
    fields |= {t: nm.Dense(2, "l2", dtype=t, nullable=True) for t in ("fp32", "fp16", "int8")}
    full = SAMPLES | {f"{name}s": [value, value] for name, value in SAMPLES.items()}
    empty = {f"{name}s": [] for name in SAMPLES}
    vectors = {"fp32": [0.1, 3], "fp16": [0.1, 3], "int8": [-128, 127]}
    with nm.Collection.create(tmp_path, fields) as written:
        written.insert([{"key": "full", **full, **vectors}, {"key": "empty", **empty}])
        if sealed:
            written.flush()
        schema = written.schema
    with nm.Collection.open(tmp_path) as books:
        assert books.schema == schema
        assert books.fetch("full")[0].fields == full
        assert books.fetch("empty")[0].fields == dict.fromkeys(SAMPLES) | empty
        stored = books.fetch("full", [], include_vectors=True)[0].fields
        for name, dtype in ("fp32", np.float32), ("fp16", np.float16), ("int8", np.int8):
            np.testing.assert_array_equal(stored[name], np.array(vectors[name], dtype))
            assert books.query(name, [0, 0]).keys == ["full"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "at least one field"),
        ({"key": nm.Scalar("int64")}, "reserved"),
        ({"a b": nm.Scalar("int64")}, "field 'a b'.*characters"),
        ({"a" * 65: nm.Scalar("int64")}, "64 characters"),
        ({"a": nm.Scalar("int8")}, "not a supported field type"),
        ({"a": nm.Scalar("int64", index="hnsw")}, "invert"),
        ({"a": "int64"}, "must be a Scalar"),
        ({"v": nm.Dense(4)}, "metric is required"),
        ({"v": nm.Dense(0, "l2")}, "dimension"),
        ({"v": nm.Dense(20_001, "l2")}, "20000"),
        ({"v": nm.Dense(4, "l2", dtype="int4")}, "vector_int4"),
        *(
            ({"v": nm.Dense(64, "l2", dtype=dtype)}, dtype)
            for dtype in ("binary32", "binary64", "int16", "fp64")
        ),
        ({"v": nm.Dense(4, "l2", index="invert")}, "flat, hnsw"),
        ({"v": nm.Dense(4, "l2", index="ivf_flat")}, "flat, hnsw"),
        ({"v": nm.Dense(4, "l2", dtype="fp16", index="vamana")}, "flat, hnsw, ivf,"),
        ({"v": nm.Dense(4, "l2", dtype="int8", index="diskann")}, "flat, hnsw, ivf, not"),
        ({"v": nm.Dense(4, "l2", dtype="int8", quantize="int8")}, "quantized"),
        ({"v": nm.Dense(5, "l2", quantize="int4")}, "even dimension"),
        ({"v": nm.Dense(4, "l2", index="hnsw", nlist=4)}, "nlist"),
        ({"v": nm.Dense(32, "l2", index="ivf_rabitq")}, "64"),
        ({f"v{i}": nm.Dense(1, "l2") for i in range(65)}, "64 vector"),
        ({f"s{i}": nm.Scalar("bool") for i in range(1025)}, "1024 scalar"),
    ],
)
def test_a_bad_schema_is_rejected_before_the_folder_is_made(tmp_path, fields, message):
    with raises("invalid_argument", message):
        nm.Collection.create(tmp_path / "books", fields)
    assert not (tmp_path / "books").exists()


@pytest.mark.parametrize(
    "settings",
    [{"key": "double"}, {"max_docs_per_segment": 999}, {"name": "é" * 129}, {"read_only": True}],
)
def test_bad_settings_are_rejected(tmp_path, settings):
    with raises("invalid_argument", next(iter(settings))):
        nm.Collection.create(tmp_path, {"a": nm.Scalar("bool")}, **settings)


def test_field_names_and_keys_are_compared_byte_for_byte(tmp_path):
    keys = ["\u00e9", "e\u0301", "\u00c9"]
    with nm.Collection.create(
        tmp_path, {"a": nm.Scalar("int32"), "A": nm.Scalar("int32")}
    ) as books:
        books.insert({"key": keys, "a": [1, 2, 3], "A": [3, 2, 1]})
        assert [books.query(filter=f"{name} = 1").keys for name in "aA"] == [keys[:1], keys[2:]]


def test_a_batch_is_applied_in_order_and_each_failure_is_its_own(books):
    documents = [
        book("a"),
        book("a"),
        book("b", colour="red"),
        book("c") | {"year": "2000"},
        book("d") | {"year": 2**31},
        book("e") | {"year": None},
        {"key": "f", "year": 1},
        book("g") | {"v": [1, 2, 3]},
        book("h") | {"v": "text"},
        book("i", note=b"bytes"),
        book("j", note="\ud800"),
        book(""),
        book("k" * 65_537),
        book(7),
        {"year": 1, "v": [0, 0]},
        book("l", note="x" * (64 << 20)),
        book("k" * 65_536),
    ]
    failures = failures_of(books.insert, documents)
    assert list(failures) == list(range(1, 16))
    assert failures[1].code == "already_exists"
    assert failures[15].code == "resource_exhausted"
    assert {failures[row].code for row in range(2, 15)} == {"invalid_argument"}
    assert "row 2, field 'colour'" in failures[2].message
    assert "3 values" in failures[7].message
    assert [document.key for document in books.scan()] == ["a", "k" * 65_536]


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e39])
def test_one_bad_number_fails_only_its_own_row(tmp_path, bad):
    vectors = gaussian(1000, 8).astype(np.float64)
    vectors[617, 3] = bad
    with nm.Collection.create(tmp_path, {"v": nm.Dense(8, "l2", index="hnsw")}, key="int64") as c:
        with pytest.raises(nm.BatchError, match="row 617") as caught:
            c.insert({"key": np.arange(1000), "v": vectors})
        assert (caught.value.count, caught.value.code) == (999, "invalid_argument")
        c.flush()
        assert c.fetch(617) == [None]
        assert c.query("v", vectors[618], k=1).keys == [618]
        with raises("invalid_argument", "finite"):
            c.query("v", [0] * 7 + [bad if bad != 1e39 else np.nan])


def test_a_vector_that_the_index_cannot_encode_fails_before_the_log(tmp_path):
    with nm.Collection.create(tmp_path, {"v": nm.Dense(2, "l2", quantize="fp16")}) as books:
        failures = failures_of(books.insert, {"key": ["a", "b"], "v": [[65_520, 0], [65_519, 0]]})
        assert list(failures) == [0]
    with nm.Collection.open(tmp_path) as books:
        books.flush()
        assert books.query("v", [0, 0]).keys == ["b"]


def test_update_merges_and_upsert_replaces(books):
    books.insert([book("a", note="first"), book("b", note="second")])
    books.flush()
    books.update([{"key": "a", "year": 1}, {"key": "b", "note": None}, {"key": "a", "v": [5, 5]}])
    assert books.fetch("a")[0].fields == {"year": 1, "note": "first"}
    assert books.fetch("b")[0].fields == {"year": 2000, "note": None}
    assert books.query("v", [5, 5], k=1)[0].distance == 0
    books.upsert(book("a"))
    assert books.fetch("a")[0].fields == {"year": 2000, "note": None}
    failures = failures_of(books.update, [{"key": "z", "year": 1}, {"key": "a", "year": None}])
    assert [failure.code for failure in failures.values()] == ["not_found", "invalid_argument"]
    assert list(failures_of(books.upsert, [{"key": "a", "year": 1}])) == [0]


def test_doc_ids_are_never_reused(books, tmp_path):
    books.insert([book("a"), book("b")])
    books.update({"key": "a", "year": 1})
    before = [(document.key, document.doc_id) for document in books.scan()]
    assert before == [("b", 2), ("a", 3)]
    books.optimize()
    assert [(document.key, document.doc_id) for document in books.scan()] == before
    assert books.delete(["a", "a", "b", "absent"]) == 2
    books.optimize()
    books.close()
    with nm.Collection.open(tmp_path / "books") as again:
        again.insert(book("a"))
        assert again.fetch("a")[0].doc_id == 4


def test_empty_batches_do_nothing(books):
    assert books.insert([]) == books.upsert({}) == books.delete([]) == 0
    assert books.update({"key": [], "v": np.empty((0, 2))}) == 0
    assert books.fetch([]) == list(books.scan()) == []


def test_a_malformed_batch_is_rejected_whole(books):
    for documents, message in [
        ({"key": ["a", "b"], "year": [1], "v": [[0, 0]] * 2}, "differ in length"),
        ({"key": ["a"], "year": 1, "v": [[0, 0]]}, "one value for each row"),
        ([book("a"), "b"], "item 1"),
        (None, "list of dicts"),
    ]:
        with raises("invalid_argument", message):
            books.insert(documents)
    assert len(books) == 0


def test_delete_by_filter_judges_the_current_version(books):
    books.insert([book(key, 1990) for key in "abc"])
    books.flush()
    books.update({"key": "a", "year": 2020})
    assert books.delete_by_filter("year < :y AND key != 'c'", {"y": 2000}) == 1
    assert books.delete_by_filter("note = 'x'") == 0
    for empty in "", " -- nothing", None:
        with raises("invalid_argument", "empty"):
            books.delete_by_filter(empty)
    assert [document.key for document in books.scan()] == ["c", "a"]


def test_fetch_keeps_the_order_asked_for_and_projects(books):
    books.insert([book("a", 1), book("b", 2)])
    found = books.fetch(["b", "z", "a", "b"], ["year"])
    assert [one and one.fields for one in found] == [{"year": 2}, None, {"year": 1}, {"year": 2}]
    assert books.fetch("a", [])[0].fields == {}
    assert list(books.fetch("a", ["*"], include_vectors=True)[0].fields) == ["year", "note", "v"]
    for names in ["v"], ["z"], ["year", "year"], ["*", "year"], "year":
        with raises("invalid_argument"):
            books.fetch("a", names)


def test_stats_count_live_sealed_open_and_deleted_documents(tmp_path):
    fields = {"v": nm.Dense(64, "l2")}
    settings = {"key": "int64", "background": False, "max_docs_per_segment": 1000}
    with nm.Collection.create(tmp_path, fields, **settings) as books:
        books.insert({"key": range(2300), "v": gaussian(2300, 64)})
        books.delete([0, 1, 2])
        stats = books.stats()
    counts = {"document_count": 2297, "immutable_segments": 2, "mutable_documents": 300}
    assert stats.items() >= (counts | {"deleted_documents": 3}).items()
    assert stats["storage_memory_bytes"] >= 300 * 64 * 4


def test_a_scan_sees_one_state(books):
    books.insert({"key": list(map(str, range(9000))), "year": range(9000), "v": gaussian(9000, 2)})
    scan = books.scan("year >= 10")
    first = next(scan)
    books.delete_by_filter("year > 100")
    books.optimize()
    assert [first.fields["year"], *(d.fields["year"] for d in scan)] == list(range(10, 9000))


def test_a_new_field_is_null_in_older_documents(books, tmp_path):
    books.insert(book("sealed"))
    books.flush()
    books.insert(book("logged"))
    books.add_field("pages", nm.Scalar("int32", nullable=True, index=True))
    books.add_field("w", nm.Dense(1, "l2", index="hnsw", nullable=True))
    books.insert(book("new", pages=7, w=[1]))
    books.update({"key": "logged", "pages": 9})
    with raises("invalid_argument", "nullable"):
        books.add_field("other", nm.Scalar("bool"))
    with raises("already_exists", "pages"):
        books.add_field("pages", nm.Scalar("bool", nullable=True))
    books.close()
    with nm.Collection.open(tmp_path / "books") as again:
        for step in again.verify, again.flush, again.optimize:
            step()
            assert again.query(filter="pages IS NULL").keys == ["sealed"]
            assert again.query(filter="pages != 7").keys == ["logged"]
            assert again.query("w", [0]).keys == ["new"]
