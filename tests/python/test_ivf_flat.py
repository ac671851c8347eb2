import numpy as np
import pytest
from pyroaring import BitMap64

import nearmost as nm
from support import (
    METRICS,
    NO_DISTANCE,
    RecordingReader,
    assert_same,
    clustered,
    gaussian,
    raises,
    recall,
    to_bytes,
    true_distances,
    written,
)

IVF_METRICS = METRICS[:3]


def options(dimension, nlist, metric="l2", **more):
    return {
        "index.type": "ivf_flat",
        "dimension": dimension,
        "nlist": nlist,
        "metric": metric,
        **more,
    }


def on_a_line(lists, rows_per_list):
    """List i holds the ids from i * rows_per_list on, and lies at i."""
    centroids = np.arange(lists, dtype=np.float32)[:, None]
    writer = nm.Writer(nm.Training(options(1, lists), centroids=centroids))
    writer.add(None, np.repeat(centroids, rows_per_list, axis=0))
    return written(writer)


@pytest.mark.parametrize("metric", IVF_METRICS)
def test_probing_every_list_is_exact_with_zero_vectors_too(metric):
    rows, queries = clustered(3000, 20), clustered(30, 20, seed=1)
    rows[5] = queries[0] = 0
    index = nm.build(rows, type="ivf_flat", metric=metric, nlist=16)
    truth = true_distances(queries, rows, metric)
    for width in ({"nprobe": 1000}, {"linear": True}):
        ids, distances = index.search(queries, **width)
        np.testing.assert_allclose(distances, np.sort(truth)[:, :10], rtol=1e-4, atol=1e-5)
        np.testing.assert_allclose(
            distances, np.take_along_axis(truth, ids, 1), rtol=1e-4, atol=1e-5
        )


@pytest.mark.parametrize("metric", IVF_METRICS)
def test_files_and_results_do_not_depend_on_threads_batches_or_budgets(metric):
    rows, queries = clustered(30_000, 48), clustered(40, 48, seed=1)
    files = [to_bytes(nm.build(rows, type="ivf_flat", metric=metric, threads=n)) for n in (1, 3)]
    assert files[0] == files[1]
    expected = nm.open(files[0], memory_budget=0).search(queries[:1], nprobe=100, threads=1)
    batch = nm.open(files[0]).search(queries, nprobe=100)
    for budget in (0, 500_000, None):
        index = nm.open(RecordingReader(files[0]), memory_budget=budget)
        for threads in (1, 4):
            assert_same(index.search(queries[:1], nprobe=100, threads=threads), expected)
            assert_same(index.search(queries, nprobe=100, threads=threads), batch)
        index.optimize_for_search()
        assert_same(index.search(queries, nprobe=100), batch)
    assert recall(batch.ids, true_distances(queries, rows, metric)) > 0.99


def test_streaming_gives_the_one_call_file_even_when_it_spills():
    rows = clustered(70_000, 8)
    ids = np.random.default_rng(0).integers(-5000, 5000, len(rows))
    expected = to_bytes(nm.build(rows, ids, type="ivf_flat", metric="cosine", nlist=32))
    for budget, batch in [(None, 7000), (0, 7000), (0, 50_000)]:
        trainer = nm.Trainer(options(8, 32, "cosine", memory_budget=budget))
        for first in range(0, len(rows), batch):
            trainer.add(rows[first : first + batch])
        writer = nm.Writer(trainer.finish())
        for first in range(0, len(rows), batch):
            writer.add(ids[first : first + batch], rows[first : first + batch])
            written(writer)
        assert written(writer) == expected
    assert (
        to_bytes(nm.build(rows, ids, type="ivf_flat", metric="cosine", nlist=32, memory_budget=0))
        == expected
    )


def test_a_failed_spill_loses_nothing(tmp_path, monkeypatch):
    rows = gaussian(40_000, 8)
    writer = nm.Writer(nm.Training(options(8, 1, memory_budget=0), centroids=rows[:1]))
    writer.add(None, rows[:10])
    monkeypatch.setenv("TMPDIR", str(tmp_path / "missing"))
    with raises("not_found", "missing"):
        writer.add(None, rows[10:])
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    writer.add(None, rows[10:])
    assert_same(nm.open(written(writer)).read_list(0), (np.arange(len(rows)), rows))
    assert not list(tmp_path.iterdir())


def test_every_row_is_in_its_nearest_list_in_the_order_of_ids():
    rows = clustered(5000, 10)
    ids = np.random.default_rng(0).permutation(len(rows))
    index = nm.build(rows, ids, type="ivf_flat", metric="inner_product", nlist=40)
    nearest = true_distances(rows, index.centroids, "l2").argmin(axis=1)
    for number in range(40):
        members = np.flatnonzero(nearest == number)
        members = members[np.argsort(ids[members])]
        assert_same(index.read_list(number), (ids[members], rows[members]))
    with raises("invalid_argument", "no list 40"):
        index.read_list(40)


@pytest.mark.parametrize(("count", "nlist"), [(100, 1), (1000, 8), (10_000, 128), (10**6, 1024)])
def test_automatic_nlist_shows_in_the_size_estimate(count, nlist):
    estimate = nm.estimate_size(options(4, "auto"), count)
    assert estimate == 64 + nlist * (16 + 24) + count * 26


def test_sizes_are_exact_past_32_bits_and_refused_past_64():
    assert nm.estimate_size(options(64, 1), 70_000_000) == 64 + 280 + 70_000_000 * 266
    graph = {"type": "vamana", "dimension": 4, "metric": "l2", "max_degree": 64}
    assert nm.estimate_size(graph, 70_000_000) > 70_000_000 * 4 * (64 + 4)
    for kind in ("ivf_flat", "flat", "hnsw", "diskann"):
        with raises("invalid_argument", "64 bits"):
            nm.estimate_size({"type": kind, "dimension": 4096, "metric": "l2"}, 2**62)


def test_automatic_nprobe_follows_k_and_the_filter():
    index = nm.open(on_a_line(256, 10))

    def width(k=10, **more):
        return index.search([0], k, **more).stats.width

    assert width() == 16
    assert width(k=100) == 40
    assert width(filter=np.arange(640)) == 64
    assert width(filter=np.arange(640), max_initial_filter_expansion_factor=2) == 32
    assert width(filter=[]) == 1
    assert width(nprobe=999) == 256


def test_a_short_result_widens_only_when_nprobe_is_automatic():
    reader = RecordingReader(on_a_line(256, 10))
    index = nm.open(reader, memory_budget=0)
    far_half = BitMap64(range(1280, 2560))
    result = index.search([[0], [255]], filter=far_half)
    assert [stats.width for stats in result.stats] == [256, 32]
    assert result.ids.tolist() == [list(range(1280, 1290)), list(range(2550, 2560))]
    assert [len(call) for call in reader.calls[2:]] == [64, 32, 64, 128]
    ids, distances = index.search([0], filter=far_half, nprobe=32)
    assert (ids == -1).all()
    assert (distances == NO_DISTANCE).all()


def test_opening_takes_two_reads_and_a_search_one_range_a_list():
    reader = RecordingReader(on_a_line(64, 10), max_ranges_per_read=5)
    index = nm.open(reader)
    assert reader.calls == [[(0, 64)], [(64, 64 * 20)]]
    stats = index.search([0], nprobe=12).stats
    assert [len(call) for call in reader.calls[2:]] == [5, 5, 2]
    assert (stats.plan, stats.read_rounds, stats.bytes_read, stats.rows_scanned) == (
        "lists",
        3,
        12 * 62,
        120,
    )
    assert index.search([0], nprobe=12).stats.bytes_read == 0
    index.optimize_for_search()
    reader.calls.clear()
    index.search([63], nprobe=64)
    assert reader.calls == []


def test_a_list_larger_than_one_read_is_streamed():
    rows = gaussian(70_000, 256)
    ids = np.arange(len(rows)) ** 3 - 10**12
    reader = RecordingReader(to_bytes(nm.build(rows, ids, type="ivf_flat", metric="l2", nlist=1)))
    index = nm.open(reader, memory_budget=0)
    assert (
        index.search(rows[[0, 33_000, -1]], k=1).ids[:, 0].tolist() == ids[[0, 33_000, -1]].tolist()
    )
    assert_same(index.read_list(0), (ids, rows))
    assert max(sum(length for _, length in call) for call in reader.calls) <= 64 << 20


@pytest.mark.parametrize("count", [0, 1, 7, 255])
def test_too_few_rows_get_fewer_lists(count):
    index = nm.open(
        to_bytes(nm.build(gaussian(count, 6), type="ivf_flat", metric="l2", nlist=1024))
    )
    assert index.info["nlist"] == max(count, 1)
    assert sorted(index.search(np.zeros(6), k=300).ids[:count]) == list(range(count))


def test_three_distinct_rows_get_three_lists():
    index = nm.build(gaussian(3, 6)[np.arange(1000) % 3], type="ivf_flat", metric="l2", nlist=1024)
    assert index.info["nlist"] == 3
    assert sorted(index.search(np.zeros(6), k=1000).ids) == list(range(1000))


def test_every_paimon_option_is_taken_in_either_spelling():
    keys = {
        " nlist ": " auto ",
        "expected-vector-count": 1000,
        "target-recall": 0.9,
        "max-bytes-per-vector": 27,
        "deployment-profile": "object_store",
        "ivf.coarse-assignment": "exact",
        "ivf.train.max-points-per-centroid": 16,
    }
    rows = gaussian(1000, 4)
    trainer = nm.Trainer({"index.type": "ivf_flat", "dimension": "4", "metric": "l2", **keys})
    trainer.add(rows)
    writer = nm.Writer(trainer.finish())
    writer.add(None, rows)
    keywords = {
        key.strip().replace("-", "_").replace(".", "_"): value for key, value in keys.items()
    }
    assert written(writer) == to_bytes(nm.build(rows, type="ivf_flat", metric="l2", **keywords))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"metric": None}, "metric is required"),
        ({"metric": "mips_l2"}, "mips_l2"),
        ({"dimension": 0}, "dimension must be"),
        ({"nlist": "-1"}, "nlist must be"),
        ({"nlist": None}, "expected-vector-count"),
        ({"nlist": 2**30}, "nlist x dimension"),
        ({"nlist ": 4}, "twice"),
        ({"": 1}, "empty name"),
        ({"pq.m": 2}, "'pq.m' is not an option of ivf_flat, whose options are .*nlist"),
        ({"max-build-seconds": 5}, "max-build-seconds"),
        ({"target-recall": "nan"}, "target-recall"),
        ({"max-bytes-per-vector": 25}, "needs 26"),
        ({"index.type": "ivf_hnsw"}, "must be one of"),
    ],
)
def test_a_bad_option_is_named(change, message):
    with raises("invalid_argument", message):
        nm.Trainer(options(4, 2) | change)


def test_trainers_and_trainings_serve_once():
    trainer = nm.Trainer(options(4, 2))
    with raises("failed_precondition", "no rows"):
        trainer.finish()
    trainer.add(gaussian(10, 4))
    training = trainer.finish()
    nm.Writer(training)
    for reuse in (trainer.finish, lambda: trainer.add(gaussian(1, 4)), lambda: nm.Writer(training)):
        with raises("failed_precondition", "used up"):
            reuse()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({}, "needs centroids"),
        ({"centroids": np.zeros((3, 4))}, "12 values"),
        ({"centroids": np.full((2, 4), np.nan)}, "finite"),
        ({"centroids": np.zeros((2, 4)), "codebook": [1]}, "codebook"),
    ],
)
def test_a_bad_model_is_named(model, message):
    with raises("invalid_argument", message):
        nm.Training(options(4, 2), **model)
