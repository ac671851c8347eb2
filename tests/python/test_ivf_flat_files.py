"""Our IVF-Flat files against Apache Paimon's sample and its own library."""

import struct

import numpy as np
import paimon_vindex as paimon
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
    paimon_sample,
    raises,
    recall,
    to_bytes,
    true_distances,
    written,
)


def small_file():
    options = {"index.type": "ivf_flat", "dimension": 2, "nlist": 2, "metric": "l2"}
    writer = nm.Writer(nm.Training(options, centroids=[[0, 0], [10, 10]]))
    writer.add([42, 7, 99], [[1, 0], [0, 0], [10, 10]])
    return written(writer)


def paimon_file(rows, ids, metric, nlist):
    options = {"index.type": "ivf_flat", "nlist": str(nlist), "metric": metric}
    with paimon.VectorIndexWriter(paimon.VectorIndexTrainer.train(options, rows)) as writer:
        writer.add_vectors(ids, rows)
        return written(writer)


def paimon_search(file, queries, nprobe, allowed=None):
    with paimon.VectorIndexReader(RecordingReader(file)) as reader:
        return reader.search_batch(queries, paimon.SearchParams.ivf(10, nprobe), allowed)


def test_the_sample_file_is_read_and_rebuilt():
    sample = paimon_sample("ivf_flat_v1")
    index = nm.open(sample)
    assert index.info == {
        "type": "ivf_flat",
        "metric": "l2",
        "dimension": 2,
        "count": 3,
        "nlist": 2,
    }
    assert_same(index.search([0, 0], k=4, nprobe=2), ([7, 42, 99, -1], [0, 1, 200, NO_DISTANCE]))
    assert small_file() == to_bytes(index) == sample


@pytest.mark.parametrize("metric", METRICS[:3])
def test_files_cross_both_ways(metric):
    rows, queries = clustered(4000, 19), clustered(50, 19, seed=1)
    rows[3] = 0
    ids = np.random.default_rng(0).integers(-1000, 3000, len(rows)) * 2**31
    allowed = BitMap64(ids[ids > 0][::3].tolist()).serialize()
    ours = to_bytes(nm.build(rows, ids, type="ivf_flat", metric=metric, nlist=32))
    nprobe = 32 if metric == "inner_product" else 5
    for file in (ours, paimon_file(rows, ids, metric, 32)):
        for filter_bytes in (None, allowed):
            their_ids, their_distances = paimon_search(file, queries, nprobe, filter_bytes)
            our_ids, our_distances = nm.open(file).search(
                queries, nprobe=nprobe, filter=filter_bytes
            )
            np.testing.assert_allclose(our_distances, their_distances, rtol=1e-4, atol=1e-5)
            assert np.mean(our_ids == their_ids) > 0.99


@pytest.mark.parametrize("metric", ["l2", "inner_product"])
def test_paimons_centroids_give_paimons_bytes(metric):
    rows = clustered(2000, 7)
    ids = np.random.default_rng(0).choice([-(2**63), -1, 0, 300, 2**40, 2**63 - 1], len(rows))
    theirs = paimon_file(rows, ids, metric, 16)
    options = {"index.type": "ivf_flat", "dimension": 7, "metric": metric}
    writer = nm.Writer(nm.Training(options, centroids=nm.open(theirs).centroids))
    writer.add(ids, rows)
    assert written(writer) == theirs


def test_empty_lists_cross_both_ways():
    rows = gaussian(5, 3)
    options = {"index.type": "ivf_flat", "dimension": 3, "metric": "l2"}
    writer = nm.Writer(nm.Training(options, centroids=gaussian(20, 3, seed=1)))
    writer.add(None, rows)
    for file in (written(writer), paimon_file(rows, np.arange(5), "l2", 20)):
        ids = nm.open(file).search(rows, nprobe=20).ids
        np.testing.assert_array_equal(ids, paimon_search(file, rows, 20)[0])
        assert ids[:, 0].tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("spread", [0, 0.3, 2])
def test_inner_product_recall_is_no_lower_than_paimons(spread):
    rows, queries = clustered(20_000, 24, clusters=500), clustered(500, 24, seed=1, clusters=500)
    rows *= np.exp(spread * gaussian(len(rows), 1, seed=2)) / np.linalg.norm(
        rows, axis=1, keepdims=True
    )
    queries /= np.linalg.norm(queries, axis=1, keepdims=True)
    file = paimon_file(rows, np.arange(len(rows)), "inner_product", 64)
    truth = true_distances(queries, rows, "inner_product")
    for nprobe in (2, 8):
        ours = recall(nm.open(file).search(queries, nprobe=nprobe).ids, truth)
        assert ours >= recall(paimon_search(file, queries, nprobe)[0], truth)
        assert recall(nm.open(file).search(queries / 1000, nprobe=nprobe).ids, truth) > ours - 0.05


@pytest.mark.parametrize(
    ("offset", "layout", "value", "message"),
    [
        (0, "I", 7, "not an index file"),
        (8, "i", 0, "dimension is 0"),
        (8, "i", 2**30, "exceed"),
        (8, "i", 2**28, "cut short|gave"),
        (12, "i", -1, "list count"),
        (16, "I", 3, "metric code"),
        (20, "q", -1, "row count"),
        (20, "q", 4, "not 4"),
        (28, "I", 0, "flags"),
        (28, "I", 3, "flags"),
        (63, "B", 1, "reserved"),
        (64, "f", np.nan, "centroids"),
        (80, "q", -1, "offset"),
        (80, "q", 2**62, "cut short|gave"),
        (88, "i", -2, "list 0"),
        (92, "i", 0, "list 0"),
        (112, "q", 2**63 - 2, "out of order"),
        (120, "i", 3, "disagrees"),
        (125, "B", 0x80, "ids are cut short"),
    ],
)
def test_a_malformed_file_is_refused_with_its_cause(offset, layout, value, message):
    file = bytearray(small_file())
    struct.pack_into(f"<{layout}", file, offset, value)
    for source in (file, RecordingReader(file)):
        with raises("data_loss", message):
            nm.open(source).search([0, 0])


def test_a_later_version_is_not_supported():
    file = bytearray(small_file())
    file[4] = 2
    with raises("not_supported", "version 2"):
        nm.open(file)


def test_a_stored_nan_is_never_returned():
    index = nm.open(small_file()[:-4] + struct.pack("<f", np.nan))
    with pytest.raises(nm.Error, match="not finite"):
        index.search([0, 0])
    with raises("data_loss", "list 1"):
        index.verify()
