import numpy as np
import pytest

import nearmost as nm
from support import (
    METRICS,
    NO_DISTANCE,
    RecordingReader,
    assert_same,
    gaussian,
    raises,
    recall,
    to_bytes,
    true_distances,
    written,
)


def flat(rows, metric="l2", **options):
    return nm.build(rows, type="flat", metric=metric, **options)


@pytest.mark.parametrize(
    ("metric", "both_zero", "one_zero", "example"),
    [
        ("l2", 0, 25, 8),
        ("inner_product", 0, 0, -11),
        ("ip", 0, 0, -11),
        ("cosine", 1, 1, 0.016130),
        ("mips_l2", 0, 2, 1.12),
    ],
)
def test_distances_are_as_defined(metric, both_zero, one_zero, example):
    assert flat([[0, 0]], metric).search([0, 0], 1).distances[0] == both_zero
    assert flat([[0, 0]], metric).search([3, 4], 1).distances[0] == one_zero
    assert flat([[3, 4]], metric).search([0, 0], 1).distances[0] == one_zero
    assert flat([[3, 4]], metric).search([1, 2], 1).distances[0] == pytest.approx(example, abs=1e-6)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dimension", [1, 3, 100])
def test_it_is_exact_from_memory_from_a_file_and_from_a_reader(metric, dimension, tmp_path):
    rows, queries = gaussian(20_000, dimension), gaussian(30, dimension, seed=1)
    index = flat(rows, metric)
    result = index.search(queries, k=20)
    truth = true_distances(queries, rows, metric)
    np.testing.assert_allclose(result.distances, np.sort(truth)[:, :20], rtol=1e-4, atol=1e-6)
    np.testing.assert_allclose(
        result.distances, np.take_along_axis(truth, result.ids, 1), rtol=1e-4, atol=1e-6
    )
    index.save(tmp_path / "flat")
    for source in (tmp_path / "flat", RecordingReader(to_bytes(index))):
        reopened = nm.open(source, memory_budget=1 << 20)
        assert reopened.info == index.info
        assert reopened.verify() == "checksums"
        assert_same(reopened.search(queries, k=20), result)
        assert_same(reopened.search(queries[0], k=20), (result.ids[0], result.distances[0]))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dimension", [5, 48, 333])
@pytest.mark.parametrize("dtype", ["fp32", "fp16"])
def test_queries_that_share_a_plain_scan_get_the_bits_that_each_gets_alone(
    metric, dimension, dtype
):
    rows, queries = gaussian(701, dimension), gaussian(41, dimension, seed=1)
    rows[7] = queries[20] = 0
    index = nm.build(rows, type="flat", metric=metric, dtype=dtype)
    for allowed in (None, np.arange(0, 701, 7), np.arange(0, 701, 17)):
        together = index.search(queries, k=200, filter=allowed)
        for query, *found in zip(queries, *together, strict=True):
            assert_same(index.search(query, k=200, filter=allowed), found)


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_cosine_ignores_length_however_extreme(scale):
    rows = gaussian(100, 5)
    ids, distances = flat(rows * np.float32(scale), "cosine").search(rows * np.float32(scale))
    np.testing.assert_array_equal(ids, flat(rows, "cosine").search(rows).ids)
    assert (distances[:, 0] == 0).all()


def test_ties_go_by_id_and_short_results_are_padded():
    ids, distances = nm.build(np.ones((4, 2)), [9, -1, 9, 3], type="flat", metric="l2").search(
        [1, 1], k=5
    )
    assert ids.tolist() == [-1, 3, 9, 9, -1]
    assert distances.tolist() == [0, 0, 0, 0, NO_DISTANCE]


def test_radius_is_inclusive_and_k_still_applies():
    line = np.arange(100)[:, None]
    assert flat(line).search([0], k=4, radius=4).ids.tolist() == [0, 1, 2, -1]
    assert flat(line).search([0], k=2, radius=4).ids.tolist() == [0, 1]
    assert flat(line).search([0], k=2, radius=0).ids.tolist() == [0, -1]
    assert flat(line, "inner_product").search([1], k=3, radius=-98).ids.tolist() == [99, 98, -1]
    for radius in (-1, np.nan, np.inf):
        with raises("invalid_argument", "radius"):
            flat(line).search([0], radius=radius)


def test_a_large_common_offset_changes_nothing():
    random = np.random.default_rng(0)
    rows, queries = random.integers(101, size=(5000, 16)), random.integers(101, size=(1000, 16))
    queries[0] = rows[7]
    expected = flat(rows).search(queries)
    shifted = flat(rows + 100_000)
    assert_same(shifted.search(queries + 100_000), expected)
    assert_same(shifted.search(queries[0] + 100_000), (expected.ids[0], expected.distances[0]))
    assert expected.distances[0, 0] == 0
    truth = true_distances(queries, rows, "l2")
    before, after = (
        recall(
            nm.build(rows + shift, type="ivf_flat", metric="l2").search(queries + shift).ids, truth
        )
        for shift in (0, 100_000)
    )
    assert abs(before - after) < 0.02


def test_added_and_streamed_rows_give_the_same_file_as_one_build():
    rows = gaussian(9000, 4)
    ids = np.concatenate([np.arange(8000), -np.arange(1000)])
    expected = nm.build(rows, ids, type="flat", metric="l2")
    grown = nm.open(to_bytes(flat(rows[:5000])))
    writer = nm.Writer(
        nm.Trainer(
            {"type": "flat", "dimension": 4, "metric": "l2", "memory_budget": 100_000}
        ).finish()
    )
    writer.add(None, rows[:5000])
    for first in range(5000, 9000, 1000):
        grown.optimize_for_search()
        grown.add(rows[first : first + 1000], ids[first : first + 1000])
        assert grown.search(rows[first], k=1).ids[0] == ids[first]
        writer.add(ids[first : first + 1000], rows[first : first + 1000])
    assert to_bytes(grown) == written(writer) == to_bytes(expected)
    assert len(to_bytes(expected)) == pytest.approx(
        nm.estimate_size(expected.info | {"count": None}, 9000), rel=0.01
    )


@pytest.mark.long
def test_the_last_row_of_a_file_past_four_gibibytes_is_found(tmp_path):
    writer = nm.Writer(
        nm.Trainer({"type": "flat", "dimension": 1024, "metric": "l2", "dtype": "int8"}).finish()
    )
    batch = np.random.default_rng(0).integers(-100, 100, (100_000, 1024)).astype(np.float32)
    for _ in range(43):
        writer.add(None, batch)
    writer.add(None, batch[0] + 1)
    writer.write(tmp_path / "large")
    assert (tmp_path / "large").stat().st_size > 2**32
    assert_same(nm.open(tmp_path / "large").search(batch[0] + 1, k=1), ([4_300_000], [0]))
    (tmp_path / "large").unlink()
