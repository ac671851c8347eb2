"""Filtered workloads: sets of allowed rows, the queries that use each, and their truth."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from bench.arrays import Ids, Vectors
from bench.data.dense import DenseSet
from bench.data.truth import Truth, exact_neighbours
from bench.paths import filling

# `near` and `far` allow one region of the space, and query from around it or away from it.
KINDS = ("random", "near", "far")
PERCENTS = (0.1, 1, 10, 50)
_GROUPS, _QUERIES_PER_GROUP = 5, 20


@dataclass(frozen=True)
class FilterCase:
    kind: str
    percent: float

    @property
    def name(self) -> str:
        return f"{self.kind} {self.percent}%"


@dataclass(frozen=True)
class FilterGroup:
    """One filter, and the queries that are searched under it."""

    allowed: Ids
    queries: Vectors
    truth: Truth


CASES = tuple(FilterCase(kind, percent) for kind in KINDS for percent in PERCENTS)


@cache
def filter_groups(data: DenseSet, case: FilterCase, count: int = _GROUPS) -> list[FilterGroup]:
    groups = []
    for anchor in range(count):
        folder = data.folder / "filters" / f"{case.kind}-{case.percent}-{anchor}"
        if not folder.exists():
            with filling(folder) as draft:
                _make_group(data, case, anchor, draft)
        allowed, queries = np.load(folder / "allowed.npy"), np.load(folder / "queries.npy")
        groups.append(FilterGroup(allowed, queries, Truth.load(folder)))
    return groups


def random_rows(data: DenseSet, share: float) -> Ids:
    return _share_of(np.random.default_rng(0).permutation(data.count), share)


def truth_among(data: DenseSet, allowed: Ids, queries: Vectors) -> Truth:
    within = exact_neighbours(data.base[allowed], queries, data.metric)
    return Truth(allowed[within.ids], within.distances)


def _share_of(rows: Ids, share: float) -> Ids:
    return np.sort(rows[: max(10, round(len(rows) * share))])


def _make_group(data: DenseSet, case: FilterCase, anchor: int, folder: Path) -> None:
    def nearest_first(rows: Vectors) -> Ids:
        return np.argsort(np.einsum("ij,ij->i", rows, rows) - 2 * (rows @ data.queries[anchor]))

    random = np.random.default_rng(anchor)
    if case.kind == "random":
        rows, queries = random.permutation(data.count), random.permutation(len(data.queries))
    else:
        rows, queries = nearest_first(data.base), nearest_first(data.queries)
    if case.kind == "far":
        queries = random.permutation(queries[len(queries) // 2 :])

    allowed = _share_of(rows, case.percent / 100)
    chosen = data.queries[queries[:_QUERIES_PER_GROUP]]
    truth_among(data, allowed, chosen).save(folder)
    np.save(folder / "allowed.npy", allowed)
    np.save(folder / "queries.npy", chosen)
