"""Data, references and stand-ins that the tests share."""

import io
from pathlib import Path

import numpy as np
import pytest

import nearmost as nm

ROOT = Path(__file__).parents[2]
METRICS = ["l2", "inner_product", "cosine", "mips_l2"]
NO_DISTANCE = np.finfo(np.float32).max


def gaussian(rows, dimension, seed=0):
    return np.random.default_rng(seed).standard_normal((rows, dimension), dtype=np.float32)


def clustered(rows, dimension, seed=0, clusters=50):
    """Different seeds give other rows around the same centres."""
    centres = 3 * gaussian(clusters, dimension, seed=99)
    return centres[np.random.default_rng(seed).integers(clusters, size=rows)] + gaussian(
        rows, dimension, seed
    )


def true_distances(queries, rows, metric):
    """[queries][rows] in double precision."""
    q, x = np.atleast_2d(queries).astype(np.float64), np.asarray(rows, dtype=np.float64)
    if metric == "l2":
        q, x = q - x[0], x - x[0]
    dots, qq, xx = q @ x.T, (q * q).sum(1)[:, None], (x * x).sum(1)[None, :]
    if metric == "l2":
        return np.maximum(qq + xx - 2 * dots, 0)
    if metric == "inner_product":
        return -dots
    scale = np.sqrt(qq * xx) if metric == "cosine" else np.maximum(qq, xx)
    ratio = dots / np.where(scale == 0, 1, scale)
    return 1 - ratio if metric == "cosine" else np.where(scale == 0, 0, 2 - 2 * ratio)


def recall(ids, distances):
    """Of row numbers against true_distances(). A tie with the last true neighbour counts."""
    ids = np.atleast_2d(ids)
    last = np.partition(distances, ids.shape[1] - 1, axis=1)[:, [ids.shape[1] - 1]]
    found = np.take_along_axis(distances, ids, axis=1)
    return float(np.mean((ids >= 0) & (found <= last + 1e-6 * np.abs(last))))


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual[0], expected[0])
    np.testing.assert_array_equal(actual[1], expected[1])


def to_bytes(index):
    file = io.BytesIO()
    index.save(file)
    return file.getvalue()


def written(writer):
    file = io.BytesIO()
    writer.write(file)
    return file.getvalue()


def raises(code, match=None):
    return pytest.raises(nm.errors.BY_CODE[code], match=match)


def paimon_sample(name):
    path = ROOT.parent / "shared" / "paimon-fixtures" / f"{name}.hex"
    if not path.exists():
        pytest.skip(f"Apache Paimon's sample file {name}.hex is not beside this checkout")
    return bytes.fromhex(path.read_text())


class RecordingReader:
    """An input of unknown length that keeps the ranges of each call."""

    def __init__(self, data, max_ranges_per_read=0):
        self.data = memoryview(data)
        self.max_ranges_per_read = max_ranges_per_read
        self.calls = []

    def pread_many(self, ranges):
        self.calls.append(list(ranges))
        return [self.data[offset : offset + length] for offset, length in ranges]
