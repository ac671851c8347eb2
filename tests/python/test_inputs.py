"""What users pass: arrays, filters, paths and mistakes."""

import io
import os
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyroaring import BitMap, BitMap64

import nearmost as nm
from support import assert_same, gaussian, raises, to_bytes, written

TYPES = ["flat", "ivf_flat", "hnsw", "vamana"]
ROWS = gaussian(1200, 6)
INDEX = nm.build(ROWS, type="flat", metric="l2")


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


FORMS = {
    "float64": lambda x: x.astype(np.float64),
    "fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=0)[::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "big-endian": lambda x: x.astype(">f4"),
    "misaligned": lambda x: np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(
        x.shape
    ),
    "read-only": read_only,
    "lists": np.ndarray.tolist,
}


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_array_gives_the_same_result_and_is_left_alone(kind, form):
    rows, queries = FORMS[form](ROWS), FORMS[form](ROWS[:5])
    index = nm.build(rows, np.arange(1200, dtype=">u2"), type=kind, metric="cosine")
    expected = nm.build(ROWS, type=kind, metric="cosine").search(ROWS[:5], k=3)
    assert_same(index.search(queries, k=np.int32(3)), expected)
    np.testing.assert_array_equal(rows, gaussian(1200, 6))
    np.testing.assert_array_equal(queries, gaussian(1200, 6)[:5])


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_value_that_is_not_finite_is_named_and_never_stored(kind, value):
    bad = ROWS[:1000].copy()
    bad[617, 2] = bad[900, 0] = value
    options = {
        "type": kind,
        "metric": "l2",
        "dimension": 6,
        "expected-vector-count": 9 if kind == "ivf_flat" else None,
    }
    index = nm.build(ROWS, type=kind, metric="l2")
    trainer = nm.Trainer(options)
    trainer.add(ROWS)
    writer = nm.Writer(trainer.finish())
    calls = [
        lambda x: nm.build(x, **options),
        index.search,
        nm.Trainer(options).add,
        lambda x: writer.add(None, x),
    ]
    for call in calls + [index.add] * (kind != "ivf_flat"):
        with raises("invalid_argument", "row 617 .* dimension 2"):
            call(bad)
        with raises("invalid_argument", "7 values.* is 6"):
            call(np.zeros((6, 7)))
    assert (len(index), len(nm.open(written(writer)))) == (1200, 0)


def test_one_query_gives_a_row_and_a_batch_a_matrix():
    assert INDEX.search(ROWS[0], k=3).ids.shape == (3,)
    assert INDEX.search(ROWS[:1], k=3).distances.shape == (1, 3)
    empty = INDEX.search(ROWS[:0])
    assert (empty.ids.shape, len(empty.stats)) == ((0, 10), 0)
    many = INDEX.search(np.tile(ROWS, (4, 1)), k=1)
    assert many.ids[:, 0].tolist() == list(range(1200)) * 4
    assert many.stats[-1].plan == "scan"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: INDEX.search(ROWS[0], k=0), "k must be from 1"),
        (lambda: INDEX.search(ROWS[0], k=10**12), "k must be from 1"),
        (lambda: INDEX.search(ROWS[0], k=2.5), "k must be a 64-bit integer"),
        (lambda: INDEX.search(ROWS[0], top_k=3), "'top_k' is not a search option"),
        (lambda: INDEX.search(ROWS[0], nprobe=3), "'nprobe' is not .* of flat, .*scale_factor"),
        (lambda: INDEX.search(ROWS[0], threads=-1), "threads"),
        (lambda: INDEX.search(ROWS[0], linear="no"), "linear"),
        (lambda: INDEX.search(ROWS[0], filter=[0.5]), "filter must be"),
        (lambda: INDEX.search(ROWS[0], filter=ROWS[:, 0] > 0), "flatnonzero"),
        (lambda: INDEX.search(None), "real numbers"),
        (lambda: INDEX.search(["1"] * 6), "real numbers"),
        (lambda: INDEX.search(ROWS[0] * 1j), "complex"),
        (lambda: INDEX.search([[1] * 6, [1]]), "queries must be"),
        (lambda: INDEX.search(ROWS[None]), "3 axes"),
        (lambda: nm.build(ROWS, type="flat"), "metric is required"),
        (lambda: nm.build(ROWS, metric="l2", m=8), "not an option of type=auto"),
        (lambda: nm.build(ROWS[0], type="flat", metric="l2"), "matrix"),
        (lambda: nm.build(ROWS[:, :0], type="flat", metric="l2"), "dimension must be"),
        (lambda: nm.build(ROWS, [1, 2], type="flat", metric="l2"), "2 ids for 1200"),
        (lambda: nm.build(ROWS, [], type="flat", metric="l2"), "0 ids for 1200"),
        (lambda: nm.build(ROWS[:1], [2**63], type="flat", metric="l2"), "signed"),
        (lambda: nm.open(42), "path, bytes"),
        (lambda: nm.open("."), "folder"),
        (lambda: nm.open("a\0b"), "path"),
        (lambda: INDEX.save(42), "path or an object"),
    ],
)
def test_a_mistake_is_a_value_error_that_names_it(call, message):
    with pytest.raises(ValueError, match=message) as caught:
        call()
    assert isinstance(caught.value, nm.Error)
    assert caught.value.code == "invalid_argument"


@pytest.mark.parametrize("kind", TYPES)
def test_any_file_name_works_and_shows_in_errors(kind, tmp_path):
    path = tmp_path / "a é 向量 🧭" / "é.index"
    index = nm.build(ROWS, type=kind, metric="l2")
    for call in (index.save, nm.open):
        with pytest.raises(FileNotFoundError, match=r"a é 向量 🧭/é\.index"):
            call(path)
    path.parent.mkdir()
    index.save(str(path))
    opened = nm.open(path)
    opened.save(path)
    assert [entry.name for entry in path.parent.iterdir()] == ["é.index"]
    assert_same(opened.search(ROWS[:3]), index.search(ROWS[:3]))
    path.write_bytes(b"")
    with raises("data_loss", "é.index"):
        nm.open(path)
    with raises("not_found"):
        nm.open(os.fsdecode(b"\xff"))


def test_a_destination_may_take_part_of_each_write():
    class Slow(io.BytesIO):
        def write(self, data):
            return super().write(data[:1000])

    file = Slow()
    INDEX.save(file)
    assert file.getvalue() == to_bytes(INDEX)


def test_a_writer_cannot_be_used_from_its_own_callback():
    writer = nm.Writer(nm.Trainer({"type": "flat", "metric": "l2", "dimension": 6}).finish())

    class Reentrant:
        def write(self, data):
            writer.add(None, ROWS)

    with raises("failed_precondition", "own callback"):
        writer.write(Reentrant())


def runs_of(ids):
    bitmap = BitMap64(ids)
    bitmap.run_optimize()
    return bitmap


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("spacing", [1, 2**27])
@pytest.mark.parametrize(
    "form",
    [list, set, np.array, BitMap64, runs_of, nm.Filter, lambda ids: BitMap64(ids).serialize()],
)
def test_every_form_of_filter_allows_the_same_ids(kind, spacing, form):
    index = nm.build(ROWS, spacing * np.arange(1200), type=kind, metric="l2")
    allowed = [spacing * row for row in (3, 700, 701, 702, 1199)]
    absent = [*range(2000 * spacing, 2000 * spacing + 70_000), *range(2**17 + 1, 2**17 + 20_000, 2)]
    assert sorted(index.search(ROWS[0], k=6, filter=form(allowed + absent)).ids) == [-1, *allowed]


def test_negative_ids_pass_arrays_but_never_roaring():
    index = nm.build(ROWS[:3], [-5, 7, 42], type="flat", metric="l2")
    assert index.search(ROWS[0], k=2, filter=[-5]).ids.tolist() == [-5, -1]
    for bitmap in (BitMap64([2**64 - 5, 7]), BitMap([7])):
        assert index.search(ROWS[0], k=2, filter=bitmap).ids.tolist() == [7, -1]
    assert index.search(ROWS[0], k=1, filter=bytes(8)).ids.tolist() == [-1]


VALID_FILTER = runs_of([1, 5, *range(70_000, 80_000), *range(2**32, 2**32 + 10_000, 2)]).serialize()


@pytest.mark.parametrize(
    "data",
    [
        b"",
        VALID_FILTER[:-1],
        VALID_FILTER + b"\0",
        struct.pack("<Q", 2**60),
        BitMap([1]).serialize(),
    ],
    ids=range(5),
)
def test_malformed_filter_bytes_are_refused(data):
    with raises("invalid_argument", "Roaring"):
        nm.Filter(data)


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(st.integers(0, 90), st.integers(0, 255))
def test_changed_filter_bytes_are_refused_or_agree_with_pyroaring(place, value):
    data = VALID_FILTER[:place] + bytes([value]) + VALID_FILTER[place + 1 :]
    try:
        ids = INDEX.search(ROWS[0], filter=data).ids
    except nm.errors.InvalidArgumentError:
        return
    assert all(id_ in BitMap64.deserialize(data) for id_ in ids[ids >= 0].tolist())
