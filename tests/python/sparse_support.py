"""Sparse data and references that the sparse tests share."""

import numpy as np
from scipy import sparse


def words(rows, seed=0, vocabulary=3000, length=12, signed=False):
    """Rows whose coordinates are as uneven as the words of a text, around a few topics."""
    rng = np.random.default_rng(seed)
    ranks = (vocabulary ** rng.random((rows, length))).astype(np.int64) - 1
    topics = rng.integers(20, size=(rows, 1))
    coordinates = np.where(ranks < 8, ranks, (ranks + 150 * topics) % vocabulary)
    values = rng.standard_normal(ranks.size) if signed else rng.random(ranks.size) + 0.5
    places = (np.repeat(np.arange(rows), length), coordinates.ravel())
    values = values * np.log(2 + ranks.ravel())
    return sparse.csr_array((values.astype(np.float32), places), shape=(rows, vocabulary))


def as_dicts(matrix):
    """Each row's entries come in descending order."""
    coordinates = np.split(matrix.indices, matrix.indptr[1:-1])
    values = np.split(matrix.data, matrix.indptr[1:-1])
    return [
        dict(zip(own[::-1].tolist(), numbers[::-1].tolist(), strict=True))
        for own, numbers in zip(coordinates, values, strict=True)
    ]


def halved(matrix):
    rounded = matrix.copy()
    rounded.data = matrix.data.astype(np.float16).astype(np.float32)
    return rounded


def sparse_distances(queries, rows):
    """[queries][rows] in double precision."""
    return -(queries.astype(np.float64) @ rows.astype(np.float64).T).toarray()


def true_results(queries, rows, k):
    distances = sparse_distances(queries, rows).astype(np.float32)
    ids = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return ids, np.take_along_axis(distances, ids, axis=1)
