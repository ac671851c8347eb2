"""`nearmost build`, `search`, `info`, `verify` and `tune` against the library's own answers."""

import csv
import io
import sys
from pathlib import Path

import numpy as np
import pyroaring
import pytest

import nearmost as nm
from cli_support import FLAT, fails, in_empty_folder, run, succeeds  # noqa: F401
from support import gaussian, recall, to_bytes, true_distances

pytest_plugins = ["servers"]

ROWS, QUERIES = gaussian(2000, 16), gaussian(40, 16, seed=1)


@pytest.fixture(autouse=True)
def files(in_empty_folder):  # noqa: F811
    np.save("v.npy", ROWS)
    np.save("q.npy", QUERIES)


def saved(type, rows=ROWS, ids=None, **options):
    index = nm.build(rows, ids, type, "l2", **options)
    index.save("i.index")
    return index


def test_build_passes_its_options_to_the_library():
    options = ("--type", "ivf_pq", "--metric", "l2", "--set", "pq.m=4", "--set", "nlist=8")
    assert "2,000 rows" in succeeds("build", "v.npy", "out.index", *options).err
    assert Path("out.index").read_bytes() == to_bytes(saved("ivf_pq", pq_m=4, nlist=8))
    assert "nlist" in fails("build", "v.npy", "other.index", *FLAT, "--set", "nlist=8")
    assert "--set KEY=VALUE" in fails("build", "v.npy", "other.index", "--nlist=8", status=2)
    assert "metric" in fails("build", "v.npy", "other.index", "--type", "flat")


def test_with_no_type_the_library_chooses_one():
    succeeds("build", "v.npy", "out.index", "--metric", "l2")
    assert Path("out.index").read_bytes() == to_bytes(nm.build(ROWS, metric="l2"))


def test_a_recall_target_uses_the_calibration_that_is_asked_for():
    def found(*options):
        hits = succeeds("search", "i.index", "q.npy", "--recall", 0.8, *options).records
        return [hit["id"] for hit in hits]

    typical = gaussian(200, 16, seed=2)
    np.save("typical.npy", typical)
    succeeds("build", "v.npy", "i.index", "--type=ivf", "--metric=l2", "--calibrate=typical.npy")
    expected = nm.open("i.index").search(QUERIES, recall=0.8)
    assert expected.stats[0].calibration == "queries"
    assert found() == expected.ids.ravel().tolist()

    index, truth = saved("ivf_sq"), true_distances(typical, ROWS, "l2").argsort(axis=1)[:, :10]
    np.save("truth.npy", truth)
    assert "calibrate" in fails("search", "i.index", "q.npy", "--recall", 0.8)
    index.calibrate(typical, truth)
    expected = index.search(QUERIES, recall=0.8)
    assert found("--calibrate=typical.npy", "--truth=truth.npy") == expected.ids.ravel().tolist()


def test_an_index_may_be_a_url(web):
    index = saved("ivf_flat", nlist=8)
    url = web.put("/a//i.index", to_bytes(index)) + "?signature=secret"
    search = succeeds("search", url, "q.npy")
    assert search.out == succeeds("search", "i.index", "q.npy").out
    assert succeeds("info", url).records == [index.info]
    assert succeeds("verify", url).out.startswith("ok")
    assert succeeds("tune", url, "q.npy", "--widths", 8).records[0]["bytes_read"] >= ROWS.nbytes
    refusal = fails("build", "v.npy", url, *FLAT)
    assert "--force" in refusal and "secret" not in refusal


def test_only_force_replaces_an_object(s3):
    url = s3.put("cli/taken.index", b"mine")
    assert "--force" in fails("build", "v.npy", url, *FLAT)
    assert s3.get("cli/taken.index") == b"mine"
    succeeds("build", "v.npy", url, *FLAT, "--force")
    succeeds("build", "v.npy", url.replace("taken", "new"), *FLAT)
    assert s3.get("cli/taken.index") == s3.get("cli/new.index") == to_bytes(saved("flat"))


def test_only_force_replaces_a_file():
    Path("i.index").write_text("mine")
    assert "--force" in fails("build", "v.npy", "i.index", *FLAT)
    assert Path("i.index").read_text() == "mine"
    succeeds("build", "v.npy", "i.index", *FLAT, "--force")
    assert len(nm.open("i.index")) == len(ROWS)
    assert "no such folder" in fails("build", "v.npy", "absent/i.index", *FLAT)
    assert "not a regular file" in fails("build", "v.npy", ".", *FLAT, "--force")


def test_a_file_that_appears_during_the_build_is_kept(monkeypatch):
    def build(*arguments, real=nm.build, **options):
        Path("i.index").write_text("mine")
        return real(*arguments, **options)

    monkeypatch.setattr(nm, "build", build)
    assert "--force" in fails("build", "v.npy", "i.index", *FLAT)
    assert Path("i.index").read_text() == "mine"


def test_each_format_prints_the_librarys_results():
    expected = saved("ivf_flat", ids=2**62 - np.arange(2000)).search(QUERIES, 3, nprobe=2)
    search = ("search", "i.index", "q.npy", "-k", 3, "--set", "nprobe=2")
    header, *lines = map(str.split, succeeds(*search, "--format", "table").out.splitlines())
    for hits in (
        succeeds(*search).records,
        list(csv.DictReader(io.StringIO(succeeds(*search, "--format", "csv").out))),
        [dict(zip(header, line, strict=True)) for line in lines],
    ):
        assert [int(hit["id"]) for hit in hits] == expected.ids.ravel().tolist()
        assert [np.float32(hit["distance"]) for hit in hits] == list(expected.distances.ravel())
        assert (int(hits[-1]["query"]), int(hits[-1]["rank"])) == (39, 3)


def test_a_filter_leaves_out_padding_but_not_the_id_minus_one():
    saved("flat", ids=np.arange(2000) - 1)
    Path("ids.txt").write_text("5\n7\n")
    Path("none.txt").write_text("")
    Path("ids.roaring").write_bytes(pyroaring.BitMap64([9]).serialize())

    def found(option):
        hits = succeeds("search", "i.index", "--vector", ROWS[0].tolist(), option).records
        return sorted(hit["id"] for hit in hits)

    assert found("--filter=-1, 10..12") == [-1, 10, 11, 12]
    assert found("--filter-file=ids.txt") == [5, 7]
    assert found("--filter-file=ids.roaring") == [9]
    assert found("--filter-file=none.txt") == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "either"),
        (("--vector", "[1, 2]"), "dimension is 16"),
        (("--vector", "1,2"), "--vector takes JSON"),
        (("q.npy", "--filter", "year > 3"), "ids and ranges"),
        (("q.npy", "--filter", ""), "ids and ranges"),
        (("q.npy", "--filter", "9..3"), "backwards"),
        (("q.npy", "--set", "colour=red"), "not a search option"),
        (("absent.npy",), "absent.npy: No such file"),
    ],
)
def test_a_bad_search_is_one_line(arguments, cause):
    saved("flat")
    assert cause in fails("search", "i.index", *arguments)


def test_info_and_verify_describe_an_index_and_find_damage():
    info = saved("hnsw").info
    file = Path("i.index")
    assert succeeds("info", file).records == [info | {"file_bytes": file.stat().st_size}]
    table = succeeds("info", file, "--format", "table").out
    assert ["type", "hnsw"] in map(str.split, table.splitlines())
    assert "every checksum" in succeeds("verify", file).out
    np.memmap(file, np.uint8, "r+")[5000] ^= 1
    assert "i.index" in fails("verify", file)
    saved("ivf_flat")
    assert "no checksums" in succeeds("verify", file).out


@pytest.mark.parametrize(
    ("type", "knob"), [("hnsw", "ef"), ("diskann", "list_size"), ("ivf_flat", "nprobe")]
)
def test_tune_measures_true_recall_and_recommends_the_least_width(type, knob):
    index, distances = saved(type), true_distances(QUERIES, ROWS, "l2")
    outcome = succeeds("tune", "i.index", "q.npy", "--recall", 0.97)
    for row in outcome.records:
        found = index.search(QUERIES, **{knob: row[knob]}).ids
        assert row["recall"] == pytest.approx(recall(found, distances), abs=1e-4)
        assert row["lists_probed"] == row.get("nprobe")
        assert 0 < row["p95_ms"] <= row["p99_ms"]
    (best,) = (row for row in outcome.records if row["recommended"])
    assert best[knob] == min(row[knob] for row in outcome.records if row["recall"] >= 0.97)
    narrower = {knob: best[knob] - max(1, best[knob] // 16)}
    assert recall(index.search(QUERIES, **narrower).ids, distances) < 0.97
    assert f"--set {knob}={best[knob]}:" in outcome.err
    assert ("--recall 0.97 gives" in outcome.err) == (type != "ivf_flat")


def test_tune_counts_the_bytes_of_a_query_that_finds_nothing_cached():
    saved("ivf_flat", nlist=8)
    narrow, whole = succeeds("tune", "i.index", "q.npy", "--widths", "8,1").records
    assert 0 < narrow["bytes_read"] < ROWS.nbytes / 2
    assert whole["bytes_read"] == pytest.approx(ROWS.nbytes, rel=0.05)


def test_tune_takes_a_tied_row_for_a_true_one_and_obeys_a_filter():
    saved("hnsw", np.tile(ROWS[:50], (40, 1)))
    assert succeeds("tune", "i.index", "q.npy", "--widths", 500).records[0]["recall"] == 1
    saved("ivf_flat", nlist=8)
    rows = succeeds("tune", "i.index", "q.npy", "--filter", "0..4", "--widths", "1,8").records
    assert rows[0]["recall"] < rows[1]["recall"] == 1


def test_tune_needs_the_truth_where_a_file_has_only_codes():
    index, distances = saved("ivf_pq", pq_m=2, nlist=4), true_distances(QUERIES, ROWS, "l2")
    np.save("truth.npy", distances.argsort(axis=1)[:, :20])
    expected = recall(index.search(QUERIES, nprobe=4).ids, distances)
    assert "--vectors or --truth" in fails("tune", "i.index", "q.npy")
    for source in (("--vectors", "v.npy"), ("--truth", "truth.npy")):
        outcome = run("tune", "i.index", "q.npy", *source)
        assert outcome.status == 1 and "no width reached recall 0.95" in outcome.err
        assert outcome.records[-1]["recall"] == pytest.approx(expected, abs=1e-4)
    assert "needs 30" in fails("tune", "i.index", "q.npy", "--truth", "truth.npy", "-k", 30)
    assert "40 rows" in fails("tune", "i.index", "q.npy", "--vectors", "q.npy")


def test_tune_has_no_width_to_offer_for_a_flat_index():
    saved("flat")
    outcome = succeeds("tune", "i.index", "q.npy")
    assert [row["recall"] for row in outcome.records] == [1] and "no width" in outcome.err


def test_tune_draws_the_curve(monkeypatch):
    saved("ivf_flat", nlist=8)
    tune = ("tune", "i.index", "q.npy", "--widths", "1,8", "--plot")
    succeeds(*tune, "curve.png")
    assert Path("curve.png").read_bytes().startswith(b"\x89PNG")
    assert "--force" in fails(*tune, "curve.png")
    assert ".png or .svg" in fails(*tune, "curve.gif")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "pip install matplotlib" in fails(*tune, "curve.svg")
