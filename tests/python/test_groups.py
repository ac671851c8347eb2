import numpy as np
import pytest

import nearmost as nm
from support import gaussian, raises, true_distances

ROWS, QUERY = gaussian(5000, 8), gaussian(1, 8, seed=1)[0]
DISTANCES = true_distances(QUERY, ROWS, "l2")[0]
# One group holds the 2,000 nearest rows, and some hold a single row.
LABELS = np.where(np.arange(5000) % 50 == 0, np.arange(5000) + 100, np.arange(5000) % 40)
LABELS[np.argsort(DISTANCES)[:2000]] = -1


def expected_groups(eligible, group_count, k_per_group):
    groups = {}
    for row in sorted(eligible, key=DISTANCES.__getitem__):
        groups.setdefault(LABELS[row], []).append(row)
    return [(label, rows[:k_per_group]) for label, rows in groups.items()][:group_count]


@pytest.mark.parametrize(
    ("build", "search"),
    [
        ({"type": "flat"}, {}),
        ({"type": "flat", "quantize": "int4"}, {"refine": True}),
        ({"type": "vamana"}, {"linear": True}),
    ],
)
def test_scans_group_every_eligible_row(build, search):
    ids = np.random.default_rng(0).permutation(5000)
    index = nm.build(ROWS, ids, metric="l2", **build)
    radius = np.sort(DISTANCES)[2030:2032].mean()
    for eligible, limits in [
        (range(5000), {}),
        (range(0, 5000, 3), {"filter": ids[::3]}),
        (np.flatnonzero(radius >= DISTANCES), {"radius": radius}),
    ]:
        groups = index.search_groups(QUERY, LABELS, 30, 3, **search, **limits)
        expected = [(label, ids[rows].tolist()) for label, rows in expected_groups(eligible, 30, 3)]
        assert [(group.label, group.ids.tolist()) for group in groups] == expected


def test_hnsw_goes_on_past_a_crowded_group():
    groups = nm.build(ROWS, type="hnsw", metric="l2").search_groups(QUERY, LABELS, 5, 2)
    expected = expected_groups(range(5000), 5, 2)
    assert [(group.label, group.ids[0]) for group in groups] == [
        (label, rows[0]) for label, rows in expected
    ]
    for label, ids, distances in groups:
        assert (LABELS[ids] == label).all()
        np.testing.assert_allclose(distances, DISTANCES[ids], rtol=1e-5)


def test_labels_of_any_type_with_none_as_its_own():
    index = nm.build([[0], [1], [2], [3]], type="flat", metric="l2")
    groups = index.search_groups([0], ["", None, "a", None], k_per_group=2)
    assert [(group.label, group.ids.tolist()) for group in groups] == [
        ("", [0]),
        (None, [1, 3]),
        ("a", [2]),
    ]
    with raises("invalid_argument", "3 labels"):
        index.search_groups([0], [1, 2, 3])


@pytest.mark.parametrize(("kind", "refine"), [("vamana", False), ("hnsw", True)])
def test_other_searches_ask_for_linear(kind, refine):
    with raises("not_supported", "set linear"):
        nm.build(ROWS[:9], type=kind, metric="l2").search_groups(QUERY, LABELS[:9], refine=refine)
