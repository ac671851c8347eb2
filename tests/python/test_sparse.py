"""What both sparse types do, and the exactness of flat."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

import nearmost as nm
from sparse_support import as_dicts, halved, true_results, words
from support import NO_DISTANCE, ROOT, RecordingReader, assert_same, gaussian, raises, to_bytes

ROWS, QUERIES = words(3000), words(30, seed=1)
both_types = pytest.mark.parametrize("type", ["flat", "hnsw"])


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize(("count", "k"), [(100, 10), (129, 129), (3000, 700), (40_000, 10)])
def test_flat_is_exact(count, k, signed):
    rows, queries = words(count, signed=signed), words(30, seed=1, signed=signed)
    index = nm.build(rows, type="flat")
    assert_same(index.search(queries, k), true_results(queries, rows, k))
    assert_same(index.search(queries, k, linear=True), true_results(queries, rows, k))


def test_flat_reads_few_of_many_rows():
    index = nm.build(words(20_000), type="flat")
    assert max(stats.rows_scored for stats in index.search(QUERIES).stats) < 1000
    assert index.search(QUERIES[[0]], linear=True).stats[0].rows_scored == 20_000


@pytest.mark.parametrize("scale", [1e-40, 1e-22, 1e17])
def test_flat_is_exact_at_any_scale(scale):
    rows = ROWS * np.float32(scale)
    queries = QUERIES * np.float32(max(scale, 1e-22))
    assert_same(nm.build(rows, type="flat").search(queries), true_results(queries, rows, 10))


def test_flat_is_exact_for_values_of_very_different_sizes():
    rows = ROWS.copy()
    rows.data *= 10 ** np.random.default_rng(0).uniform(-12, 12, rows.nnz).astype(np.float32)
    index = nm.build(rows, type="flat")
    assert_same(index.search(QUERIES, 50), index.search(QUERIES, 50, linear=True))


def test_the_longest_vectors_are_searched_exactly():
    longest = dict.fromkeys(range(16_384), 1.0)
    index = nm.build([*as_dicts(ROWS[:500]), longest], type="flat")
    assert_same(index.search(longest), index.search(longest, linear=True))
    assert index.search(longest, 1).distances.tolist() == [-16_384]


@pytest.mark.parametrize("ids", [None, np.arange(3000)[::-1] - 1000])
def test_ties_go_by_id_and_zero_comes_before_a_negative_product(ids):
    rows = ROWS.sign()
    index = nm.build(rows, ids, type="flat")
    for query in [{}, {0: 1.0}, {0: -1.0}, {2999: 1.0}, {2**32 - 1: 1.0}, {0: -1.0, 900: 1.0}]:
        for k in (10, 3000):
            assert_same(index.search(query, k), index.search(query, k, linear=True))
    found, distances = index.search({}, 3)
    assert found.tolist() == ([0, 1, 2] if ids is None else [-1000, -999, -998])
    assert distances.tobytes() == bytes(12)


@both_types
def test_coordinates_span_32_bits_and_short_results_are_padded(type):
    index = nm.build([{2**32 - 1: 2.0, 0: 1.0}, {}, {7: -3.0}], [10, 20, 30], type=type)
    ids, distances = index.search({7: 1.0, 2**32 - 1: 4.0}, 4)
    assert ids.tolist() == [10, 20, 30, -1]
    assert distances.tolist() == [-8, 0, 3, NO_DISTANCE]
    assert len(to_bytes(index)) < 1500
    assert index.info.items() >= {"sparse": True, "metric": "inner_product", "count": 3}.items()
    assert repr(index) == f"<nearmost.Index {type}: 3 sparse rows, inner_product>"


@pytest.mark.parametrize(
    "convert",
    [
        as_dicts,
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_array,
        sparse.lil_array,
        lambda rows: rows.astype(np.float64),
    ],
)
def test_every_form_of_input_gives_the_same_index(convert):
    index = nm.build(convert(ROWS[:300]), type="flat", metric="ip")
    assert to_bytes(index) == to_bytes(nm.build(ROWS[:300], type="flat"))
    assert_same(index.search(convert(QUERIES)), index.search(QUERIES))


def test_one_vector_gives_results_of_one_axis():
    index = nm.build(ROWS, type="flat")
    ids, distances = index.search(QUERIES)
    assert_same(index.search(as_dicts(QUERIES)[3]), (ids[3], distances[3]))
    assert_same(index.search(QUERIES[3]), (ids[3], distances[3]))
    assert index.search([]).ids.shape == (0, 10)


@pytest.mark.parametrize("step", [1, 2, 40, 1000])
@pytest.mark.parametrize("first_id", [0, 5])
def test_flat_filters_exactly(step, first_id):
    index = nm.build(ROWS, np.arange(3000) + first_id, type="flat")
    allowed = np.arange(0, 3000, step)
    ids, distances = true_results(QUERIES, ROWS[allowed], 3)
    for linear in (False, True):
        found = index.search(QUERIES, 3, filter=[*(allowed + first_id), 10**6], linear=linear)
        assert_same(found, (allowed[ids] + first_id, distances))


@pytest.mark.parametrize("radius", [-30, -10, 0, 2])
def test_flat_keeps_distances_within_the_radius(radius):
    rows = words(3000, signed=True)
    ids, distances = true_results(QUERIES, rows, 2900)
    within = distances <= radius
    found = nm.build(rows, type="flat").search(QUERIES, 2900, radius=radius)
    assert_same(found, (np.where(within, ids, -1), np.where(within, distances, NO_DISTANCE)))


def test_fp16_originals_are_scored_as_if_widened():
    rows = ROWS.copy()
    rows.data[::3] *= -1e-6
    index = nm.build(rows, type="flat", dtype="fp16")
    assert_same(index.search(QUERIES, 3000), true_results(QUERIES, halved(rows), 3000))
    assert len(to_bytes(index)) < len(to_bytes(nm.build(rows, type="flat"))) - 1.9 * rows.nnz


@both_types
def test_refinement_undoes_fp16_rounding(type):
    index = nm.open(to_bytes(nm.build(ROWS[:1000], type=type, quantize="fp16")))
    rounded = true_results(halved(QUERIES), halved(ROWS[:1000]), 10)
    exact = true_results(QUERIES, ROWS[:1000], 10)
    assert not np.array_equal(rounded[1], exact[1])
    for how in ({"ef": 100} if type == "hnsw" else {}, {"linear": True}):
        assert_same(index.search(QUERIES, **how), rounded)
        assert_same(index.search(QUERIES, **how, refine=True), exact)
    assert_same(index.search(QUERIES, recall=0.99), exact)


def test_scale_factor_sets_how_many_are_refined_and_the_radius_applies_after():
    index = nm.build([{0: 1.0001}, {0: 1.0002}, {0: 1.0003}], type="flat", quantize="fp16")
    assert index.search({0: 1}, 1, refine=True, scale_factor=2).ids.tolist() == [1]
    assert index.search({0: 1}, 3, refine=True, radius=-1.00015).ids.tolist() == [2, 1, -1]


def test_flat_groups_every_row():
    labels = np.arange(3000) % 7
    groups = nm.build(ROWS, type="flat").search_groups(QUERIES[[0]], labels, 5, 4)
    order = true_results(QUERIES[[0]], ROWS, 3000)[0][0]
    assert [group.label for group in groups] == list(dict.fromkeys(labels[order]))[:5]
    for group in groups:
        assert group.ids.tolist() == order[labels[order] == group.label][:4].tolist()


@pytest.mark.parametrize("options", [{}, {"quantize": "fp16"}, {"dtype": "fp16"}])
def test_adding_in_steps_equals_building_at_once(options):
    index = nm.build(ROWS[:0], type="flat", **options)
    assert index.search({1: 1.0}, 2).ids.tolist() == [-1, -1]
    for end in [1, 200, 1500, 1510, 1700, 1701, 1900, 3000]:
        index = nm.open(to_bytes(index)) if end in (1, 1510) else index
        index.add(ROWS[len(index) : end])
        assert_same(index.search(QUERIES), index.search(QUERIES, linear=True))
    assert to_bytes(index) == to_bytes(nm.build(ROWS, type="flat", **options))


@pytest.mark.parametrize("budget", [0, 100_000])
def test_the_memory_budget_changes_no_result(budget):
    index = nm.open(to_bytes(nm.build(ROWS, type="flat")), memory_budget=budget)
    found = index.search(QUERIES)
    assert_same(found, true_results(QUERIES, ROWS, 10))
    assert found.stats[0].rows_scored > 1500


def test_threads_may_share_the_first_search():
    index = nm.build(ROWS, type="flat")
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(index.search, [QUERIES] * 4):
            assert_same(found, true_results(QUERIES, ROWS, 10))


@both_types
def test_a_saved_index_answers_alike_from_any_source(type, tmp_path):
    index = nm.build(ROWS, np.arange(3000) * 3, type=type)
    index.save(tmp_path / "index")
    data = to_bytes(index)
    for source in (tmp_path / "index", memoryview(b"x" + data)[1:], RecordingReader(data)):
        opened = nm.open(source)
        assert opened.info == index.info
        assert_same(opened.search(QUERIES[:2]), index.search(QUERIES[:2]))
        assert_same(opened.search(QUERIES), index.search(QUERIES))
        assert opened.verify() == "checksums"
        assert to_bytes(opened) == data


@both_types
def test_a_damaged_file_never_gives_a_wrong_answer(type):
    index = nm.build(ROWS[:1200], type=type)
    data, expected = to_bytes(index), index.search(QUERIES[:2])
    noticed = 0
    for place in range(0, len(data), len(data) // 100):
        damaged = bytearray(data)
        damaged[place] ^= 0x40
        with raises("data_loss"):
            nm.open(damaged).verify()
        try:
            assert_same(nm.open(damaged).search(QUERIES[:2]), expected)
        except nm.errors.BY_CODE["data_loss"]:
            noticed += 1
    assert noticed > 50


GOLDEN_ROWS = [{row % 7: 1 + row / 1024, 100 + row % 50: -0.5} for row in range(1001)]


@pytest.mark.parametrize(("type", "count"), [("flat", 20), ("hnsw", 1001)])
def test_files_of_the_first_release_still_open(type, count):
    index = nm.open(ROOT / "tests" / "golden" / f"sparse_{type}_v1.index")
    assert index.verify() == "checksums"
    assert (index.info["type"], len(index)) == (type, count)
    expected = nm.build(GOLDEN_ROWS[:count], type="flat").search({3: 1.0}, 3)
    assert_same(index.search({3: 1.0}, 3, **({"ef": 500} if type == "hnsw" else {})), expected)


REPEATED = sparse.csr_array(([1.0, 2, 3, 4], [1, 5, 2, 5], [0, 1, 4]), shape=(2, 9))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (REPEATED, "row 1 has the coordinate 5 twice"),
        ([{}, {4: np.nan}], "row 1 has the value nan at coordinate 4, and values must be finite"),
        ([{}, {4: 1e39}], "row 1 has the value inf"),
        ([{}, {4: -65520}], "row 1 has the value -65520 at coordinate 4, .* below 65520"),
        ([{}, {-1: 1}], "row 1 of .* coordinate -1"),
        ([{}, {2**32: 1}], "row 1 of .* coordinate 4294967296"),
        ([{}, {"cat": 1}], "row 1 of .* coordinate 'cat'"),
        ([{}, {1: "cat"}], "row 1 of .* value 'cat'"),
        ([{}, [1.0]], "row 1 of .* must be a dict"),
        ([{}, dict.fromkeys(range(16_385), 1)], "row 1 has 16385 entries"),
        (sparse.csr_array(([1.0], [2**32], [0, 0, 1]), (2, 2**33)), "row 1 of .* 4294967296"),
        (sparse.csr_array([[1j]]), "real numbers"),
    ],
)
def test_a_bad_row_is_named_and_changes_nothing(rows, message):
    index = nm.build([{1: 65519.0}], type="flat", quantize="fp16")
    for call in (index.add, index.search, lambda rows: nm.build(rows, type="hnsw", dtype="fp16")):
        with raises("invalid_argument", message):
            call(rows)
    assert len(index) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"type": "vamana"}, "must be flat or hnsw, not 'vamana'"),
        ({"type": "flat", "metric": "cosine"}, "is inner_product, not cosine"),
        ({"type": "flat", "quantize": "int8"}, "quantize must be one of fp32, fp16"),
        ({"type": "flat", "quantize": "fp16", "dtype": "fp16"}, "needs dtype=fp32"),
        ({"type": "flat", "m": 8}, "'m' is not an option of sparse flat"),
        ({"type": "hnsw", "dimension": 8}, "'dimension' is not an option of sparse hnsw"),
        ({"type": "flat", "ids": [1, 2]}, "2 ids for 1 rows"),
    ],
)
def test_bad_options_are_rejected(options, message):
    with raises("invalid_argument", message):
        nm.build([{1: 1.0}], **options)


def test_dense_and_sparse_vectors_do_not_mix():
    dense = nm.build(gaussian(5, 4), type="flat", metric="l2")
    index = nm.build([{1: 1.0}], type="flat")
    for call in (dense.add, dense.search):
        with raises("invalid_argument", "holds dense vectors"):
            call({1: 1.0})
    for call in (index.add, index.search):
        with raises("invalid_argument", "must be sparse"):
            call(gaussian(1, 4))


@both_types
@pytest.mark.parametrize("sign", [1, -1])
def test_a_product_that_overflows_fails_the_query(type, sign):
    index = nm.build([*as_dicts(ROWS[:500]), {0: sign * 1e30}], type=type)
    with raises("invalid_argument", "overflows"):
        index.search({0: 1e30})
    assert index.search({0: sign}, 1).ids.tolist() == [500]
