"""What is particular to `ivf_rabitq`. test_ivf.py has what it shares with `ivf`."""

import numpy as np
import pytest

import nearmost as nm
from support import assert_same, clustered, gaussian, raises, recall, to_bytes, true_distances

ROWS, QUERIES = clustered(4000, 100), clustered(50, 100, seed=1)
each_metric = pytest.mark.parametrize("metric", ["l2", "inner_product", "cosine"])


def build(rows=ROWS, metric="l2", **options):
    return nm.build(rows, type="ivf_rabitq", metric=metric, **options)


@each_metric
def test_each_bit_about_halves_the_error_and_estimates_are_unbiased(metric):
    exact = true_distances(QUERIES[:5], ROWS[:1000], metric)
    errors = []
    for bits in range(1, 10):
        index = build(ROWS[:1000], metric, total_bits=bits)
        ids, distances = index.search(QUERIES[:5], 1000, linear=True)
        error = distances - np.take_along_axis(exact, ids, 1)
        assert abs(error.mean()) < 0.25 * error.std()
        errors.append(error.std())
    assert (np.array(errors[1:]) < 0.7 * np.array(errors[:-1])).all()


@each_metric
@pytest.mark.parametrize("bits", [1, 2, 7, 9])
def test_the_sign_pass_discards_most_rows_and_changes_no_distance(metric, bits):
    index = nm.open(to_bytes(build(metric=metric, total_bits=bits, nlist=50)))
    everything = index.search(QUERIES, len(ROWS), linear=True)
    assert everything.stats[0].rows_scored == len(ROWS)
    estimates = np.empty((len(QUERIES), len(ROWS)), np.float32)
    np.put_along_axis(estimates, everything.ids, everything.distances, 1)
    found = index.search(QUERIES, nprobe=50)
    np.testing.assert_array_equal(found.distances, np.take_along_axis(estimates, found.ids, 1))
    assert recall(found.ids, estimates) > 0.97
    assert np.mean([stats.rows_scored for stats in found.stats]) < 0.1 * len(ROWS)


@each_metric
def test_refining_reports_exact_distances_and_with_linear_equals_flat(metric):
    index, flat = build(metric=metric, total_bits=3), nm.build(ROWS, type="flat", metric=metric)
    assert_same(index.search(QUERIES, linear=True, refine=True), flat.search(QUERIES))
    exact = true_distances(QUERIES, ROWS, metric)
    ids, distances = index.search(QUERIES, refine=True)
    np.testing.assert_allclose(distances, np.take_along_axis(exact, ids, 1), rtol=1e-4)
    assert recall(ids, exact) > 0.98
    radius = float(distances[0, 4])
    assert (index.search(QUERIES[0], refine=True, radius=radius).ids >= 0).sum() == 5


def test_seven_bits_keep_the_recall_of_exact_lists():
    found = build().search(QUERIES, nprobe=16)
    assert recall(found.ids, true_distances(QUERIES, ROWS, "l2")) > 0.97


@pytest.mark.parametrize("bits", [1, 9])
def test_no_sum_overflows_at_the_largest_dimension(bits):
    rows = gaussian(200, 4095)
    ids, distances = build(rows, total_bits=bits, nlist=1).search(rows[:20], 1)
    assert list(ids[:, 0]) == list(range(20))
    assert np.abs(distances).max() < 1


@each_metric
def test_zero_vectors_and_rows_at_their_centroid_score_sensibly(metric):
    rows = np.vstack([np.zeros((1, 100), np.float32), ROWS[:2]])
    ids, distances = build(rows, metric, nlist=3).search(rows, 3)
    exact = np.take_along_axis(true_distances(rows, rows, metric), ids, 1)
    np.testing.assert_allclose(distances, exact, atol=0.01 * np.abs(exact).max())


@pytest.mark.parametrize("metric", ["inner_product", "cosine"])
def test_centroids_have_unit_length_unless_the_metric_is_l2(metric):
    np.testing.assert_allclose(np.linalg.norm(build(metric=metric).centroids, axis=1), 1, rtol=1e-5)


def test_groups_come_from_the_probed_lists_alone():
    index, labels = build(nlist=20), np.arange(len(ROWS)) % 7
    ids, _ = index.search(QUERIES[0], len(ROWS), nprobe=2)
    ids = ids[ids >= 0]
    expected = [
        (label, list(ids[labels[ids] == label][:50])) for label in dict.fromkeys(labels[ids])
    ]
    groups = index.search_groups(QUERIES[0], labels, 10, 50, nprobe=2)
    assert [(group.label, list(group.ids)) for group in groups] == expected
    with raises("not_supported", "set linear"):
        index.search_groups(QUERIES[0], labels, refine=True)


def test_it_reports_what_it_used():
    info = nm.open(to_bytes(build(sample_count=500, nlist=9))).info
    assert info.items() >= {"nlist": 9, "total_bits": 7, "sample_count": 500}.items()


@pytest.mark.parametrize(
    ("dimension", "options", "message"),
    [
        (63, {}, "from 64 to 4095"),
        (4096, {}, "from 64 to 4095"),
        (64, {"metric": "mips_l2"}, "mips_l2"),
        (64, {"total_bits": 10}, "total_bits"),
        (64, {"quantize": "int8"}, "quantize"),
        (64, {"dtype": "fp16"}, "dtype"),
    ],
)
def test_unsupported_combinations_are_named(dimension, options, message):
    with raises("invalid_argument", message):
        build(gaussian(10, dimension), **options)


def test_values_whose_estimates_would_overflow_are_refused():
    index, huge = build(ROWS[:100]), ROWS[:3].copy()
    huge[2, 5] = 1e20
    for call in (build, index.add, index.search):
        with raises("invalid_argument", "row 2"):
            call(huge)
