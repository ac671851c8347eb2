"""Sparse fields."""

import numpy as np
import pytest
from scipy import sparse

import nearmost as nm
from support import gaussian, raises, recall


def random_rows(rows, seed):
    return sparse.random(rows, 300, density=0.05, format="csr", dtype=np.float32, random_state=seed)


@pytest.mark.parametrize("index", ["flat", "hnsw"])
def test_sparse_search_across_segments(tmp_path, index):
    rows, queries = random_rows(3000, 0), random_rows(20, 1)
    fields = {"g": nm.Scalar("int32"), "terms": nm.Sparse(index=index), "v": nm.Dense(4, "l2")}
    keys = np.arange(3000)
    with nm.Collection.create(tmp_path, fields, key="int64", max_docs_per_segment=2000) as books:
        books.insert({"key": keys, "g": keys % 5, "terms": rows, "v": gaussian(3000, 4)})
        exact = books.query("terms", queries, linear=True)
        distances = -(queries @ rows.T).toarray()
        assert recall(np.array([hits.keys for hits in exact]), distances) == 1
        books.flush()
    with nm.Collection.open(tmp_path) as books:
        assert books.query("terms", queries, linear=True) == exact
        found = np.array([hits.keys for hits in books.query("terms", queries)])
        assert recall(found, distances) >= (1 if index == "flat" else 0.9)
        assert all(hit.fields["g"] == 2 for hit in books.query("terms", key=7, filter="g = 2"))
        groups = books.group_by_query("terms", key=7, group_by_field="g", k_per_group=2)
        assert sorted(group.value for group in groups) == list(range(5))
        fused = books.multi_query([nm.Branch("terms", key=7), nm.Branch("v", key=7)], k=1)
        assert (fused[0].key, fused[0].score) == (7, pytest.approx(2 / 61))


def test_sparse_values_are_sorted_rounded_and_checked(tmp_path):
    fields = {"half": nm.Sparse(dtype="fp16", nullable=True), "full": nm.Sparse(quantize="fp16")}
    bad = [
        {-1: 1},
        {2**32: 1},
        {1: np.nan},
        {1: 65_520},
        dict.fromkeys(range(16_385), 1),
        sparse.csr_matrix(([1, 2], [3, 3], [0, 2]), shape=(1, 9)),
        [1.0, 2.0],
    ]
    good = [
        {"key": "a", "half": {2**32 - 1: 0.1, 3: 2}, "full": {5: 0.1}},
        {"key": "b", "full": {}},
    ]
    with nm.Collection.create(tmp_path / "books", fields) as books:
        with pytest.raises(nm.BatchError) as caught:
            books.insert([*({"key": "x", "full": value} for value in bad), *good])
        assert [failure.row for failure in caught.value.failures] == list(range(len(bad)))
        books.flush()
        stored = books.fetch("a", include_vectors=True)[0].fields
        assert list(stored["half"].items()) == [(3, 2), (2**32 - 1, np.float16(0.1))]
        assert stored["full"] == {5: np.float32(0.1)}
        hits = books.query("full", {9: 1, 5: 1}, refine=True)
        assert hits.distances.tolist() == [-np.float32(0.1), 0]
        with raises("invalid_argument", "sparse vector"):
            books.query("full", [1, 2])

        table = books.scan(include_vectors=True).to_arrow()
        with nm.Collection.create(tmp_path / "copy", fields) as copy:
            copy.insert(table.slice(1))
            copy.insert(table.slice(0, 1))
            assert copy.fetch("a", include_vectors=True)[0].fields == stored
            assert copy.fetch("b", include_vectors=True)[0].fields == {"half": None, "full": {}}


@pytest.mark.parametrize(
    "options",
    [
        {"metric": "l2"},
        {"index": "ivf"},
        {"quantize": "int8"},
        {"dtype": "fp16", "quantize": "fp16"},
    ],
)
def test_combinations_outside_the_matrix_are_rejected(tmp_path, options):
    with raises("invalid_argument", "terms"):
        nm.Collection.create(tmp_path, {"terms": nm.Sparse(**options)})
