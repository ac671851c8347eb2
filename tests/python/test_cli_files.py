"""`nearmost build` gives the library's own file from every format, or says what is wrong."""

import json
import sys
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import nearmost as nm
from cli_support import FLAT, fails, in_empty_folder, succeeds  # noqa: F401
from support import gaussian, to_bytes

# More than a batch, and whole numbers that every element type holds.
ROWS = np.random.default_rng(0).integers(0, 128, (1500, 12))
IDS = 2**62 + 1 + np.arange(len(ROWS))  # A double would round these.
SMALL = [[0.5, -1.25], [2.0, 1234.5], [3.0, 4.0]]
CLEAN = "id,x0,x1\n7,0.5,-1.25\n8,2,1234.5\n9,3,4\n"


def assert_builds(file, rows, ids, *options):
    succeeds("build", file, "out.index", *FLAT, *options)
    assert Path("out.index").read_bytes() == to_bytes(nm.build(rows, ids, "flat", "l2"))


def build_fails(file, *options):
    message = fails("build", file, "out.index", *FLAT, *options)
    assert not Path("out.index").exists()
    return message


def write_vecs(name, rows, dtype):
    length = np.int32(rows.shape[1]).tobytes()
    Path(name).write_bytes(b"".join(length + row.astype(dtype).tobytes() for row in rows))


def write_bin(name, rows, dtype):
    Path(name).write_bytes(np.array(rows.shape, "<u4").tobytes() + rows.astype(dtype).tobytes())


def write_npy(name, rows, dtype):
    np.save(name, np.asfortranarray(rows, dtype) if dtype == "<f2" else rows.astype(dtype))


@pytest.mark.parametrize(
    ("name", "write", "dtype"),
    [
        *(("v.npy", write_npy, dtype) for dtype in ("<f4", ">f4", "<f8", "<f2", "u1")),
        ("v.fvecs", write_vecs, "<f4"),
        ("v.bvecs", write_vecs, "u1"),
        ("v.IVECS", write_vecs, "<i4"),
        ("v.fbin", write_bin, "<f4"),
        ("v.u8bin", write_bin, "u1"),
        ("v.i8bin", write_bin, "i1"),
    ],
)
def test_a_binary_matrix_is_read_whole_and_refused_when_cut(name, write, dtype):
    rows = {"u1": ROWS + 128, "i1": ROWS - 64}.get(dtype, ROWS)
    write(name, rows, dtype)
    assert_builds(name, rows, None)

    Path("out.index").unlink()
    Path(name).write_bytes(Path(name).read_bytes()[:-4])
    assert name in build_fails(name)


def test_a_vecs_row_of_another_length_is_named():
    write_vecs("v.fvecs", ROWS, "<f4")
    np.memmap("v.fvecs", "<i4", "r+", shape=(1500, 13))[617, 0] = 11
    assert "row 617 has 11 values" in build_fails("v.fvecs")


def test_an_ann_benchmarks_file_gives_rows_queries_and_metric():
    with h5py.File("set.hdf5", "w") as file:
        file["train"], file["test"], file.attrs["distance"] = ROWS, ROWS[5:7], "angular"
    succeeds("build", "set.hdf5", "out.index", "--type", "flat")
    assert Path("out.index").read_bytes() == to_bytes(nm.build(ROWS, None, "flat", "cosine"))
    hits = succeeds("search", "out.index", "set.hdf5", "-k", 1).records
    assert [hit["id"] for hit in hits] == [5, 6]
    assert "'test', 'train'" in fails("search", "out.index", "set.hdf5", "--column", "base")


@pytest.mark.parametrize("name", ["v.parquet", "v.jsonl", "v.csv"])
@pytest.mark.parametrize("is_packed", [True, False])
def test_a_table_gives_vectors_and_exact_ids(name, is_packed):
    if is_packed:
        table = pd.DataFrame({"title": "a, b", "tags": [["x"]] * len(ROWS), "e": ROWS.tolist()})
    else:
        table = pd.DataFrame(ROWS).add_prefix("x").sort_index(axis=1)  # x1, x10, x11, x2
    table["ID"] = IDS
    if name.endswith("jsonl"):
        table.to_json(name, orient="records", lines=True)
    else:
        (table.to_csv if name.endswith("csv") else table.to_parquet)(name, index=False)
    assert_builds(name, ROWS, IDS)


@pytest.mark.parametrize("name", ["v.jsonl", "v.parquet"])
def test_objects_and_maps_are_sparse_vectors(name):
    rows = [{}, {3: 1.5, 4_000_000_000: 0.5}, {17: 2.0}]
    Path("v.jsonl").write_text("".join(json.dumps({"terms": row}) + "\n" for row in rows))
    maps = pa.array([list(row.items()) for row in rows], pa.map_(pa.uint32(), pa.float32()))
    pq.write_table(pa.table({"terms": maps}), "v.parquet")
    succeeds("build", name, "out.index", "--type", "flat")
    assert Path("out.index").read_bytes() == to_bytes(nm.build(rows, type="flat"))
    hits = succeeds("search", "out.index", "--vector", '{"17": 2}', "-k", 1).records
    assert hits == [{"query": 0, "rank": 1, "id": 2, "distance": -4.0}]


@pytest.mark.parametrize("name", ["ids.npy", "ids.txt", "ids.csv", "ids.jsonl", "ids.parquet"])
def test_ids_come_from_a_file_of_their_own(name):
    np.save("v.npy", ROWS)
    np.save("ids.npy", IDS)
    for plain in ("ids.txt", "ids.jsonl"):
        np.savetxt(plain, IDS, "%d")
    table = pd.DataFrame({"note": "x", "id": IDS})
    table.to_csv("ids.csv", index=False)
    table.to_parquet("ids.parquet")
    assert_builds("v.npy", ROWS, IDS, "--ids", name)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (CLEAN.replace(",", ";"), ()),
        (CLEAN.replace(",", "\t"), ()),
        (CLEAN.replace(",", ", "), ()),
        (CLEAN.replace(",", " "), ("--delimiter", " ")),
        ("\ufeff" + CLEAN, ()),
        ("# " + CLEAN, ()),
        (CLEAN.replace("x0,x1", "y,x"), ()),
        (CLEAN.replace("x0,x1", "width,height"), ("--column", "*")),
        (CLEAN.replace("\n", "\r\n"), ()),
        (CLEAN.replace("\n", "\r"), ()),
        ("\n" + CLEAN.replace("\n", "\n\n  \n,,\n"), ()),
        (CLEAN.replace("\n", ",\n"), ()),
        ('"Id ";"x1";"x0"\n"7";"-125e-2";"0.5"\n"8";"1234.5";"2"\n"9";"4";"3"', ()),
        ("Embeddings, second run\n\n" + CLEAN, ("--skip-lines", 2)),
        (CLEAN.partition("\n")[2], ("--id-column", 1)),
        (CLEAN.replace("id,x0,x1", "id,0,1"), ("--header",)),
        (CLEAN.replace("id,", "label,"), ("--id-column", "label")),
        (CLEAN.replace("\n", ",2020\n").replace("x1,2020", "x1,year"), ("--column", "x*")),
    ],
)
def test_a_csv_file_as_people_save_it_gives_the_clean_result(text, options):
    Path("v.csv").write_bytes(text.encode())
    assert_builds("v.csv", SMALL, [7, 8, 9], *options)


def test_row_numbers_stand_in_for_ids_that_are_text():
    Path("v.csv").write_text(CLEAN.replace("\n7", "\ndoc-7"))
    assert_builds("v.csv", SMALL, None, "--row-numbers")


def test_a_first_row_of_numbers_is_kept():
    np.savetxt("v.csv", SMALL, delimiter=",")
    assert_builds("v.csv", SMALL, None)


def test_another_encoding_is_named_and_can_be_given():
    Path("v.csv").write_text(CLEAN, "utf-16")
    assert "--encoding" in build_fails("v.csv")
    assert_builds("v.csv", SMALL, [7, 8, 9], "--encoding", "utf-16")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("v.csv", "", "no vectors"),
        ("v.csv", "id,x0,x1\n", "no vectors"),
        ("v.csv", "Embeddings\n\n" + CLEAN, "line 3 has 3 cells, but line 1 has 1"),
        ("v.csv", "Embeddings,,\n" + CLEAN, "--skip-lines"),
        ("v.csv", "0,1\n0.5,2\n", "--header or --no-header"),
        ("v.csv", "n/a,1.5\n0.5,2\n", "--header or --no-header"),
        ("v.csv", "0,5;1,5\n2;3\n", "line 1: column '1': '0,5' is not a number: write a decimal"),
        ("v.csv", CLEAN.replace(".", ","), "decimal comma"),
        ("v.csv", CLEAN.replace("id,", "label,"), "'label' may not be a coordinate"),
        ("v.csv", "doc,x,y\n0,1,2\n", "'doc' may not be a coordinate"),
        ("v.csv", "Exported today\nFrom the archive\n" + CLEAN, "--skip-lines"),
        ("v.csv", ",x,y\n0,1,2\n", "'' may not be a coordinate"),
        ("v.csv", CLEAN.replace("x1", "x0"), "'x0' more than once"),
        ("v.csv", CLEAN.replace("8,2,", "8,,"), "line 3: column 'x0': '' is not a number"),
        ("v.csv", CLEAN.replace("8,", "1.23457E+17,"), "line 3: the id '1.23457E+17' is not a"),
        ("v.csv", CLEAN.replace("8,", "008,"), "leading zeros"),
        ("v.csv", CLEAN.replace("8,", f"{2**63},"), "64-bit"),
        ("v.csv", CLEAN.replace("8,", '"8,'), "line 3 has a stray or unclosed quote"),
        ("v.csv", CLEAN + "Total,5.5,1237.25\n", "line 5: the id 'Total'"),
        ("v.jsonl", "[1, 2]\n\n[3]\n", "line 3: the vector has 1 values, but the first has 2"),
        ("v.jsonl", "[1, 2]\n[3, null]\n", "line 2"),
        ("v.jsonl", "[1, 2]\n[3, true]\n", "not a list of numbers"),
        ("v.jsonl", '[{"v": [1, 2]}]\n', "a record a line"),
        ("v.jsonl", '{"v": [1]}\n{"v": [2]\n', "line 2"),
        ("v.jsonl", '{"v": [1], "w": [2]}\n', "'v', 'w': pick one with --column"),
        ("v.jsonl", '{"title": "x", "v": ["1"]}\n', "column 'v'"),
        ("v.jsonl", '{"tags": [], "v": [null, 1]}\n', "column 'v'"),
        ("v.jsonl", '{"v": [1]}\n{"w": [2]}\n', "line 2: there is no 'v'"),
        ("v.jsonl", '{"v": [1]}\n{"v": [2], "id": 3}\n', "line 2: it has an id"),
        ("v.jsonl", '{"v": [1], "id": 9007199254740993.0}\n', "not a whole number"),
        ("v.jsonl", '{"v": [1], "id": "doc-1"}\n', "--row-numbers"),
        ("v.npy", CLEAN, "not a whole .npy file"),
        ("v.fvecs", "", "empty"),
        ("v.parquet", CLEAN, "Parquet"),
        ("v.hdf5", CLEAN, "signature"),
        ("v.xlsx", CLEAN, "must end in its format"),
    ],
)
def test_a_file_that_could_be_misread_is_refused_with_the_cause(name, text, cause):
    Path(name).write_text(text)
    message = build_fails(name)
    assert cause in message and name in message


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"v": [[1.0], None]}, "row 1 has a NULL"),
        ({"v": [[1.0, 2.0], [3.0], [4.0, 5.0, 6.0]]}, "row 1 has 1 values, not 2"),
        ({"v": [[1.0], [None]]}, "row 1"),
        ({"v": [[1.0]], "id": [1.0]}, "ids must be integers"),
        ({"v": [[1.0], [2.0]], "id": [1, None]}, "an id is missing"),
        ({"v": [[1.0]], "id": pa.array([2**63], pa.uint64())}, str(2**63)),
        ({"x": ["text"]}, "holds string"),
    ],
)
def test_a_parquet_file_with_gaps_is_refused(columns, cause):
    pq.write_table(pa.table(columns), "v.parquet")
    assert cause in build_fails("v.parquet")


@pytest.mark.parametrize("bad", [np.nan, np.inf, -1e300])
def test_a_value_that_is_not_finite_names_its_row(bad):
    rows = ROWS.astype(np.float64)
    rows[1217, 3] = bad
    np.save("v.npy", rows)
    assert "row 1217" in build_fails("v.npy")


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_build_holds_no_copy_of_the_file_in_python(dtype):
    rows = np.tile(gaussian(1000, 128), (64, 1)).astype(dtype)
    np.save("v.npy", rows)
    tracemalloc.start()
    try:
        succeeds("build", "v.npy", "out.index", *FLAT)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < rows.size  # A quarter of its size as float32.


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("v.parquet", "pyarrow.parquet", "arrow"), ("v.h5", "h5py", "hdf5")],
)
def test_a_missing_extra_says_what_to_install(name, module, extra, monkeypatch):
    Path(name).write_text("x")
    monkeypatch.setitem(sys.modules, module, None)
    assert f"'{extra}': pip install {module.partition('.')[0]}" in build_fails(name)
