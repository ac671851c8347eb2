"""A trained model can be taken apart, saved, sent and used again."""

import copy
import pickle

import numpy as np
import pytest

import nearmost as nm
from servers import BUCKET
from support import ROOT, clustered, raises, to_bytes, written

pytest_plugins = ["servers"]

ROWS = clustered(1500, 64)
GOLDEN = ROOT / "tests" / "golden" / "training_v1.model"
OPTIONS = [
    {"type": "flat", "quantize": "int8"},
    {"type": "hnsw", "m": 6},
    {"type": "ivf", "nlist": 9},
    {"type": "diskann", "max_degree": 8},
    {"type": "ivf_rabitq", "expected-vector-count": 1500},
    {"index.type": "ivf_flat", "nlist": "auto", "expected-vector-count": 1500},
    {"type": "ivf_sq", "nlist": 9},
    {"type": "ivf_rq", "nlist": 9, "max-bytes-per-vector": 60},
    {"type": "ivf_pq", "nlist": 9, "pq_m": 8},
    {"type": "ivf_pq", "nlist": 9, "pq.bits": 4, "target-recall": 0.95},
    {"type": "auto", "expected-vector-count": 1500},
    {"expected-vector-count": 5000, "memory_budget": 100_000},
]


def trained(options, rows=ROWS):
    trainer = nm.Trainer({"metric": "l2", "dimension": 64, **options})
    trainer.add(rows)
    return trainer.finish()


def file_from(training, rows=ROWS):
    writer = nm.Writer(training)
    writer.add(None, rows)
    return written(writer)


@pytest.mark.parametrize("metric", ["l2", "cosine"])
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_every_copy_of_a_training_writes_the_same_bytes(options, metric):
    training = trained({**options, "metric": metric})
    copies = [
        nm.Training(training.options, **training.model),
        nm.Training.load(to_bytes(training)),
        pickle.loads(pickle.dumps(training)),
        copy.copy(training),
    ]
    assert {file_from(each) for each in copies} == {file_from(training)}


def test_options_show_what_training_settled():
    assert trained({"expected-vector-count": 300}).options["type"] == "flat"
    lists = trained({"expected-vector-count": 4200, "memory_budget": 0}, clustered(4200, 64))
    assert (lists.options["type"], lists.options["nlist"]) == ("ivf", 65)
    few = trained({"index.type": "ivf_pq", "nlist": 100, "pq-m": "auto"}, ROWS[:7])
    assert few.options.items() >= {"type": "ivf_pq", "nlist": 7, "pq.m": 16}.items()
    assert {name: len(array) for name, array in few.model.items()} == {
        "centroids": 7 * 64,
        "codebook": 256 * 64,
    }


@pytest.mark.parametrize(
    "options",
    [
        {"type": "ivf", "nlist": 12},
        {"type": "ivf_rabitq", "expected-vector-count": 1500, "sample_count": 100},
    ],
)
def test_writers_of_our_own_list_types_share_the_centroids(options):
    training = trained(options)
    for rows in np.split(ROWS, [5, 700]):
        index = nm.open(file_from(copy.copy(training), rows))
        np.testing.assert_array_equal(index.centroids.ravel(), training.model["centroids"])


@pytest.mark.parametrize(
    ("options", "shown"),
    [({}, 1500), ({"nlist": 23}, 0), ({"expected-vector-count": 10**6}, 1500)],
    ids=["no size", "no sample", "a thin sample"],
)
def test_a_writer_still_trains_where_the_trainer_cannot(options, shown):
    training = trained({"type": "ivf", **options}, ROWS[:shown])
    assert training.model == {}
    assert nm.open(file_from(training)).info["nlist"] == 23


def test_given_bounds_are_part_of_the_model():
    bounds = np.tile([[-9.0], [9.0]], (3, 1, 64))
    options = {"type": "ivf_sq", "metric": "l2", "dimension": 64}
    training = nm.Training.load(to_bytes(nm.Training(options, centroids=ROWS[:2], bounds=bounds)))
    np.testing.assert_array_equal(training.model["bounds"], bounds.ravel())


def test_a_trainer_says_how_many_rows_it_wants():
    def wanted(**options):
        return nm.Trainer({"metric": "l2", "dimension": 64, **options}).sample_size

    assert wanted(type="hnsw") == wanted(type="ivf") == 0
    assert wanted(type="ivf", nlist=2000) == wanted(type="ivf_flat", nlist=2000) == 128_000


def test_it_is_saved_to_paths_and_urls(tmp_path, s3):
    training = trained(OPTIONS[2])
    for place in (tmp_path / "model", f"s3://{BUCKET}/model"):
        training.save(place)
        assert to_bytes(nm.Training.load(place)) == to_bytes(training)


def test_a_used_up_training_says_so():
    training = trained(OPTIONS[2])
    nm.Writer(training)
    for use in (to_bytes, pickle.dumps, lambda t: t.options, lambda t: t.model):
        with raises("failed_precondition", "used up"):
            use(training)


def test_the_file_of_the_first_version_still_loads():
    training = nm.Training.load(GOLDEN)
    assert training.options == {"type": "ivf", "metric": "l2", "dimension": 3, "nlist": 2}
    assert list(training.model["centroids"]) == [0, 1, 2, 3, 4, 5]


def test_only_a_whole_training_loads():
    data = GOLDEN.read_bytes()
    for place in range(len(data)):
        with raises("data_loss"):
            nm.Training.load(data[:place])
        flipped = data[:place] + bytes([data[place] ^ 4]) + data[place + 1 :]
        try:
            assert to_bytes(nm.Training.load(flipped)) == data  # Padding is not read.
        except nm.Error as error:
            assert error.code == "data_loss"
    for other in (pickle.dumps(nm.Training.load(data)), ROOT / "tests" / "golden" / "ivf.index"):
        with raises("data_loss", "not a saved training"):
            nm.Training.load(other)
    with raises("not_supported", "training"):
        nm.open(data)
