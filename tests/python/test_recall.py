"""Recall targets, calibration, and the automatic choice of type."""

import numpy as np
import pytest
import scipy.sparse

import nearmost as nm
from support import assert_same, gaussian, raises, recall, to_bytes, true_distances, written


def curved(rows, seed=0):
    """64 dimensions that vary in about 14 directions, as embeddings do."""
    return np.tanh(gaussian(rows, 14, seed) @ gaussian(14, 64, seed=99) / 3)


ROWS, QUERIES = curved(20_000), curved(600, seed=1)
TRUTH = true_distances(QUERIES, ROWS, "l2")
TYPES = {
    "hnsw": {"type": "hnsw"},
    "vamana int4": {"type": "vamana", "quantize": "int4"},
    "flat int4": {"type": "flat", "quantize": "int4"},
    "diskann": {"type": "diskann"},
    "ivf": {"type": "ivf"},
    "ivf int8": {"type": "ivf", "quantize": "int8"},
    "rabitq 1 bit": {"type": "ivf_rabitq", "total_bits": 1},
}


def least_recall(target, k, queries=600):
    """The promise, less two standard errors of the measurement itself."""
    return target - 0.01 - 2 * np.sqrt(target * (1 - target) / (queries * min(k, 4)))


def mean_rows_scanned(result):
    return np.mean([stats.rows_scanned for stats in result.stats])


@pytest.fixture(scope="module", params=TYPES)
def index(request):
    return nm.open(to_bytes(nm.build(ROWS, metric="l2", **TYPES[request.param])))


@pytest.mark.parametrize("k", [1, 10, 40, 100, 500])
def test_a_target_is_met(index, k):
    for target in (0.8, 0.95, 0.99):
        found = index.search(QUERIES, k, recall=target)
        assert recall(found.ids, TRUTH) >= least_recall(target, k)


COPIED = {
    "each row twice": np.tile(ROWS[:5000], (2, 1)),
    "each row 20 times": np.tile(ROWS[:1000], (20, 1)),
    "a near copy of each row": np.tile(ROWS[:5000], (2, 1)) + 1e-4 * gaussian(10_000, 64),
    "20 near copies of each row": np.tile(ROWS[:1000], (20, 1)) + 1e-2 * gaussian(20_000, 64),
    "one row very often": np.vstack([ROWS[:5000], np.tile(3 * ROWS[0], (7000, 1))]),
    "few rows very often": np.tile(ROWS[:10], (700, 1)),
}


@pytest.mark.parametrize("kind", ["hnsw", "diskann", "ivf", "rabitq 1 bit"])
@pytest.mark.parametrize("copied", COPIED)
def test_copies_do_not_flatter_the_measured_recall(kind, copied):
    rows = COPIED[copied]
    index, truth = nm.build(rows, metric="l2", **TYPES[kind]), true_distances(QUERIES, rows, "l2")
    for k in (1, 10, 20):
        assert recall(index.search(QUERIES, k).ids, truth) >= least_recall(0.95, k)


def test_a_lower_target_does_less_work(index):
    low, high = (index.search(QUERIES, recall=target) for target in (0.7, 0.99))
    assert recall(low.ids, TRUTH) < recall(high.ids, TRUTH)
    assert low.stats[0].calibration == index.info["calibration"] == "rows"


def test_the_default_is_a_target_of_95_percent(index):
    assert_same(index.search(QUERIES), index.search(QUERIES, recall=0.95))
    assert_same(index.search(QUERIES[7]), [part[7] for part in index.search(QUERIES, threads=1)])


def test_a_target_of_one_is_exact(index):
    exact = nm.build(ROWS, type="flat", metric="l2").search(QUERIES[:20])
    assert_same(index.search(QUERIES[:20], recall=1), exact)


@pytest.mark.parametrize("allowed_count", [200, 2000, 10_000])
@pytest.mark.parametrize("is_a_region", [False, True])
def test_a_target_is_met_under_a_filter(index, allowed_count, is_a_region):
    order = np.argsort(TRUTH[0]) if is_a_region else np.random.default_rng(0).permutation(len(ROWS))
    allowed = order[:allowed_count]
    truth = np.full_like(TRUTH, np.inf)
    truth[:, allowed] = TRUTH[:, allowed]
    found = index.search(QUERIES, filter=allowed)
    assert recall(found.ids, truth) >= least_recall(0.95, 10)


def test_a_margin_scans_fewer_rows_than_a_fixed_nprobe():
    index = nm.build(ROWS, type="ivf", metric="l2")
    targeted = index.search(QUERIES)
    assert len({stats.width for stats in targeted.stats}) > 3
    fixed = next(
        found
        for found in (index.search(QUERIES, nprobe=nprobe) for nprobe in range(1, 200))
        if recall(found.ids, TRUTH) >= recall(targeted.ids, TRUTH)
    )
    assert fixed.stats[0].calibration == "nothing"
    assert mean_rows_scanned(targeted) < mean_rows_scanned(fixed)


def test_originals_are_read_only_where_codes_fall_short():
    def has_exact_distances(quantize):
        ids, distances = nm.build(ROWS, type="ivf", metric="l2", quantize=quantize).search(QUERIES)
        return np.allclose(distances, np.take_along_axis(TRUTH, ids, 1), rtol=1e-5)

    assert has_exact_distances("int4")
    assert not has_exact_distances("fp16")


@pytest.mark.parametrize("kind", ["vamana", "hnsw", "diskann"])
def test_a_target_widens_for_queries_far_from_the_rows(kind):
    built = nm.build(ROWS, type=kind, metric="l2")
    index, queries = nm.open(to_bytes(built)), QUERIES + 0.6 * gaussian(600, 64, seed=3)
    knob = "list_size" if kind == "diskann" else "ef"
    usual = index.info[knob]
    assert np.median([stats.width for stats in index.search(QUERIES).stats]) == usual
    found, fixed = index.search(queries), index.search(queries, **{knob: usual})
    assert_same(found, built.search(queries))
    assert {stats.width for stats in fixed.stats} == {usual}
    assert all(usual < stats.width <= 5 * usual for stats in found.stats)
    truth = true_distances(queries, ROWS, "l2")
    assert recall(found.ids, truth) >= max(0.94, recall(fixed.ids, truth) + 0.03)


@pytest.mark.parametrize("kind", ["ivf", "ivf_rabitq"])
def test_a_target_takes_more_lists_for_queries_far_from_the_rows(kind):
    built = nm.build(ROWS, type=kind, metric="l2")
    index, queries = nm.open(to_bytes(built)), QUERIES + 0.8 * gaussian(600, 64, seed=3)
    usual = index.info["nprobe"]
    assert np.median([stats.width for stats in index.search(QUERIES).stats]) <= usual
    found = index.search(queries)
    assert_same(found, built.search(queries))
    assert [index.search(query).ids.tolist() for query in queries[:40]] == found.ids[:40].tolist()
    assert usual < np.median([stats.width for stats in found.stats]) <= 5 * usual
    assert recall(found.ids, true_distances(queries, ROWS, "l2")) >= 0.94


@pytest.mark.parametrize("kind", ["hnsw", "ivf"])
def test_calibrating_on_unusual_queries_mends_their_recall_and_is_saved(kind):
    sample, queries = np.split(gaussian(1000, 64, seed=2), 2)
    truth = true_distances(queries, ROWS, "l2")
    index = nm.build(ROWS, type=kind, metric="l2")
    index.calibrate(sample)
    index.add(ROWS[:1] + 100)
    found = nm.open(to_bytes(index)).search(queries, recall=0.97)
    assert_same(found, index.search(queries, recall=0.97))
    assert found.stats[0].calibration == "queries"
    assert recall(found.ids, truth) >= least_recall(0.97, 10, len(queries))


def test_a_writer_calibrates_as_a_build_does():
    options = {"type": "hnsw", "metric": "l2", "dimension": 64}
    writer = nm.Writer(nm.Trainer(options).finish())
    writer.add(None, ROWS[:3000])
    assert written(writer) == to_bytes(nm.build(ROWS[:3000], **options))


def test_a_paimon_file_asks_to_be_calibrated():
    index = nm.build(ROWS, type="ivf_flat", metric="l2")
    automatic = index.search(QUERIES)
    with raises("failed_precondition", "call calibrate first"):
        index.search(QUERIES, recall=0.9)
    file = to_bytes(index)
    index.calibrate(curved(400, seed=2))
    assert recall(index.search(QUERIES, recall=0.99).ids, TRUTH) >= least_recall(0.99, 10)
    assert_same(index.search(QUERIES), automatic)
    assert to_bytes(index) == file


def test_a_file_without_originals_needs_truth_and_says_what_it_can_reach():
    ids = 7 * np.arange(len(ROWS)) + 10**6
    index = nm.build(ROWS, ids, type="ivf_pq", metric="l2", pq_m=16)
    neighbours = np.argsort(TRUTH)[:, :10]
    with raises("invalid_argument", "no original vectors"):
        index.calibrate(QUERIES)
    with raises("invalid_argument", "must hold the rows' ids"):
        index.calibrate(QUERIES[:50], neighbours[:50])
    index.calibrate(QUERIES[:300], ids[neighbours[:300]])
    found = (index.search(QUERIES[300:], recall=0.5).ids - 10**6) // 7
    assert recall(found, TRUTH[300:]) >= least_recall(0.5, 10, 300)
    with raises("invalid_argument", r"out of reach: this index reaches 0\.\d+ at k = 10"):
        index.search(QUERIES, recall=0.99)


def test_data_that_no_walk_can_search_is_scanned():
    rows, queries = gaussian(1500, 400), gaussian(50, 400, seed=1)
    found = nm.build(rows, type="hnsw", metric="l2", m=2).search(queries)
    assert recall(found.ids, true_distances(queries, rows, "l2")) >= 0.94


def test_sparse_vectors_take_a_target():
    rows, queries = (
        scipy.sparse.random_array((count, 400), density=0.03, rng=count, dtype=np.float32)
        for count in (6000, 400)
    )
    truth = -(queries @ rows.T).toarray()
    index = nm.build(rows, type="hnsw")
    index.calibrate(queries.tocsr()[:200])
    found = index.search(queries.tocsr()[200:], recall=0.98)
    assert recall(found.ids, truth[200:]) >= least_recall(0.98, 10, 200)
    assert nm.build(rows).info["type"] == "flat"


def test_a_collection_takes_a_target(tmp_path):
    schema = {"v": nm.Dense(64, metric="l2", index="ivf", quantize="int4")}
    with nm.Collection.create(tmp_path / "c", schema, key="int64") as collection:
        for part in np.split(np.arange(len(ROWS)), 2):
            collection.insert({"key": part, "v": ROWS[part]})
            collection.flush()
        results = collection.query("v", QUERIES, k=10, recall=0.99)
    found = np.array([[hit.key for hit in hits] for hits in results])
    assert recall(found, TRUTH) >= least_recall(0.99, 10)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda index: index.search(QUERIES, recall=0), "above 0 and at most 1"),
        (lambda index: index.search(QUERIES, recall=95), "above 0 and at most 1"),
        (lambda index: index.search(QUERIES, recall=float("nan")), "above 0 and at most 1"),
        (lambda index: index.search(QUERIES, recall=0.9, ef=10), "only one of"),
        (lambda index: index.search(QUERIES, recall=0.9, linear=True), "cannot go with linear"),
        (lambda index: index.search_groups(QUERIES[0], [0] * 50, recall=0.9), "no recall target"),
        (lambda index: index.calibrate(QUERIES[:5]), "at least 20 queries"),
        (lambda index: index.calibrate(QUERIES[:, :3]), "dimension"),
        (lambda index: index.calibrate(QUERIES * np.nan), "row 0"),
        (lambda index: index.calibrate(QUERIES, np.zeros((3, 200), int)), "a row of ids for each"),
    ],
)
def test_a_mistake_is_named(call, message):
    with raises("invalid_argument", message):
        call(nm.build(ROWS[:50], type="hnsw", metric="l2"))


@pytest.mark.parametrize(
    ("rows", "options", "expected"),
    [
        (ROWS[:500], {}, "flat"),
        (ROWS[:500], {"expected_vector_count": 10**6}, "vamana"),
        (ROWS[:0], {}, "vamana"),
        (ROWS, {}, "vamana"),
        (gaussian(20_000, 128), {}, "vamana"),
        (gaussian(20_000, 3), {}, "ivf"),
        (ROWS, {"memory_budget": 1 << 22}, "diskann"),
        (ROWS, {"memory_budget": 1 << 20}, "ivf"),
    ],
)
def test_the_type_follows_the_data_and_the_budget(rows, options, expected):
    index = nm.build(rows, metric="cosine", **options)
    assert (index.info["type"], len(index)) == (expected, len(rows))


def test_a_trainer_chooses_a_type_too():
    trainer = nm.Trainer({"metric": "l2", "dimension": 64, "expected-vector-count": 300})
    trainer.add(ROWS[:300])
    writer = nm.Writer(trainer.finish())
    writer.add(None, ROWS[:300])
    assert nm.open(written(writer)).info["type"] == "flat"
