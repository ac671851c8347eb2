"""The recall and cost of an index's searches, at one width or across many."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import nearmost as nm
from nearmost_cli.indexes import NO_DISTANCE

# Rows past the k-th that the exact search looks at for ties.
TIE_DEPTH = 100
UNCACHED_QUERIES = 16
NEARLY_EXACT = 0.999
LEAST_GAIN = 0.001
# The library's limit on k and on a graph's width.
MOST_CANDIDATES = 100_000


class Truth(NamedTuple):
    """The ids that are right for each query, and how many of them it should find."""

    accepted: list[NDArray[np.int64]]
    expected: list[int]

    @classmethod
    def by_exact_search(cls, index: nm.Index, queries: Any, k: int, **options: Any) -> "Truth":
        """A row that ties with the k-th is as right as that one."""
        depth = min(k + TIE_DEPTH, max(k, MOST_CANDIDATES))
        result = index.search(queries, depth, linear=True, **options)
        is_right = (result.distances <= result.distances[:, [k - 1]]) & (
            result.distances != NO_DISTANCE
        )
        accepted = [ids[mask] for ids, mask in zip(result.ids, is_right, strict=True)]
        return cls(accepted, [min(k, len(ids)) for ids in accepted])

    @classmethod
    def of_neighbours(cls, neighbours: NDArray[Any]) -> "Truth":
        accepted = [ids[ids != -1].astype(np.int64) for ids in neighbours]
        return cls(accepted, [len(ids) for ids in accepted])

    def recall(self, results: Sequence[nm.SearchResult]) -> float:
        found = (
            min(int(np.isin(result.ids[result.distances != NO_DISTANCE], right).sum()), most)
            for result, right, most in zip(results, self.accepted, self.expected, strict=True)
        )
        return sum(found) / sum(self.expected)


class Point(NamedTuple):
    width: int | None
    recall: float
    queries_per_second: float
    p95_ms: float
    p99_ms: float
    lists_probed: float | None
    rows_scanned: float
    bytes_read: float


class Knob(NamedTuple):
    """The search option that sets an index's width, and its useful range."""

    name: str
    least: int
    most: int

    @classmethod
    def of(cls, info: dict[str, Any], k: int) -> "Knob | None":
        if info["type"] == "flat":
            return None
        if "nlist" in info:
            return cls("nprobe", 1, max(info["nlist"], 1))
        name = "list_size" if info["type"] == "diskann" else "ef"
        return cls(name, k, max(k, min(info["count"], MOST_CANDIDATES)))


@dataclass(frozen=True)
class Trial:
    """`uncached` is the same file with no memory budget, so that every query reads all it needs."""

    index: nm.Index
    uncached: nm.Index
    queries: Any
    truth: Truth
    options: dict[str, Any]

    def measure(self, width: int | None, **setting: Any) -> Point:
        options = self.options | setting
        # A list is read at its first use and coded at its second, so only a third pass is warm.
        self.index.search(self.queries, **options)
        options |= {"threads": 1, "progress": False}
        results, seconds = min((self._time(options) for _ in range(2)), key=lambda run: sum(run[1]))
        stats: list[Any] = [result.stats for result in results]
        cold: list[Any] = [
            self.uncached.search(query, **options).stats
            for query in self.queries[:UNCACHED_QUERIES]
        ]
        lists = [each.width for each in stats if each.plan == "lists"]
        p95, p99 = np.percentile(seconds, (95, 99)) * 1000
        return Point(
            width,
            self.truth.recall(results),
            len(seconds) / sum(seconds),
            float(p95),
            float(p99),
            float(np.mean(lists)) if lists else None,
            float(np.mean([each.rows_scanned for each in stats])),
            float(np.mean([each.bytes_read for each in cold])),
        )

    def _time(self, options: dict[str, Any]) -> tuple[list[nm.SearchResult], list[float]]:
        results, seconds = [], []
        for query in self.queries:
            start = perf_counter()
            results.append(self.index.search(query, **options))
            seconds.append(perf_counter() - start)
        return results, seconds

    def at(self, knob: Knob, width: int) -> Point:
        return self.measure(width, **{knob.name: width})

    def sweep(self, knob: Knob, target: float) -> Iterator[Point]:
        """Widens until recall levels off, and then closes in on the least width for the target."""
        recalls: dict[int, float] = {}

        def take(width: int) -> Point:
            point = self.at(knob, width)
            recalls[width] = point.recall
            return point

        width = knob.least
        while True:
            yield take(width)
            if width == knob.most or _is_wide_enough(list(recalls.values()), target):
                break
            width = min(max(width + 1, width * 3 // 2), knob.most)

        high = min((width for width, recall in recalls.items() if recall >= target), default=0)
        low = max((width for width in recalls if width < high), default=high)
        while high - low > max(1, high // 16):
            middle = (low + high) // 2
            yield take(middle)
            low, high = (low, middle) if recalls[middle] >= target else (middle, high)


def _is_wide_enough(recalls: list[float], target: float) -> bool:
    if recalls[-1] >= max(target, NEARLY_EXACT):
        return True
    # Under a narrow filter, recall can stand still for a while and then rise again.
    patience = 3 if recalls[-1] >= target else 8
    return len(recalls) > patience and 0 < recalls[-1] < recalls[-1 - patience] + LEAST_GAIN
