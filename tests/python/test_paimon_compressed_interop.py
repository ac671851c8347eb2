"""Compressed files cross both ways with paimon-vindex."""

import io

import numpy as np
import pytest

import nearmost as nm
from support import RecordingReader, clustered, gaussian, to_bytes, written

paimon = pytest.importorskip("paimon_vindex")

DIMENSION, LISTS = 76, 12
ROWS, QUERIES = clustered(1500, DIMENSION), clustered(20, DIMENSION, seed=1)
# Negative, far apart and, in ten places, repeated.
IDS = np.random.default_rng(0).integers(-(2**40), 2**40, len(ROWS))
IDS[:10] = IDS[10:20]
VARIANTS = [
    {"index.type": "ivf_sq"},
    {"index.type": "ivf_pq"},
    {"index.type": "ivf_pq", "pq.m": "4", "use-opq": "true"},
    *({"index.type": "ivf_rq", "rq.bits": str(bits)} for bits in (1, 2, 4, 7, 8)),
]
each_metric = pytest.mark.parametrize("metric", ["l2", "inner_product", "cosine"])


def options_for(variant, metric):
    return {**variant, "metric": metric, "dimension": str(DIMENSION), "nlist": str(LISTS)}


def sample_with_far_rows():
    """Their centroid gets an empty list."""
    return np.vstack([ROWS[:300], gaussian(60, DIMENSION) - 100])


def written_by_paimon(options):
    training = paimon.VectorIndexTrainer.train(options, sample_with_far_rows())
    writer, file = paimon.VectorIndexWriter(training), io.BytesIO()
    writer.add_vectors(IDS, ROWS)
    writer.write(file)
    return file.getvalue()


def written_by_us(options):
    trainer = nm.Trainer(options)
    trainer.add(sample_with_far_rows())
    writer = nm.Writer(trainer.finish())
    writer.add(IDS, ROWS)
    return written(writer)


def assert_both_answer_alike(data):
    index, reader = nm.open(data), paimon.VectorIndexReader(RecordingReader(data))
    ids, distances = reader.search_batch(QUERIES, paimon.SearchParams.ivf(10, LISTS))
    if (index.info["type"], index.info["metric"]) == ("ivf_pq", "cosine"):
        distances = distances / 2  # Paimon reports twice 1 - cos for this type alone.
    ours = index.search(QUERIES, nprobe=LISTS)
    tolerance = 2e-4 * np.abs(distances).max()
    # Either library may pass over an RQ row on its top bits, and Paimon drops a repeated id.
    assert np.mean(np.abs(ours.distances - distances) < tolerance) > 0.97
    assert np.mean([np.isin(a, b) for a, b in zip(ours.ids, ids, strict=True)]) > 0.97


@each_metric
@pytest.mark.parametrize("variant", VARIANTS, ids=str)
@pytest.mark.parametrize("write", [written_by_paimon, written_by_us])
def test_either_library_reads_the_file_and_finds_the_same_neighbours(write, variant, metric):
    data = write(options_for(variant, metric))
    assert_both_answer_alike(data)
    index = nm.open(data)
    lists = [index.read_list(number)[0] for number in range(LISTS)]
    assert min(map(len, lists)) == 0
    assert sorted(np.concatenate(lists)) == sorted(IDS)


@each_metric
def test_paimon_reads_our_four_bit_product_codes(metric):
    # Past a list's first 200 rows, Paimon's own 4-bit distances are rounded.
    assert_both_answer_alike(
        to_bytes(nm.build(ROWS[:190], IDS[:190], "ivf_pq", metric, pq_bits=4, nlist=LISTS))
    )


@pytest.mark.parametrize("metric", ["l2", "inner_product"])
@pytest.mark.parametrize("variant", [v for v in VARIANTS if "use-opq" not in v], ids=str)
def test_paimons_model_and_rows_give_paimons_bytes(variant, metric):
    options = options_for(variant, metric)
    data = written_by_paimon(options)
    floats = np.frombuffer(data, "<f4", (len(data) - 64) // 4, 64)
    model = {"centroids": nm.open(data).centroids}
    if variant["index.type"] == "ivf_sq":
        model["bounds"] = floats[: 2 * (LISTS + 1) * DIMENSION]
    if variant["index.type"] == "ivf_pq":
        model["codebook"] = floats[LISTS * DIMENSION :][: 256 * DIMENSION]
        options["ivf.pq-encoding"] = "canonical"
        data = written_by_paimon(options)
    writer = nm.Writer(nm.Training(options, **model))
    writer.add(IDS, ROWS)
    assert written(writer) == data
