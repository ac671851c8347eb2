import numpy as np
import pytest

import nearmost as nm
from support import (
    METRICS,
    RecordingReader,
    assert_same,
    clustered,
    gaussian,
    raises,
    recall,
    to_bytes,
    true_distances,
)

pytestmark = pytest.mark.parametrize("kind", ["hnsw", "vamana"])


def tight_clusters(count, seed):
    """Neighbours differ by far less than codes can see."""
    return (
        clustered(count, 16, seed, clusters=8) + 1e5 * gaussian(8, 16, seed=5)[np.arange(count) % 8]
    )


def steep_spectrum(count, seed):
    return (clustered(count, 300, seed) / np.arange(1, 301)).astype(np.float32)


@pytest.mark.parametrize("metric", METRICS)
def test_default_recall_with_exact_distances_and_the_same_bytes_at_any_thread_count(kind, metric):
    rows, queries = clustered(8000, 40), clustered(200, 40, seed=1)
    built = nm.build(rows, type=kind, metric=metric, threads=1)
    file = to_bytes(built)
    assert file == to_bytes(nm.build(rows, type=kind, metric=metric, threads=5))
    result = built.search(queries)
    assert {stats.plan for stats in result.stats} == {"graph"}
    assert recall(result.ids, true_distances(queries, rows, metric)) >= 0.95
    flat = nm.build(rows, type="flat", metric=metric)
    assert_same(flat.search(queries[0], filter=result.ids[0]), (result.ids[0], result.distances[0]))
    for source in (file, RecordingReader(file)):
        index = nm.open(source)
        assert index.info == built.info
        assert_same(index.search(queries, threads=3), result)
        assert_same(index.search(queries, linear=True), flat.search(queries))
        assert to_bytes(index) == file


@pytest.mark.parametrize(
    ("make", "codes"),
    [
        (steep_spectrum, "112 x 4 bits"),
        (lambda count, seed: gaussian(count, 200, seed), "240 x 4 bits"),
        (tight_clusters, "none"),
    ],
)
def test_codes_are_chosen_from_the_data(kind, make, codes):
    rows, queries = make(4000, 0).astype(np.float32), make(100, 1).astype(np.float32)
    index = nm.open(to_bytes(nm.build(rows, type=kind, metric="l2")))
    assert index.info["walk_codes"] == codes
    assert recall(index.search(queries).ids, true_distances(queries, rows, "l2")) >= 0.95


@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_few_dimensions(kind, dimension):
    rows, queries = gaussian(20_000, dimension), gaussian(200, dimension, seed=1)
    ids = nm.build(rows, type=kind, metric="l2").search(queries, recall=0.98).ids
    assert recall(ids, true_distances(queries, rows, "l2")) >= 0.95


@pytest.mark.parametrize(
    ("count", "plan"), [(0, "scan"), (1, "scan"), (1000, "scan"), (1001, "graph")]
)
def test_small_indexes_are_scanned_and_a_large_k_returns_every_row(kind, count, plan):
    index = nm.open(to_bytes(nm.build(gaussian(count, 8), type=kind, metric="l2")))
    assert index.search(np.zeros(8)).stats.plan == plan
    assert sorted(index.search(np.zeros(8), k=2000).ids[:count]) == list(range(count))


@pytest.mark.parametrize("shuffled", [False, True])
def test_copies_neither_trap_nor_hide(kind, shuffled):
    distinct, queries = gaussian(20_000, 32), gaussian(300, 32, seed=1)
    mean = distinct.mean(axis=0)
    rows = np.vstack([np.tile(mean, (2000, 1)), distinct])
    if shuffled:
        np.random.default_rng(0).shuffle(rows)
    index = nm.build(rows, type=kind, metric="l2")
    clean = nm.build(distinct, type=kind, metric="l2")
    # At one width, since each build estimates its own from a sample.
    found, without = (each.search(queries, ef=clean.info["ef"]).ids for each in (index, clean))
    expected = recall(without, true_distances(queries, distinct, "l2"))
    assert recall(found, true_distances(queries, rows, "l2")) > expected - 0.02
    copies = np.flatnonzero((rows == mean).all(axis=1))
    assert_same(index.search(mean, k=100), (copies[:100], np.zeros(100)))
    assert (
        index.search(mean, k=3, filter=np.arange(copies[900], len(rows))).ids.tolist()
        == copies[900:903].tolist()
    )


def test_a_walk_finds_its_way_among_many_small_clusters(kind):
    centres = 3 * gaussian(250, 96, seed=9)
    rows, queries = np.split(np.tile(centres, (121, 1)) + gaussian(30_250, 96), [30_000])
    found = nm.build(rows, type=kind, metric="l2").search(queries, ef=60)
    assert recall(found.ids, true_distances(queries, rows, "l2")) >= 0.95


def test_repeated_and_zero_rows_do_not_widen_the_default_search(kind):
    rows = gaussian(4000, 32)
    clean = nm.build(rows, type=kind, metric="cosine").info["ef"]
    for changed in (np.vstack([rows, rows]), np.vstack([rows, np.zeros((40, 32))])):
        assert nm.build(changed, type=kind, metric="cosine").info["ef"] <= 1.6 * clean


def test_rows_that_are_all_alike(kind):
    index = nm.build(np.ones((3000, 4)), type=kind, metric="cosine")
    index.add(np.ones((500, 4)))
    assert index.search([1, 2, 3, 4], k=5).ids.tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("k", [10, 1000])
def test_inner_product_on_vectors_of_very_unequal_length(kind, k):
    rows, queries = gaussian(20_000, 64), gaussian(50, 64, seed=1)
    lengths = np.exp(np.random.default_rng(2).uniform(np.log(0.1), np.log(100), (len(rows), 1)))
    rows *= lengths / np.linalg.norm(rows, axis=1, keepdims=True)
    index = nm.build(rows, type=kind, metric="inner_product")
    truth = true_distances(queries, rows, "inner_product")
    narrow, middling, wide = (
        index.search(queries, k, **how) for how in ({"ef": k}, {"ef": k + 200}, {"recall": 0.98})
    )
    assert middling.stats[0].plan == "graph"
    assert recall(narrow.ids, truth) < recall(middling.ids, truth)
    assert recall(wide.ids, truth) > 0.95
    np.testing.assert_allclose(wide.distances, np.take_along_axis(truth, wide.ids, 1), atol=1e-3)


@pytest.mark.parametrize("id_step", [1, -(2**33)])
def test_a_filtered_search_is_never_short(kind, id_step):
    rows, queries = clustered(50_000, 16), clustered(30, 16, seed=1)
    index = nm.build(rows, id_step * np.arange(len(rows)), type=kind, metric="l2")
    truth = true_distances(queries, rows, "l2")
    random = np.random.default_rng(0)
    filters = [random.choice(len(rows), size, replace=False) for size in (0, 3, 50, 5000, 30_000)]
    filters += [np.argsort(truth[0])[-size:] for size in (1000, 40_000)]
    plans = set()
    for allowed in filters:
        result = index.search(queries, filter=id_step * allowed)
        plans |= {stats.plan for stats in result.stats}
        found = result.ids[:, : min(10, len(allowed))] // id_step
        assert np.isin(found, allowed).all()
        assert (result.ids[:, len(allowed) :] == -1).all()
        if len(allowed):
            assert (
                recall(found, np.where(np.isin(np.arange(len(rows)), allowed), truth, np.inf))
                >= 0.95
            )
    assert plans == {"graph", "filtered_scan"}


def test_prefetching_changes_no_result_and_radius_only_cuts(kind):
    rows, queries = clustered(3000, 200), clustered(30, 200, seed=1)
    index = nm.build(rows, type=kind, metric="l2")
    expected = index.search(queries, ef=20)
    for offset, lines in [(0, 0), (3, 1), (1000, 1000)]:
        assert_same(
            index.search(queries, ef=20, prefetch_offset=offset, prefetch_lines=lines), expected
        )
    within = index.search(queries[0], ef=20, radius=expected.distances[0, 3]).ids
    assert within.tolist() == [*expected.ids[0, :4], *[-1] * 6]
    assert index.search(queries[0], ef=50, refine=True).stats.rows_scored == 50


@pytest.mark.parametrize("metric", ["l2", "inner_product"])
def test_added_rows_are_found_at_once_and_recall_holds(kind, metric):
    rows, queries = clustered(7000, 24), clustered(200, 24, seed=1)
    rows[5000:] += 6
    queries[100:] += 6
    file = to_bytes(nm.build(rows[:500], type=kind, metric=metric))
    files = []
    for threads in (1, 3):
        index = nm.open(file)
        for end in (900, 1100, 1101, 1150, 4000, *range(4100, 7001, 100)):
            index.add(rows[len(index) : end], threads=threads)
            if metric == "l2":
                assert index.search(rows[end - 1], k=1).ids[0] == end - 1
            if end in (1150, 4500):
                index = nm.open(to_bytes(index))
        files.append(to_bytes(index))
    assert files[0] == files[1]
    assert recall(index.search(queries).ids, true_distances(queries, rows, metric)) >= 0.94


def test_a_failed_add_changes_nothing(kind):
    index = nm.build(gaussian(2000, 8), type=kind, metric="l2")
    before = to_bytes(index)

    def give_up(stage, done, total):
        raise TimeoutError

    with pytest.raises(TimeoutError):
        index.add(gaussian(500, 8, seed=1), progress=give_up)
    assert to_bytes(index) == before


def test_opening_reads_no_more_for_more_rows(kind):
    def bytes_to_open(count):
        reader = RecordingReader(to_bytes(nm.build(gaussian(count, 8), type=kind, metric="l2")))
        nm.open(reader)
        return sum(length for call in reader.calls for _, length in call)

    assert bytes_to_open(30_000) < bytes_to_open(2000) + 500 < 4000


def test_options_are_bounded_resolved_and_kept_to_their_type(kind):
    links, width = (
        ("m", "ef_construction") if kind == "hnsw" else ("max_degree", "search_list_size")
    )
    rows = gaussian(10, 4)
    assert nm.build(rows, type=kind, metric="l2", **{width: 8}).info[links] == 8
    assert nm.build(rows, type=kind, metric="l2", **{links: 500}).info[width] >= 500
    for bad in ({links: 1}, {links: 1025}, {width: 7, links: 8}, {"alpha": 0.9}, {"nlist": 4}):
        with raises("invalid_argument", next(iter(bad))):
            nm.build(rows, type=kind, metric="l2", **bad)
    index = nm.build(rows, type=kind, metric="l2")
    for bad in (
        {"ef": 0},
        {"ef": 100_001},
        {"prefetch_lines": -1},
        {"nprobe": 4},
        {"scale_factor": 2},
    ):
        with raises("invalid_argument", next(iter(bad))):
            index.search(rows[0], **bad)
