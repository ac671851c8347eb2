"""`nearmost collection`."""

import csv
import json
import signal
from datetime import datetime, timezone
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import nearmost as nm
from cli_support import fails, in_empty_folder, run, succeeds  # noqa: F401
from nearmost_cli import cells
from nearmost_cli.document_files import BATCH_DOCUMENTS
from support import gaussian

BOOKS = ("title:string", "year:int32,nullable,index", "v:dense,dimension=2,metric=l2")
CLEAN = 'key,title,year,v\n007,Café,2020,"[0, 1]"\n7,"It\'s; late, no?",,"[3, 4]"\n'
TEXTS = ["=1+1", "@SUM(A1)", "+1", "-1", "\t=1", " a ", "", "'", "''=1", "'tis", "a\r\nb", 'a"b']
TEXTS += ["007", "null", "NaN", "[red]x[/]", "\x1b[2J", "a\u2028b", "書😀", "b\n", "\ufeff", "x\ry"]
EXTREMES = {
    "bool": [True, False],
    "int32": [-(2**31), 0],
    "int64": [-(2**63), 2**53 + 1],
    "uint32": [2**32 - 1],
    "uint64": [2**64 - 1],
    "float": [0.1, 7.038531e-26, -3.4e38],
    "double": [0.1 + 0.2, 5e-324, 1e300, -0.0],
    "string": TEXTS,
    "binary": [b"", b"\xfb\x00\xff"],
    "timestamp": [
        datetime(2024, 5, 17, 9, 30, 0, 1, timezone.utc),
        datetime(1, 1, 1, tzinfo=timezone.utc),
        np.datetime64("12000-01-01", "us"),
        np.datetime64("-0044-03-15", "us"),
    ],
}


def create(*fields):
    succeeds("collection", "create", "c", *fields)


def load(text, *options, name="in.csv"):
    Path(name).write_bytes(text.encode())
    return run("collection", "import", "c", name, *options)


def contents(folder="c"):
    with nm.Collection.open(folder, read_only=True) as collection:
        return {document.key: document.fields for document in collection.scan(include_vectors=True)}


def titles():
    return {key: fields["title"] for key, fields in contents().items()}


def query(*options):
    return succeeds("collection", "query", "c", *options)


def test_create_makes_the_schema_that_info_prints():
    specs = (
        *BOOKS[:2],
        "tags:string[]",
        "e:dense,dimension=8,metric=cosine,index=hnsw,m=8,dtype=fp16,nullable",
        "terms:sparse",
    )
    create(*specs, "--key", "int64")
    (info,) = succeeds("info", "c").records
    printed = (f"{name}:{spec}" for name, spec in info["fields"].items())
    succeeds("collection", "create", "again", *printed, "--key", info["key"])
    for folder in ("c", "again"):
        with nm.Collection.open(folder) as collection:
            fields, key, *_ = collection.schema
        assert key == "int64"
        assert fields["year"] == nm.Scalar("int32", nullable=True, index=True)
        assert fields["tags"] == nm.Array("string")
        assert fields["e"] == nm.Dense(8, "cosine", dtype="fp16", index="hnsw", nullable=True, m=8)
    assert "c" in fails("collection", "create", "c", *BOOKS)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        (["title"], "NAME:TYPE"),
        (["title:text"], "text"),
        (["title:string,unique"], "'unique'"),
        (["v:dense,metric=l2"], "dimension=384"),
        (["v:dense,dimension=2"], "metric"),
        (["a:bool", "a:bool"], "two fields"),
    ],
)
def test_a_bad_field_creates_nothing(fields, cause):
    assert cause in fails("collection", "create", "c", *fields)
    assert not Path("c").exists()


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.jsonl", "out.parquet"])
def test_export_and_import_give_the_same_collection(name):
    fields = {kind: nm.Scalar(kind, nullable=True) for kind in EXTREMES}
    fields |= {f"-{kind}s": nm.Array(kind, nullable=True) for kind in EXTREMES}
    fields["dense"] = nm.Dense(3, "l2", nullable=True)
    fields["sparse"] = nm.Sparse(nullable=True)
    documents = [{"key": "nulls"}, {"key": "empty", "sparse": {}, "-strings": []}]
    for row, (text, dense) in enumerate(zip(TEXTS, gaussian(len(TEXTS), 3), strict=True)):
        scalars = {kind: values[row % len(values)] for kind, values in EXTREMES.items()}
        arrays = {f"-{kind}s": values for kind, values in EXTREMES.items()}
        vectors = {"dense": dense, "sparse": {2**32 - 1: dense[0], row: 1}}
        documents.append({"key": text or "blank", **scalars, **arrays, **vectors})
    with nm.Collection.create("c", fields) as collection:
        collection.insert(documents)

    succeeds("collection", "export", "c", name)
    succeeds("collection", "create", "copy", "--like", "c")
    succeeds("collection", "import", "copy", name)
    np.testing.assert_equal(contents("copy"), contents())
    assert "--force" in fails("collection", "export", "c", name)


def test_a_float_that_two_roundings_would_move_is_written_in_full():
    value = np.array([0x15AE43FD], np.uint32).view(np.float32)
    assert np.float32(cells.shortest(value)[0]) == value[0]
    assert cells.shortest([0.1]) == [0.1]


def test_text_stays_text_in_a_spreadsheet_a_terminal_and_a_filter():
    texts = [*TEXTS, "x' OR title != 'x", "\x9b2J\u202e"]
    with nm.Collection.create("c", {"title": nm.Scalar("string")}, key="int64") as collection:
        collection.insert({"key": -np.arange(len(texts)), "title": texts})

    succeeds("collection", "export", "c", "out.csv")
    with Path("out.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert not any(row["title"].lstrip().startswith(tuple("=+-@")) for row in rows)
    assert rows[1] == {"key": "-1", "title": "'@SUM(A1)"}

    table = query("-k", 99, "--format", "table").out
    assert len(table.splitlines()) == len(texts) + 1
    assert "[red]x[/]" in table and r"\x1b[2J" in table and r"\x9b2J\u202e" in table

    for text in texts:
        hits = query("--filter", "title = :t", "--param", f"t={text}").records
        assert [hit["title"] for hit in hits] == [text]


def test_a_query_gives_the_librarys_hits():
    vectors = gaussian(600, 8)
    np.save("v.npy", vectors)
    np.save("q.npy", vectors[:3] + 1)
    create("rank:int32,nullable", "v:dense,dimension=8,metric=l2,index=hnsw", "--key", "int64")
    assert "stored 600 documents" in succeeds("collection", "import", "c", "v.npy").err
    assert succeeds("info", "c").records[0]["mutable_documents"] == 0
    ranks = "".join(json.dumps({"key": key, "rank": key % 9}) + "\n" for key in range(600))
    assert load(ranks, "--mode", "update", name="in.jsonl").status == 0

    hits = query("--queries", "q.npy", "--filter", "rank IN :r", "--json-param", "r=[1, 2]").records
    with nm.Collection.open("c", read_only=True) as collection:
        expected = collection.query("v", vectors[:3] + 1, filter="rank IN (1, 2)")
    assert [(hit["query"], hit["#rank"], hit["key"], hit["rank"]) for hit in hits] == [
        (number, place, key, key % 9)
        for number, found in enumerate(expected)
        for place, key in enumerate(found.keys, 1)
    ]
    (own,) = query("--key", 5, "-k", 1, "--select", "v", "--set", "ef=50").records
    assert (own["key"], own["distance"]) == (5, 0) and (np.float32(own["v"]) == vectors[5]).all()
    assert "'colour'" in fails("collection", "query", "c", "--select", "colour")
    assert "column 1" in fails("collection", "query", "c", "--filter", "colour = 1")


def test_a_query_finds_its_field_by_the_kind_of_vector():
    create("dense:dense,dimension=1,metric=l2", "sparse:sparse")
    load('{"key": "a", "dense": [1], "sparse": {"7": 2}}\n', name="in.jsonl")
    assert query("--vector", "[4]").records[0]["distance"] == 9
    assert query("--vector", '{"7": 4}').records[0]["distance"] == -8
    assert "--field" in fails("collection", "query", "c", "--key", "a")
    assert query("--key", "a", "--field", "sparse").records[0]["distance"] == -4


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (CLEAN, ()),
        ("\ufeff" + CLEAN.replace("\n", "\r\n,,,\r\n"), ()),
        ('KEY;Title ;V;year\n007; Café ;[0, 1];2020\n7;"It\'s; late, no?";[3, 4];\n', ()),
        ("Books\n" + CLEAN, ("--skip-lines", 1)),
        (CLEAN.replace("key", "isbn"), ("--rename", "isbn=key")),
        (CLEAN.replace("\n", ",shelf\n"), ("--skip-unknown",)),
    ],
)
def test_import_reads_cells_by_the_schema(text, options):
    create(*BOOKS)
    assert load(text, *options).status == 0
    assert titles() == {"007": "Café", "7": "It's; late, no?"}
    assert [fields["year"] for fields in contents().values()] == [2020, None]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no documents"),
        ("Books\n" + CLEAN, "--skip-lines"),
        (CLEAN.replace("year", "yaer"), "'yaer' feeds none"),
        (CLEAN.replace("year", "Title"), "both 'title' and 'Title'"),
        ("title,v\nx,[1]\n", "no column for 'key'"),
    ],
)
def test_an_import_that_cannot_start_stores_nothing(text, cause):
    create(*BOOKS)
    outcome = load(text)
    assert outcome.status == 1 and cause in outcome.err and "nothing was stored" in outcome.err
    assert not contents()


@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        ("double", '"1,5"'),
        ("double", "nan"),
        ("int64", "1.000"),
        ("int64", "1.23457E+17"),
        ("bool", "perhaps"),
        ("timestamp", "01/02/2024"),
        ("timestamp", "45293"),
        ("binary", "not base64"),
        ("string[]", "novel"),
    ],
)
def test_a_doubtful_cell_is_refused(kind, cell):
    create(f"x:{kind}")
    outcome = load(f"key,x\na,{cell}\n")
    assert outcome.status == 1 and outcome.out.startswith("line 2: ") and "'x'" in outcome.out
    assert not contents()


def test_bad_documents_fail_alone_and_each_is_listed():
    create(*BOOKS)
    lines = [f'k{row},"two\nlines",2000,"[{row}, 0]"' for row in range(BATCH_DOCUMENTS + 3)]
    lines[1] = lines[1].replace("2000", "soon")
    lines[2] = lines[0]
    lines[-2] = lines[-2].replace("0]", "NaN]")
    outcome = load("\n".join(["key,title,year,v", *lines]))
    refused = [line.partition(":")[0] for line in outcome.out.splitlines()]
    assert refused == ["line 4", "line 6", f"line {2 * len(lines) - 2}"]
    assert outcome.status == 1 and "stored 4,096 documents and refused 3" in outcome.err
    assert len(contents()) == BATCH_DOCUMENTS and "row" not in outcome.out


def test_a_parquet_refusal_names_its_row():
    create("x:double")
    pq.write_table(pa.table({"key": ["a", "b"], "x": [1.0, np.nan]}), "in.parquet")
    outcome = run("collection", "import", "c", "in.parquet")
    assert outcome.status == 1 and outcome.out.startswith("row 1: ") and list(contents()) == ["a"]


def test_only_upsert_replaces_a_document():
    create(*BOOKS)
    load(CLEAN)
    changed = CLEAN.replace("Café", "Bar")
    assert load(changed).status == 1 and titles()["007"] == "Café"
    assert load(changed, "--mode", "upsert").status == 0 and titles()["007"] == "Bar"


def test_an_import_that_stops_says_how_far_it_got(monkeypatch):
    create("x:bool,nullable", "--key", "int64")
    text = "".join(f'{{"key": {key}}}\n' for key in range(BATCH_DOCUMENTS + 5))
    account = "stored 4,096 documents; nothing after line 4096 was stored"
    outcome = load(text + '{"key": ', name="in.jsonl")
    assert outcome.status == 1 and "line 4102" in outcome.err and account in outcome.err

    def upsert(collection, documents, real=nm.Collection.upsert):
        count = real(collection, documents)
        signal.raise_signal(signal.SIGINT)
        return count

    monkeypatch.setattr(nm.Collection, "upsert", upsert)
    outcome = load(text, "--mode", "upsert", name="in.jsonl")
    assert (outcome.status, outcome.err) == (130, f"nearmost: interrupted; {account}\n")
    assert len(contents()) == BATCH_DOCUMENTS


def test_an_interrupted_export_or_backup_leaves_nothing(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    create(*BOOKS)
    load(CLEAN)
    before = set(Path().iterdir())
    monkeypatch.setattr(cells, "to_json", interrupt)
    fails("collection", "export", "c", "in.csv", "--force", status=130)
    assert Path("in.csv").read_text("utf-8") == CLEAN

    def backup(collection, folder, real=nm.Collection.backup):
        real(collection, folder)
        interrupt()

    monkeypatch.setattr(nm.Collection, "backup", backup)
    fails("collection", "backup", "c", "copy", status=130)
    assert set(Path().iterdir()) == before


def test_optimize_backup_and_verify():
    create(*BOOKS)
    load(CLEAN)
    assert "2 documents into 1 segment" in succeeds("collection", "optimize", "c").err
    with nm.Collection.open("c"):
        succeeds("collection", "backup", "c", "copy")
        assert "in use" in fails("collection", "optimize", "c")
    np.testing.assert_equal(contents("copy"), contents())
    assert "copy" in fails("collection", "backup", "c", "copy")
    assert "2 documents" in succeeds("verify", "copy").out

    largest = max(Path("copy").iterdir(), key=lambda file: file.stat().st_size)
    np.memmap(largest, np.uint8, "r+")[-9] ^= 1
    assert largest.name in fails("verify", "copy")
