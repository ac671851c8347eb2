"""Paimon's ivf_sq, ivf_pq and ivf_rq, without Paimon's own library."""

import contextlib
import struct

import numpy as np
import pytest

import nearmost as nm
from support import (
    NO_DISTANCE,
    RecordingReader,
    assert_same,
    clustered,
    gaussian,
    paimon_sample,
    raises,
    recall,
    to_bytes,
    true_distances,
    written,
)

ROWS, QUERIES = clustered(3000, 32), clustered(30, 32, seed=1)
VARIANTS = [
    {"type": "ivf_sq"},
    {"type": "ivf_pq"},
    {"type": "ivf_pq", "pq_bits": 4},
    {"type": "ivf_pq", "use_opq": True},
    {"type": "ivf_rq"},
    {"type": "ivf_rq", "rq_bits": 1},
]
each_variant = pytest.mark.parametrize("variant", VARIANTS, ids=str)
each_metric = pytest.mark.parametrize("metric", ["l2", "inner_product", "cosine"])

PAIR = [[0, 0], [10, 10]]
# Options, model, rows by id, and the distances from a zero query.
SAMPLES = {
    "ivf_sq_v1": (
        {"type": "ivf_sq"},
        {"centroids": PAIR, "bounds": [[[0, 0], [1, 1]]] * 3},
        {7: [0, 0], 99: [10, 10]},
        {7: 0, 99: 200},
    ),
    "ivf_pq_v1": (
        {"type": "ivf_pq", "pq.m": 1},
        {"centroids": [[0], [10]], "codebook": np.arange(256) / 4},
        {20: [0.25], 10: [0], 30: [10]},
        {10: 0, 20: 0.0625, 30: 100},
    ),
    "ivf_pq_4bit_v1": (
        {"type": "ivf_pq", "pq.m": 2, "pq.bits": 4},
        {"centroids": PAIR, "codebook": [np.arange(16) / 2] * 2},
        {8: [0.5, 0.5], 5: [0, 0], 30: [10, 10]},
        {5: 0, 8: 0.5, 30: 200},
    ),
    "ivf_rq_v1": (
        {"type": "ivf_rq"},
        {"centroids": [[0.5] * 8, [10] * 8]},
        {42: [0] * 8, 7: [1] * 8, 99: [10] * 8},
        {42: 0, 7: 8, 99: 800},
    ),
}


def decoded_rows(index):
    ids, vectors = zip(*map(index.read_list, range(index.info["nlist"])), strict=True)
    return np.concatenate(vectors)[np.argsort(np.concatenate(ids))]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_file_is_read_and_rebuilt_byte_for_byte(name):
    options, model, rows, expected = SAMPLES[name]
    dimension = len(model["centroids"][0])
    index = nm.open(paimon_sample(name))
    assert (index.info["type"], len(index)) == (options["type"], len(rows))
    ids, distances = index.search(np.zeros(dimension), len(rows), nprobe=2)
    assert list(ids) == list(expected)
    np.testing.assert_allclose(distances, list(expected.values()), atol=1e-4)
    writer = nm.Writer(nm.Training({**options, "dimension": dimension, "metric": "l2"}, **model))
    writer.add(list(rows), list(rows.values()))
    assert written(writer) == paimon_sample(name)


def test_the_rq_sample_scores_a_query_that_needs_the_rotation():
    ids, distances = nm.open(paimon_sample("ivf_rq_v1")).search(np.arange(1, 9), 3, nprobe=2)
    assert list(ids) == [7, 42, 99]
    np.testing.assert_allclose(distances, [140.0497, 203.8727, 284], atol=1e-3)


def test_a_diskann_file_is_named():
    with raises("not_supported", "Paimon DiskANN"):
        nm.open(b"DANN" + bytes(100))


@each_metric
@pytest.mark.parametrize("variant", VARIANTS[:3], ids=str)
def test_distances_are_those_of_the_decoded_rows(variant, metric):
    index = nm.build(ROWS, metric=metric, nlist=7, **variant)
    if (variant["type"], metric) == ("ivf_pq", "cosine"):
        unit = QUERIES / np.linalg.norm(QUERIES, axis=1, keepdims=True)
        exact = true_distances(unit, decoded_rows(index), "l2") / 2
    else:
        exact = true_distances(QUERIES, decoded_rows(index), metric)
    found = index.search(QUERIES, nprobe=7)
    np.testing.assert_allclose(found.distances, np.sort(exact)[:, :10], rtol=1e-4, atol=1e-5)
    assert_same(found, index.search(QUERIES, linear=True))
    assert found.stats[0].rows_scored < found.stats[0].rows_scanned / 4


def test_rq_rows_decode_more_closely_with_each_bit():
    indexes = [nm.build(ROWS, type="ivf_rq", metric="l2", rq_bits=bits) for bits in range(1, 9)]
    errors = np.array([np.linalg.norm(decoded_rows(index) - ROWS) for index in indexes])
    assert (errors[1:] < 0.7 * errors[:-1]).all()


@each_variant
def test_the_file_and_the_answers_do_not_depend_on_how_they_were_made(variant):
    options = {**variant, "metric": "cosine", "dimension": 32, "nlist": 9}
    trainer = nm.Trainer(options)
    trainer.add(ROWS)
    writer = nm.Writer(trainer.finish(threads=3))
    for batch in np.array_split(ROWS, 7):
        writer.add(None, batch)
    data = to_bytes(nm.build(ROWS, threads=1, **options))
    assert written(writer) == data
    assert len(data) <= nm.estimate_size(options, len(ROWS)) < len(data) + 10 * len(ROWS)

    index, reader = nm.open(data), RecordingReader(data)
    expected = index.search(QUERIES, nprobe=5)
    starved = nm.open(reader, memory_budget=0)
    assert len(reader.calls) == 2
    found = starved.search(QUERIES, nprobe=5)
    assert_same(found, expected)
    assert sum(stats.bytes_read for stats in found.stats) == sum(n for _, n in reader.calls[2])
    for i, query in enumerate(QUERIES):
        assert_same(index.search(query, nprobe=5), (expected.ids[i], expected.distances[i]))


@each_variant
def test_filters_and_radius_apply_before_ranking(variant):
    index = nm.build(ROWS, metric="l2", nlist=9, **variant)
    ids, distances = index.search(QUERIES[0], len(ROWS), linear=True)
    for step in (3, 100, 1000):
        found = index.search(QUERIES[0], filter=np.arange(0, len(ROWS), step))
        assert list(found.ids[found.distances != NO_DISTANCE]) == list(ids[ids % step == 0][:10])
    within = index.search(QUERIES[0], radius=float(distances[3]), nprobe=9).ids
    assert list(within) == [*ids[:4], *[-1] * 6]


@each_variant
@pytest.mark.parametrize("count", [0, 1, 7, 255, 1000])
def test_too_little_data_still_gives_every_row(variant, count):
    rows = ROWS[:count] if count < 1000 else ROWS[np.arange(count) % 3]
    index = nm.build(rows, metric="l2", nlist=1024, **variant)
    assert index.info["nlist"] == (3 if count == 1000 else max(count, 1))
    ids, distances = index.search(QUERIES[0], count + 5)
    exact = ((rows - QUERIES[0]) ** 2).sum(1)
    assert sorted(ids[:count]) == list(range(count))
    np.testing.assert_allclose(distances[:count], np.sort(exact), rtol=1e-4)


@pytest.mark.parametrize(
    "variant",
    [{"type": "ivf_sq"}, {"type": "ivf_rq", "rq_bits": 8}, {"type": "ivf_pq", "pq_m": 64}],
    ids=str,
)
def test_inner_product_recall_rises_with_effort_on_unequal_lengths(variant):
    rows, queries = gaussian(20_000, 64) / 8, gaussian(20, 64, seed=1)
    rows *= np.exp(np.random.default_rng(2).uniform(np.log(0.1), np.log(100), (len(rows), 1)))
    index = nm.build(rows, metric="inner_product", **variant)
    exact = true_distances(queries, rows, "inner_product")
    for k in (10, 1000):
        recalls = [recall(index.search(queries, k, nprobe=n).ids, exact) for n in (8, 32, 128)]
        assert recalls == sorted(recalls)
        assert recalls[-1] > 0.95


@each_metric
@pytest.mark.parametrize("dimension", [3, 20, 64, 101])
def test_scalar_codes_clip_no_ordinary_row(metric, dimension):
    rows = gaussian(2000, dimension)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    index = nm.build(rows, type="ivf_sq", metric=metric, nlist=4)
    for ids, decoded in map(index.read_list, range(4)):
        assert np.abs(decoded - rows[ids]).max() <= 1.01 / 255


def test_outliers_and_offsets_do_not_ruin_scalar_codes():
    def recall_on(rows, queries):
        writer = nm.Writer(nm.Training(options, centroids=rows[1:3] / 100 + rows.mean(0)))
        writer.add(None, rows)
        found = nm.open(written(writer)).search(queries, nprobe=2)
        return recall(found.ids, true_distances(queries, rows, "l2"))

    options = {"type": "ivf_sq", "metric": "l2", "dimension": 128}
    rows, queries = gaussian(20_000, 128), gaussian(50, 128, seed=1)
    offset = np.where(np.arange(128) < 2, 300, 0).astype(np.float32)
    stretched = rows.copy()
    stretched[::4000] *= 1000
    clean = recall_on(rows, queries)
    assert clean > 0.97
    assert recall_on(rows + offset, queries + offset) > clean - 0.03
    assert recall_on(stretched, queries) > clean - 0.03


def test_cosine_centroids_have_the_one_length_that_makes_residuals_shortest():
    centroids = nm.build(ROWS, type="ivf_rq", metric="cosine", nlist=4).centroids
    cosines = 1 - true_distances(ROWS, centroids, "cosine").min(1)
    np.testing.assert_allclose(np.linalg.norm(centroids, axis=1), cosines.mean(), rtol=0.03)


@pytest.mark.parametrize("kind", ["ivf_flat", "ivf_sq", "ivf_pq", "ivf_rq"])
def test_every_row_that_shares_an_id_is_returned(kind):
    rows, ids = gaussian(30, 8), np.arange(30) // 10
    index = nm.build(rows, ids=ids, type=kind, metric="l2", nlist=1)
    assert sorted(index.search(rows[0], k=30).ids) == list(ids)


def test_opq_helps_where_the_variance_is_uneven():
    rows, queries = (gaussian(n, 32, seed=n) * 0.8 ** np.arange(32) for n in (5000, 200))
    plain, rotated = (
        nm.build(rows, type="ivf_pq", metric="l2", nlist=1, pq_m=4, use_opq=on).search(queries).ids
        for on in (False, True)
    )
    exact = true_distances(queries, rows, "l2")
    assert recall(rotated, exact) > recall(plain, exact) + 0.15


@pytest.mark.parametrize(
    ("options", "chosen"),
    [
        ({"type": "ivf_pq"}, {"pq_m": 8, "pq_bits": 8, "use_opq": False, "pq_by_residual": True}),
        ({"type": "ivf_pq", "pq.code-ratio": 0.09375}, {"pq_m": 16}),
        ({"type": "ivf_pq", "pq.bits": 4}, {"pq_m": 16, "pq_bits": 4}),
        ({"type": "ivf_pq", "max-bytes-per-vector": 1000}, {"pq_m": 32}),
        ({"type": "ivf_pq", "target-recall": 0.9}, {"use_opq": True}),
        ({"type": "ivf_pq", "ivf.pq-encoding": "canonical", "pq.m": 2}, {"pq_m": 2}),
        ({"type": "ivf_pq", "pq.train.max-points-per-centroid": 1, "pq.m": 1}, {"pq_m": 1}),
        ({"type": "ivf_rq"}, {"rq_bits": 4}),
        ({"type": "ivf_rq", "max-bytes-per-vector": 85}, {"rq_bits": 6}),
    ],
)
def test_options_resolve_as_paimons_do(options, chosen):
    assert nm.build(ROWS[:300], metric="l2", **options).info.items() >= chosen.items()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"type": "ivf_pq", "pq.m": 5}, "pq.m must divide"),
        ({"type": "ivf_pq", "pq.m": 1, "pq.bits": 4}, "even pq.m"),
        ({"type": "ivf_pq", "pq.m": 4, "pq.code-ratio": 0}, "pq.code-ratio"),
        ({"type": "ivf_pq", "pq.by-residual": True, "metric": "ip"}, "inner_product"),
        ({"type": "ivf_rq", "rq.bits": 9}, "rq.bits"),
        ({"type": "ivf_sq", "rq.bits": 4}, "not an option of ivf_sq"),
        ({"type": "ivf_sq", "max-bytes-per-vector": 20}, "max-bytes-per-vector"),
    ],
)
def test_bad_options_are_named(options, message):
    with raises("invalid_argument", message):
        nm.build(ROWS, **{"metric": "l2", **options})


@each_variant
def test_a_damaged_file_never_crashes(variant):
    data = to_bytes(nm.build(ROWS[:5, :2], metric="l2", nlist=2, **variant))
    for place in {*range(100), *range(len(data) - 200, len(data))}:
        with pytest.raises(nm.Error):
            nm.open(data[:place]).verify()
        for value in (0x7F, 0xFF):
            with contextlib.suppress(nm.Error):
                index = nm.open(RecordingReader(data[:place] + bytes([value]) + data[place + 1 :]))
                index.search(np.ones(index.info["dimension"]), 2)
                assert index.verify() == "structure"


@pytest.mark.parametrize(
    ("kind", "offset", "value", "message"),
    [
        ("ivf_sq", 28, 4, "4 bits"),
        ("ivf_sq", 36, 1, "disagrees with its bounds"),
        ("ivf_pq", 16, 7, "7 chunks"),
        ("ivf_pq", 20, 64, "64 codewords"),
        ("ivf_pq", 40, 30, "flags"),
        ("ivf_rq", 12, 128, "padded to 128"),
        ("ivf_rq", 28, 9, "9 bits"),
        ("ivf_rq", 48, 3, "3 rounds"),
    ],
)
def test_a_wrong_header_field_is_named(kind, offset, value, message):
    data = bytearray(to_bytes(nm.build(ROWS[:100], type=kind, metric="l2")))
    struct.pack_into("<i", data, offset, value)
    with raises("data_loss", message):
        nm.open(bytes(data))


@pytest.mark.long
@pytest.mark.parametrize(
    "variant",
    [{"type": "ivf_sq"}, {"type": "ivf_rq", "rq_bits": 8}, {"type": "ivf_pq", "pq_m": 256}],
    ids=str,
)
def test_a_list_too_long_for_one_read_is_streamed(variant):
    rows = gaussian(270_001, 256)
    reader = RecordingReader(to_bytes(nm.build(rows, metric="l2", nlist=1, **variant)))
    wanted = [0, 100_000, 270_000]
    assert list(nm.open(reader).search(rows[wanted], 1).ids[:, 0]) == wanted
    assert max(length for call in reader.calls for _, length in call) < 32 << 20
