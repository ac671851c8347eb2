import numpy as np
import pytest

import nearmost as nm
from support import (
    METRICS,
    assert_same,
    clustered,
    gaussian,
    raises,
    recall,
    to_bytes,
    true_distances,
)

TYPES = ["flat", "hnsw", "vamana"]


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("quantize", "least_recall"), [("fp16", 0.95), ("int8", 0.9), ("int4", 0.4)]
)
def test_codes_serve_the_first_stage_and_originals_refine(kind, metric, quantize, least_recall):
    rows, queries = clustered(2000, 24), clustered(40, 24, seed=1)
    built = nm.build(rows, type=kind, metric=metric, quantize=quantize)
    index = nm.open(to_bytes(built))
    assert (index.info["quantize"], index.info["rotate"]) == (quantize, quantize == "int4")
    assert_same(index.search(queries), built.search(queries))
    truth = true_distances(queries, rows, metric)
    exact = nm.build(rows, type="flat", metric=metric).search(queries)
    first_stage = index.search(queries, **({"linear": True} if kind == "flat" else {"ef": 60}))
    assert recall(first_stage.ids, truth) >= least_recall
    assert recall(index.search(queries).ids, truth) >= 0.92
    assert not np.array_equal(first_stage.distances, exact.distances)
    ids, distances = index.search(queries, refine=True)
    assert recall(ids, truth) >= max(0.85, least_recall)
    np.testing.assert_allclose(distances, np.take_along_axis(truth, ids, 1), rtol=1e-4, atol=1e-5)
    assert_same(index.search(queries, linear=True, refine=True), exact)
    flat = nm.build(rows, type="flat", metric=metric, quantize=quantize)
    assert_same(index.search(queries, linear=True), flat.search(queries, linear=True))


@pytest.mark.parametrize(("quantize", "steps"), [("int8", 254), ("int4", 15)])
def test_a_first_stage_score_is_the_metric_on_both_decoded_vectors(quantize, steps):
    def decoded(vectors):
        least = vectors.min(axis=1, keepdims=True)
        step = np.ptp(vectors, axis=1, keepdims=True) / steps
        return least + np.round((vectors - least) / step) * step

    rows, queries = gaussian(50, 10), gaussian(5, 10, seed=1)
    index = nm.build(rows, type="flat", metric="inner_product", quantize=quantize, rotate=False)
    expected = np.sort(true_distances(decoded(queries), decoded(rows), "inner_product"))
    np.testing.assert_allclose(
        index.search(queries, k=50, linear=True).distances, expected, atol=1e-4
    )


def test_refining_takes_scale_factor_times_k_and_applies_the_radius_last():
    rows, queries = gaussian(3000, 16), gaussian(50, 16, seed=1)
    index = nm.build(rows, type="flat", metric="l2", quantize="int4")
    same_rows = index.search(queries, refine=True, scale_factor=0.5).ids
    np.testing.assert_array_equal(
        np.sort(same_rows), np.sort(index.search(queries, linear=True).ids)
    )
    exact = nm.build(rows, type="flat", metric="l2")
    for query in queries:
        radius = exact.search(query).distances[4]
        assert_same(
            index.search(query, refine=True, scale_factor=30, radius=radius),
            exact.search(query, radius=radius),
        )


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize(("dtype", "numpy_type"), [("fp16", np.float16), ("int8", np.int8)])
def test_narrow_inputs_are_scored_as_if_widened(kind, dtype, numpy_type):
    rows, queries = (
        (9 * clustered(2000, 33)).clip(-128, 127).astype(numpy_type),
        9 * clustered(20, 33, seed=1),
    )
    narrow = nm.open(to_bytes(nm.build(rows, type=kind, metric="cosine", dtype=dtype)))
    wide = nm.build(rows, type=kind, metric="cosine")
    assert_same(narrow.search(queries), wide.search(queries))
    assert len(to_bytes(wide)) - len(to_bytes(narrow)) >= rows.size * (4 - rows.itemsize) - 64


@pytest.mark.parametrize(("kind", "quantize"), [("flat", "int8"), ("hnsw", "int8"), ("hnsw", None)])
def test_offsets_and_outliers_do_not_spoil_codes(kind, quantize):
    rows, queries = gaussian(20_000, 128), gaussian(100, 128, seed=1)
    width = {"ef": 400} if kind == "hnsw" else {"linear": True}

    def recall_with(offset, outlier):
        changed = rows + offset
        changed[[0, 5000, 10_000, 15_000, 19_999]] *= outlier
        index = nm.build(changed, type=kind, metric="l2", quantize=quantize)
        return recall(
            index.search(queries + offset, **width).ids,
            true_distances(queries + offset, changed, "l2"),
        )

    clean = recall_with(0, 1)
    assert recall_with(np.float32(300) * (np.arange(128) < 2), 1) > clean - 0.03
    assert recall_with(0, 1000) > clean - 0.03


@pytest.mark.parametrize(
    ("options", "value", "message"),
    [
        ({"quantize": "fp16"}, 65520, "row 2 .* below 65520"),
        ({"dtype": "fp16"}, -65520, "row 2 .* below 65520"),
        ({"quantize": "int8"}, 3e38, "row 2"),
        ({"dtype": "int8"}, 0.5, "row 2 .* whole numbers"),
        ({"dtype": "int8"}, 128, "row 2 .* whole numbers"),
        ({"dtype": "int4"}, 0, "dtype must be"),
        ({"quantize": "int4"}, 0, "even dimension"),
        ({"dtype": "fp16", "quantize": "int8"}, 0, "needs dtype=fp32"),
        ({"quantize": "fp16", "rotate": True}, 0, "rotate needs"),
    ],
)
def test_what_cannot_be_encoded_is_named(options, value, message):
    rows = np.zeros((4, 3))
    rows[2, 1] = value
    with raises("invalid_argument", message):
        nm.build(rows, type="flat", metric="l2", **options)
