"""What `ivf` does, and what `ivf_rabitq` shares with it."""

import numpy as np
import pytest

import nearmost as nm
from support import (
    METRICS,
    NO_DISTANCE,
    ROOT,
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

ROWS, QUERIES = clustered(3000, 64), clustered(40, 64, seed=1)
both_types = pytest.mark.parametrize("kind", ["ivf", "ivf_rabitq"])
STORAGES = [
    {},
    {"quantize": "fp16"},
    {"quantize": "int8"},
    {"quantize": "int8", "rotate": True},
    {"quantize": "int4"},
    {"dtype": "fp16"},
    {"dtype": "int8"},
]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("storage", STORAGES, ids=str)
def test_probing_every_list_equals_flat(metric, storage):
    rows, queries = np.round(ROWS * 5), QUERIES * 5
    flat = nm.build(rows, type="flat", metric=metric, **storage)
    ivf = nm.open(to_bytes(nm.build(rows, type="ivf", metric=metric, nlist=20, **storage)))
    for options in ({}, {"refine": True, "scale_factor": 2.5}, {"linear": True, "refine": True}):
        scan = flat.search(queries, **{"scale_factor": 10, **options})
        assert_same(ivf.search(queries, nprobe=20, **options), scan)
    assert np.mean(ivf.search(queries, nprobe=6).ids == flat.search(queries, linear=True).ids) > 0.9


@pytest.mark.parametrize("quantize", ["fp32", "int8"])
def test_an_index_grown_from_nothing_equals_flat_at_every_size(quantize):
    flat, ivf = (
        nm.build(ROWS[:0], type=kind, metric="l2", quantize=quantize) for kind in ("flat", "ivf")
    )
    for batch in np.split(ROWS, [1, 7, 300, 310, 1500]):
        flat.add(batch)
        ivf.add(batch)
        assert_same(ivf.search(QUERIES, nprobe=1000), flat.search(QUERIES, linear=True))


def test_a_small_quantised_index_still_equals_flat_after_doubling():
    options = {"metric": "l2", "quantize": "int4"}
    flat, ivf = (
        nm.build(ROWS[:300], type="flat", **options),
        nm.build(ROWS[:300], None, "ivf", **options),
    )
    for index in (flat, ivf):
        index.search(QUERIES)
        index.add(ROWS[300:700])
    assert_same(ivf.search(QUERIES, nprobe=1000), flat.search(QUERIES, linear=True))


@both_types
def test_rows_lie_in_the_list_of_their_nearest_centroid_and_added_ones_join_them(kind):
    index = nm.open(to_bytes(nm.build(ROWS[:2000], type=kind, metric="l2", nlist=16)))
    centroids = index.centroids
    index.search(QUERIES, nprobe=16)
    index.add(ROWS[2000:2500])
    index.search(QUERIES, nprobe=16)
    index.add(ROWS[2500:])
    nearest = true_distances(ROWS, centroids, "l2").argmin(1)
    at_once = nm.Writer(
        nm.Training({"type": kind, "metric": "l2", "dimension": 64}, centroids=centroids)
    )
    at_once.add(None, ROWS)
    expected = nm.open(written(at_once)).search(QUERIES, nprobe=4)
    for copy in (index, nm.open(to_bytes(index))):
        np.testing.assert_array_equal(copy.centroids, centroids)
        assert_same(copy.search(QUERIES, nprobe=4), expected)
        for number in range(16):
            ids, vectors = copy.read_list(number)
            np.testing.assert_array_equal(ids, np.flatnonzero(nearest == number))
            np.testing.assert_array_equal(vectors, ROWS[ids])
    with raises("invalid_argument", "no list 16"):
        index.read_list(16)


@both_types
def test_the_file_and_the_answers_do_not_depend_on_threads_batching_or_budget(kind):
    rows, queries = gaussian(20_000, 64), gaussian(60, 64, seed=1)
    one, two = (
        to_bytes(nm.build(rows, type=kind, metric="l2", nlist=30, **options))
        for options in ({"threads": 1}, {"threads": 3, "memory_budget": 100_000})
    )
    assert one == two
    expected = nm.open(one).search(queries, 50, nprobe=30, threads=1)
    starved = nm.open(RecordingReader(one), memory_budget=0)
    assert_same(starved.search(queries, 50, nprobe=30, threads=3), expected)
    index = nm.open(one)
    for i, query in enumerate(queries):
        found = index.search(query, 50, nprobe=30, threads=3)
        assert_same(found, (expected.ids[i], expected.distances[i]))


def test_use_soar_is_saved_and_changes_nothing():
    plain, soar = (nm.build(ROWS, type="ivf", metric="l2", use_soar=on) for on in (False, True))
    assert nm.open(to_bytes(soar)).info["use_soar"] is True
    assert plain.info["use_soar"] is False
    assert_same(soar.search(QUERIES, nprobe=2), plain.search(QUERIES, nprobe=2))


@pytest.mark.parametrize(
    ("options", "code_bytes"),
    [({"type": "ivf", "quantize": "int4"}, 136), ({"type": "ivf_rabitq"}, 240)],
)
def test_a_search_reads_codes_and_then_only_the_rows_it_refines(options, code_bytes):
    rows = clustered(10_000, 256)
    reader = RecordingReader(to_bytes(nm.build(rows, metric="l2", nlist=8, **options)))
    index = nm.open(reader)

    def bytes_read_by(**search):
        reader.calls.clear()
        index.search(rows[0], 2, nprobe=8, **search)
        return sum(length for call in reader.calls for _, length in call)

    assert bytes_read_by() < 1.3 * len(rows) * (code_bytes + 8)
    assert 0 < bytes_read_by(refine=True, scale_factor=2) < 10 * 17_000


@pytest.mark.parametrize("kind", ["ivf", "vamana"])
def test_narrow_filters_are_exact_on_repeated_ids_and_added_rows(kind):
    ids = np.random.default_rng(0).permutation(len(ROWS)) // 2 * 5 - 100
    index = nm.build(ROWS[:2900], ids[:2900], type=kind, metric="l2")
    index.add(ROWS[2900:], ids[2900:])
    flat = nm.build(ROWS, ids, type="flat", metric="l2")
    # After this many, filters are looked up among sorted ids.
    for first in range(2960, 3000):
        allowed = nm.Filter([*ids[first::-400], 1])
        found = index.search(QUERIES, filter=allowed)
        assert found.stats[0].plan == "filtered_scan"
        assert_same(found, flat.search(QUERIES, filter=allowed))


@both_types
@pytest.mark.parametrize("matches", [0, 3, 50, 1500])
def test_a_filtered_search_is_full_and_right(kind, matches):
    allowed = np.random.default_rng(matches).choice(len(ROWS), matches, replace=False)
    found = nm.build(ROWS, type=kind, metric="l2").search(QUERIES, filter=allowed)
    real = found.distances != NO_DISTANCE
    assert (real.sum(1) == min(matches, 10)).all()
    assert np.isin(found.ids[real], allowed).all()
    assert found.stats[0].plan == ("filtered_scan" if matches in (3, 50) else "lists")
    if matches >= 10:
        distances = true_distances(QUERIES, ROWS, "l2")
        distances[:, np.setdiff1d(np.arange(len(ROWS)), allowed)] = np.inf
        assert recall(found.ids, distances) > 0.9


def test_groups_need_linear_and_follow_the_order_of_adding():
    labels = np.arange(len(ROWS)) % 17
    ids = np.arange(len(ROWS))[::-1] * 3
    index = nm.build(ROWS[:2000], ids[:2000], "ivf", "l2")
    index.add(ROWS[2000:], ids[2000:])
    with raises("not_supported", "set linear"):
        index.search_groups(QUERIES[0], labels)
    expected = nm.build(ROWS, ids, "flat", "l2").search_groups(QUERIES[0], labels, 5, 3)
    for copy in (index, nm.open(to_bytes(index))):
        groups = copy.search_groups(QUERIES[0], labels, 5, 3, linear=True)
        assert [(g.label, list(g.ids)) for g in groups] == [
            (g.label, list(g.ids)) for g in expected
        ]


@both_types
@pytest.mark.parametrize("count", [0, 1, 7, 255, 1000])
def test_too_little_data_scales_the_lists_down(kind, count):
    rows = ROWS[:count] if count < 1000 else ROWS[np.arange(count) % 3]
    index = nm.open(to_bytes(nm.build(rows, type=kind, metric="l2", nlist=1024)))
    assert index.info["nlist"] == (3 if count == 1000 else max(count, 1))
    ids, distances = index.search(QUERIES[0], count + 5)
    assert sorted(ids[distances != NO_DISTANCE]) == list(range(count))


@both_types
@pytest.mark.parametrize("k", [10, 1000])
def test_inner_product_recall_rises_with_effort_on_unequal_lengths(kind, k):
    rows = gaussian(20_000, 64) / 8
    rows *= np.exp(np.random.default_rng(2).uniform(np.log(0.1), np.log(100), (len(rows), 1)))
    queries = gaussian(20, 64, seed=1)
    index, exact = (
        nm.build(rows, type=kind, metric="ip"),
        true_distances(queries, rows, "inner_product"),
    )
    found = [index.search(queries, k, nprobe=nprobe) for nprobe in (16, 64, 1000)]
    recalls = [recall(ids, exact) for ids, _ in found]
    assert recalls == sorted(recalls)
    assert recalls[-1] > 0.95
    ids, distances = found[-1]
    np.testing.assert_allclose(distances, np.take_along_axis(exact, ids, 1), rtol=0.01, atol=6)


def test_outliers_and_offsets_do_not_ruin_byte_codes():
    def recall_on(rows, queries):
        index = nm.build(rows, type="ivf", metric="l2", quantize="int8", nlist=16)
        return recall(index.search(queries, nprobe=16).ids, true_distances(queries, rows, "l2"))

    rows, queries = gaussian(20_000, 128), gaussian(50, 128, seed=1)
    offset = np.where(np.arange(128) < 2, 300, 0).astype(np.float32)
    stretched = rows.copy()
    stretched[::4000] *= 1000
    clean = recall_on(rows, queries)
    assert recall_on(rows + offset, queries + offset) > clean - 0.03
    assert recall_on(stretched, queries) > clean - 0.03


@both_types
def test_a_large_common_offset_leaves_recall_alone(kind):
    rows, queries = np.round(ROWS * 8), np.round(QUERIES * 8)
    exact = true_distances(queries, rows, "l2")
    near, far = (
        recall(nm.build(rows + shift, type=kind, metric="l2").search(queries + shift).ids, exact)
        for shift in (0, 100_000)
    )
    assert far > near - 0.02


@both_types
def test_the_size_estimate_is_close(kind):
    estimate = nm.estimate_size({"type": kind, "metric": "l2", "dimension": 64}, len(ROWS))
    assert estimate == pytest.approx(len(to_bytes(nm.build(ROWS, None, kind, "l2"))), rel=0.01)


GOLDEN = {"ivf": {"quantize": "int4"}, "ivf_rabitq": {"total_bits": 5}}


def golden_rows():
    return (np.arange(12 * 64).reshape(12, 64) ** 2 % 61).astype(np.float32)


@both_types
def test_a_file_from_the_first_release_still_opens(kind):
    index = nm.open(ROOT / "tests" / "golden" / f"{kind}.index")
    assert index.verify() == "checksums"
    assert index.info.items() >= {"type": kind, "nlist": 2, **GOLDEN[kind]}.items()
    exact = true_distances(golden_rows(), golden_rows(), "l2")
    ids, distances = index.search(golden_rows(), 12)
    assert list(ids[:, 0]) == list(range(12))
    np.testing.assert_allclose(distances, np.take_along_axis(exact, ids, 1), rtol=0.1, atol=500)


@both_types
def test_a_damaged_file_is_reported_or_answers_as_before(kind):
    data = (ROOT / "tests" / "golden" / f"{kind}.index").read_bytes()
    expected = nm.open(data).search(golden_rows()[0], refine=True)
    for place in range(0, len(data), 3):
        flipped = data[:place] + bytes([data[place] ^ 4]) + data[place + 1 :]
        for copy in (flipped, data[:place]):
            with pytest.raises(nm.Error):
                index = nm.open(copy)
                assert_same(index.search(golden_rows()[0], refine=True), expected)
                index.verify()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"nlist": 0}, "nlist"),
        ({"n_iterations": 0}, "n_iterations"),
        ({"total_bits": 4}, "use_soar"),
    ],
)
def test_bad_options_are_named(options, message):
    with raises("invalid_argument", message):
        nm.build(ROWS, type="ivf", metric="l2", **options)
