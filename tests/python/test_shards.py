"""A folder of shards searched as one index. The manifests here are written as the manual says."""

import copy
import json
import shutil

import numpy as np
import pytest

import nearmost as nm
from cli_support import succeeds
from nearmost._core import ShardFolder
from servers import BUCKET
from support import (
    METRICS,
    ROOT,
    assert_same,
    clustered,
    gaussian,
    raises,
    recall,
    to_bytes,
    true_distances,
)

pytest_plugins = ["servers"]

# Whole numbers and repeated rows, so that many distances tie across shards.
ROWS = np.round(np.tile(gaussian(600, 8), (2, 1)))
IDS = np.random.default_rng(0).permutation(1200) - 100
QUERIES = np.round(gaussian(30, 8, seed=1))
PARTS = np.split(np.arange(1200), [3, 3, 500, 900])
GOLDEN = ROOT / "tests" / "golden" / "shards_v1"


def folder_of(path, indexes):
    shards = []
    for number, index in enumerate(indexes):
        index.save(file := path / f"{number}.index")
        shards.append({"file": file.name, "rows": len(index), "bytes": file.stat().st_size})
    manifest = {"format": "nearmost-shards", "version": 1, "shards": shards}
    (path / "shards.json").write_text(json.dumps(manifest))
    return path


def flat_shards(metric="l2"):
    return [nm.build(ROWS[part], IDS[part], "flat", metric) for part in PARTS]


@pytest.fixture
def golden(tmp_path):
    return shutil.copytree(GOLDEN, tmp_path / "shards")


def rewrite(folder, change):
    manifest = json.loads((folder / "shards.json").read_text())
    change(manifest)
    (folder / "shards.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize("metric", METRICS)
def test_flat_shards_equal_one_index(metric, tmp_path):
    whole = nm.build(ROWS, IDS, "flat", metric)
    shards = nm.open(folder_of(tmp_path, flat_shards(metric)))
    radius = float(np.median(whole.search(QUERIES).distances))
    for options in ({}, {"k": 1300}, {"filter": IDS[::7]}, {"radius": radius}, {"recall": 0.9}):
        expected = whole.search(QUERIES, **options)
        assert_same(shards.search(QUERIES, **options), expected)
        for threads in (1, 3):
            found = shards.search(QUERIES[0], threads=threads, **options)
            assert_same(found, (expected.ids[0], expected.distances[0]))
    assert shards.info == whole.info | {"shards": 5}
    assert shards.verify() == "checksums"


def test_sparse_shards_equal_one_index(tmp_path):
    rows = [{n % 13: 1.0 + n % 5, 20 + n % 7: 2.0} for n in range(90)]
    halves = [nm.build(rows[first::2], range(first, 90, 2), "flat") for first in (0, 1)]
    shards = nm.open(folder_of(tmp_path, halves))
    assert_same(shards.search(rows[:9]), nm.build(rows, type="flat").search(rows[:9]))
    with raises("not_supported", "takes no new rows"):
        shards.add(rows[:1])


@pytest.mark.parametrize("kind", ["vamana", "diskann", "ivf", "ivf_rabitq"])
def test_a_recall_target_holds_and_statistics_add_up(kind, tmp_path):
    rows, queries = clustered(6000, 64), clustered(100, 64, seed=1)
    parts = [nm.build(rows[part], part, kind, "l2") for part in np.split(np.arange(6000), 3)]
    index, exact = nm.open(folder_of(tmp_path, parts)), true_distances(queries, rows, "l2")
    assert recall(index.search(queries, recall=0.97).ids, exact) >= 0.96
    # As many ids as one shard has rows, though it holds only a third of them.
    exact[:, np.arange(6000) % 3 != 0] = np.inf
    assert recall(index.search(queries, recall=0.97, filter=range(0, 6000, 3)).ids, exact) >= 0.96
    stats = nm.open(tmp_path).search(queries[0], recall=0.97, threads=1).stats
    alone = [
        nm.open(file).search(queries[0], recall=0.97, threads=1).stats
        for file in tmp_path.glob("*.index")
    ]
    assert stats.rows_scanned == sum(each.rows_scanned for each in alone) > 0
    assert stats.width == max(each.width for each in alone)


def test_shards_of_one_model_have_its_lists_and_can_be_calibrated(tmp_path):
    options = {"type": "ivf_flat", "metric": "l2", "dimension": 8}
    training = nm.Training(options, centroids=gaussian(6, 8))

    def index_of(part):
        writer = nm.Writer(copy.copy(training))
        writer.add(IDS[part], ROWS[part])
        writer.write(tmp_path / "draft")
        return nm.open(tmp_path / "draft")

    whole = index_of(np.arange(1200))
    shards = nm.open(folder_of(tmp_path, map(index_of, PARTS)))
    assert_same(shards.search(QUERIES, nprobe=2), whole.search(QUERIES, nprobe=2))
    np.testing.assert_array_equal(shards.centroids, whole.centroids)
    assert sorted(shards.read_list(4)[0]) == sorted(whole.read_list(4)[0])
    assert shards.verify() == "structure"
    with raises("failed_precondition", "calibrate"):
        shards.search(QUERIES, recall=1)
    shards.calibrate(QUERIES)
    assert_same(shards.search(QUERIES, recall=1), whole.search(QUERIES, nprobe=6))


def test_what_does_not_apply_is_not_supported(tmp_path):
    parts = [nm.build(ROWS[part], part, "ivf", "l2") for part in PARTS[2:]]
    shards = nm.open(folder_of(tmp_path, parts))
    for call, message in [
        (lambda: shards.add(ROWS[:1]), "takes no new rows"),
        (lambda: to_bytes(shards), "cannot be saved"),
        (lambda: shards.search_groups(QUERIES[0], IDS, linear=True), "cannot be grouped"),
        (lambda: shards.calibrate(QUERIES[:1], [[1]]), "takes no truth"),
        (lambda: shards.centroids, "share a model"),
        (lambda: shards.read_list(0), "share a model"),
    ]:
        with raises("not_supported", f"a folder of shards .*{message}"):
            call()


def test_one_budget_covers_all_shards(tmp_path, web):
    parts = [nm.build(gaussian(4000, 32, seed), None, "ivf", "l2", nlist=20) for seed in range(4)]
    for file in folder_of(tmp_path, parts).iterdir():
        web.put(f"/index/{file.name}", file.read_bytes())
    folder = ShardFolder(f"{web.url}/index?token=a")
    one_shard = 4000 * 32 * 4

    def bytes_read_again(budget):
        index = folder.open(folder.read_manifest(), budget)
        return [index.search(np.zeros(32), nprobe=20).stats.bytes_read for _ in range(2)][1]

    assert bytes_read_again(12 * one_shard) == 0
    assert bytes_read_again(2 * one_shard) >= 2 * one_shard
    assert all(request.path.endswith("?token=a") for request in web.requests)


def test_a_commit_lists_what_is_there_and_refuses_a_mixture(s3):
    folder = ShardFolder(f"s3://{BUCKET}/committed")
    for name, metric in (("a", "l2"), ("b/c", "l2"), ("d", "cosine")):
        nm.build(ROWS[:5], type="flat", metric=metric).save(folder.location_of(name))
    for files, code, message in [
        (["a", "d"], "invalid_argument", "'d' is flat .cosine, dimension 8., but 'a' is flat .l2"),
        (["a", "a"], "invalid_argument", "twice"),
        (["a", "../a"], "invalid_argument", "inside the folder"),
        (["a", "e"], "not_found", "committed/e"),
        ([], "invalid_argument", "at least one"),
    ]:
        with raises(code, message):
            folder.commit(files)
    with raises("not_found", "shards.json"):
        folder.read_manifest()
    folder.commit(["a", "b/c"])
    size = len(s3.get("committed/a"))
    assert folder.read_manifest() == [("a", 5, size), ("b/c", 5, size)]


def test_a_url_may_name_a_folder(tmp_path, s3, web):
    for file in folder_of(tmp_path, flat_shards()).iterdir():
        s3.put(f"folder/{file.name}", file.read_bytes())
        web.put(f"/folder/{file.name}", file.read_bytes())
    expected = nm.open(tmp_path).search(QUERIES)
    for url in (f"s3://{BUCKET}/folder", f"s3://{BUCKET}/folder/"):
        assert_same(nm.open(url, remote=s3.options).search(QUERIES), expected)
    assert_same(nm.open(f"{web.url}/folder/?token=a").search(QUERIES), expected)
    with raises("not_found", "/fold'"):
        nm.open(f"s3://{BUCKET}/fold", remote=s3.options)


def test_the_command_line_takes_a_folder(tmp_path):
    np.save(tmp_path / "query.npy", [[4.9, 0]])
    assert "4 rows" in succeeds("verify", GOLDEN).out
    assert json.loads(succeeds("info", GOLDEN, "--format", "jsonl").out)["shards"] == 2
    found = succeeds("search", GOLDEN, tmp_path / "query.npy", "-k", 1, "--format", "jsonl")
    assert json.loads(found.out)["id"] == 13


def test_the_folder_of_the_first_version_still_opens():
    index = nm.open(GOLDEN)
    assert_same(index.search([2.0, 0.0], 4), ([11, 12, 10, 13], [0.25, 0.25, 4, 9]))


@pytest.mark.parametrize(
    "name", ["../a", "/etc/a", "a/../../b", "a//b", "a/", "", ".", "s3://b/a", "%2e%2e/a", "a\0"]
)
def test_a_manifest_cannot_name_a_file_outside_its_folder(golden, name):
    rewrite(golden, lambda manifest: manifest["shards"][0].update(file=name))
    with raises("data_loss", "shards.json' is damaged: '"):
        nm.open(golden)


@pytest.mark.parametrize(
    ("change", "code", "message"),
    [
        (lambda m: m.update(version=2), "not_supported", "has version 2"),
        (lambda m: m.update(format="other"), "data_loss", "its format"),
        (lambda m: m.update(shards=[]), "data_loss", "at least one"),
        (lambda m: m.update(shards={}), "data_loss", "is damaged"),
        (lambda m: m["shards"].append(m["shards"][0]), "data_loss", "listed twice"),
        (lambda m: m["shards"][0].pop("rows"), "data_loss", "rows"),
        (lambda m: m["shards"][0].update(rows=-2), "data_loss", "whole number"),
        (lambda m: m["shards"][0].update(rows=3), "data_loss", "its manifest says 3"),
        (lambda m: m["shards"][0].update(bytes=3), "data_loss", "its manifest says 2 in 3"),
        (lambda m: m["shards"][0].update(file="absent"), "not_found", "absent"),
    ],
)
def test_a_wrong_manifest_is_named(golden, change, code, message):
    rewrite(golden, change)
    with raises(code, message):
        nm.open(golden)


def test_a_cut_or_missing_manifest_and_a_mixture_are_errors(golden, tmp_path):
    text = (golden / "shards.json").read_text().strip()
    for damaged in [*(text[:length] for length in range(len(text))), "[" * 200_000]:
        (golden / "shards.json").write_text(damaged)
        with raises("data_loss", "is damaged"):
            nm.open(golden)
    (golden / "shards.json").unlink()
    with raises("invalid_argument", "a folder with no shards.json"):
        nm.open(golden)
    with raises("data_loss", "cosine"):
        nm.open(folder_of(tmp_path, [flat_shards()[0], flat_shards("cosine")[0]]))
