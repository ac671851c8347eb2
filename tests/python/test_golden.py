"""Files of each format version, which every later release must open. Never rewrite one."""

import numpy as np
import pytest

import nearmost as nm
from support import ROOT, recall, true_distances

# What each file was built from: its row count, and its options. Ids are 3 * position - 7, and the
# graphs' last 100 rows were added after the build.
GOLDEN = {
    "flat_v1": (40, {"type": "flat", "metric": "l2", "quantize": "int4"}),
    "hnsw_v1": (1101, {"type": "hnsw", "metric": "inner_product", "m": 3, "dtype": "int8"}),
    "vamana_v1": (1101, {"type": "vamana", "metric": "cosine", "max_degree": 6, "dtype": "fp16"}),
}


def golden_rows(count):
    positions = np.arange(count)[:, None] % 1050
    return (positions + 1) ** 2 * np.array([37, 101, 211, 307]) % np.array(
        [251, 241, 239, 233]
    ) - 125


@pytest.mark.parametrize("name", GOLDEN)
def test_a_golden_file_opens_whole(name):
    count, options = GOLDEN[name]
    index, rows = nm.open(ROOT / "tests/golden" / f"{name}.index"), golden_rows(count)
    assert index.verify() == "checksums"
    assert index.info.items() >= (options | {"count": count}).items()
    truth = true_distances(rows[:20], rows, options["metric"])
    ids, distances = index.search(rows[:20], k=count, linear=True, refine=True)
    np.testing.assert_allclose(distances, np.take_along_axis(truth, (ids + 7) // 3, 1), atol=1e-5)
    assert index.info.get("calibration") == ("rows" if count > 1000 else None)
    assert recall((index.search(rows[:20], k=3).ids + 7) // 3, truth) >= 0.9
