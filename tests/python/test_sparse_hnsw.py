"""Sparse hnsw."""

import numpy as np
import pytest
from scipy import sparse

import nearmost as nm
from sparse_support import as_dicts, sparse_distances, true_results, words
from support import assert_same, raises, recall, to_bytes

ROWS, QUERIES = words(5000), words(100, seed=1)
DISTANCES = sparse_distances(QUERIES, ROWS)


@pytest.fixture(scope="module")
def index():
    return nm.build(ROWS, type="hnsw")


def assert_distances_are_true(found):
    expected = np.take_along_axis(DISTANCES, found.ids, axis=1).astype(np.float32)
    np.testing.assert_array_equal(found.distances, expected)


def test_a_thousand_rows_are_scanned_and_more_are_walked():
    index = nm.build(ROWS[:1000], type="hnsw")
    found = index.search(QUERIES, ef=10)
    assert_same(found, true_results(QUERIES, ROWS[:1000], 10))
    assert found.stats[0].plan == "scan"
    index.add(ROWS[[1000]])
    assert index.search(QUERIES, ef=10).stats[0].plan == "graph"


def test_the_default_width_finds_most_neighbours_at_their_true_distances(index):
    found = index.search(QUERIES)
    assert recall(found.ids, DISTANCES) > 0.9
    assert_distances_are_true(found)


def test_a_wider_walk_finds_more():
    # Every coordinate is common and the values are alike, so shortlists cannot do the walk's work.
    rng = np.random.default_rng(0)
    dense = (rng.random((5050, 100)) < 0.15) * rng.uniform(1, 1.1, (5050, 100))
    rows, queries = (sparse.csr_array(part, dtype=np.float32) for part in np.split(dense, [5000]))
    index, distances = nm.build(rows, type="hnsw"), sparse_distances(queries, rows)
    narrow, wide = (index.search(queries, ef=ef) for ef in (10, 400))
    assert wide.stats[0].plan == "graph"
    assert recall(narrow.ids, distances) < recall(wide.ids, distances) > 0.9
    assert recall(index.search(queries).ids, distances) > 0.9
    assert_same(index.search(queries, ef=10, prefetch_offset=2, prefetch_lines=1), narrow)
    assert_same(index.search(queries, linear=True), true_results(queries, rows, 10))


@pytest.mark.parametrize("sign", [1, -1])
def test_rows_with_a_rare_coordinate_are_found_by_a_narrow_walk(sign):
    rows = as_dicts(ROWS[:2500])
    for number in range(0, 2500, 25):
        rows[number][10**6 + number % 500] = sign * (1 + number / 4096)
    index = nm.build(rows[:2000], type="hnsw")
    index.add(rows[2000:])
    index = nm.open(to_bytes(index))
    for first in range(0, 500, 25):
        found = index.search({10**6 + first: sign}, 5, ef=5)
        assert found.stats.plan == "graph"
        assert found.ids.tolist() == [first + 500 * i for i in (4, 3, 2, 1, 0)]


def test_no_row_is_returned_twice(index):
    assert all(len(set(ids)) == 50 for ids in index.search(QUERIES, 50, ef=50).ids.tolist())


def test_negative_values_are_walked():
    rows, queries = words(3000, signed=True), words(50, seed=1, signed=True)
    found = nm.build(rows, type="hnsw").search(queries, ef=400)
    assert recall(found.ids, sparse_distances(queries, rows)) > 0.9


@pytest.mark.parametrize("step", [2, 30, 500])
def test_a_filter_leaves_results_full(index, step):
    found = index.search(QUERIES, filter=np.arange(0, 5000, step))
    assert (found.ids % step == 0).all()
    assert recall(found.ids // step, DISTANCES[:, ::step]) > 0.9


def test_a_radius_cuts_the_result(index):
    ids, distances = index.search(QUERIES[[0]])
    within = index.search(QUERIES[[0]], radius=float(distances[0, 3]))
    assert within.ids[0].tolist() == [*ids[0, :4], *[-1] * 6]


def test_groups_are_found_on_the_graph_despite_a_crowded_one(index):
    labels = np.arange(5000) % 50 + 1
    labels[np.argsort(DISTANCES[0])[:200]] = 0
    groups = index.search_groups(QUERIES[[0]], labels, 4, 3, ef=20)
    assert len({group.label for group in groups}) == 4
    assert groups[0].label == 0
    assert all((labels[group.ids] == group.label).all() for group in groups)
    with raises("not_supported", "set linear"):
        index.search_groups(QUERIES[[0]], labels, refine=True)


def test_refinement_reports_the_originals_distances():
    index = nm.build(ROWS, type="hnsw", quantize="fp16")
    found = index.search(QUERIES, ef=400, refine=True)
    assert found.stats[0].plan == "graph"
    assert recall(found.ids, DISTANCES) > 0.9
    assert_distances_are_true(found)


def test_added_rows_are_found_at_once_and_after_a_save():
    index = nm.open(to_bytes(nm.build(ROWS[:2000], type="hnsw")))
    # Too few to link, enough to link, and enough for a new graph.
    for end in (2010, 3000, 5000):
        index.add(ROWS[len(index) : end])
        found = index.search(QUERIES, ef=400)
        assert recall(found.ids, DISTANCES[:, :end]) > 0.9
        assert_same(nm.open(to_bytes(index)).search(QUERIES, ef=400), found)
    index.add({4_000_000_000: 1.0}, [-7])
    assert index.search({4_000_000_000: 1.0}, 1).ids.tolist() == [-7]


def test_copies_and_empty_rows_trap_no_walk():
    rows = sparse.vstack([ROWS[:1500], ROWS[[0] * 500], sparse.csr_array((500, ROWS.shape[1]))])
    index = nm.build(rows, type="hnsw")
    assert recall(index.search(QUERIES, ef=400).ids, sparse_distances(QUERIES, rows)) > 0.9
    assert sorted(index.search(QUERIES[[0]], 2500).ids[0]) == list(range(2500))


def test_the_greatest_values_can_be_built_on():
    rows = ROWS[:1500].sign() * np.float32(3e38)
    found = nm.build(rows, type="hnsw").search({0: 1.0}, 1)
    assert found.distances[0] == np.float32(-3e38)


def test_builds_are_the_same_at_any_thread_count():
    options = {"type": "hnsw", "m": 6, "ef_construction": 30}
    one, four = (nm.build(ROWS[:3000], threads=threads, **options) for threads in (1, 4))
    assert to_bytes(one) == to_bytes(four)
    assert (one.info["m"], one.info["ef_construction"]) == (6, 30)
