"""What runs inside a contestant's own process.

Separate processes keep the libraries' thread pools, memory and crashes apart.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter, process_time
from typing import Any

import numpy as np

from bench.arrays import Vectors
from bench.cache import index_bytes
from bench.contestants import Contestant, Request
from bench.data.dense import DenseSet
from bench.machine import CORES, PeakMemory


@dataclass(frozen=True)
class Timing:
    queries: int
    seconds: float
    p95_seconds: float | None = None

    @property
    def qps(self) -> float:
        return self.queries / self.seconds


def start_process(contestant: Contestant, threads: int) -> ProcessPoolExecutor:
    variable = contestant.threads_variable
    environment = {variable: str(threads)} if variable else {}
    return ProcessPoolExecutor(1, get_context("spawn"), _set_environment, (environment,))


def _set_environment(environment: dict[str, str]) -> None:
    os.environ.update(environment)


def build(contestant: Contestant, data: DenseSet, folder: Path, threads: int) -> dict[str, Any]:
    contestant.library()
    raw_bytes = data.base.nbytes  # Loads the rows before the clock and the memory count start.
    peak, cpu_start, start = PeakMemory(), process_time(), perf_counter()
    save = contestant.build(data, folder, threads)
    built = perf_counter()
    save()
    return {
        "threads": threads,
        "build_seconds": built - start,
        "save_seconds": perf_counter() - built,
        "cpu_seconds": process_time() - cpu_start,
        "peak_bytes": peak.bytes(),
        "raw_bytes": raw_bytes,
        "file_bytes": index_bytes(folder),
        "info": contestant.describe(folder),
    }


def time_calls(calls: Iterable[tuple[Callable[[Vectors], Any], Vectors]], limit: float) -> Timing:
    """Times one query after another, until they run out or `limit` seconds have passed."""
    stamps = [perf_counter()]
    deadline = stamps[0] + limit
    for call, query in calls:
        call(query)
        stamps.append(now := perf_counter())
        if now > deadline and len(stamps) > 5:
            break
    p95 = float(np.percentile(np.diff(stamps), 95))
    return Timing(len(stamps) - 1, stamps[-1] - stamps[0], p95)


class Searcher:
    """An open index, and the measurements that can be taken of it."""

    def __init__(self, contestant: Contestant, data: DenseSet, folder: Path) -> None:
        contestant.library()
        self.contestant, self.data = contestant, data
        self._peak, start = PeakMemory(), perf_counter()
        self.prepare = contestant.open(data, folder)
        self._open_seconds = perf_counter() - start

    def footprint(self) -> dict[str, float]:
        return {"open_seconds": self._open_seconds, "search_peak_bytes": self._peak.bytes()}

    def one_by_one(self, queries: Vectors) -> Sequence[Vectors]:
        return list(queries[:, None] if self.contestant.takes_only_matrices else queries)

    def recall(self, width: int | None) -> float:
        search = self.prepare(Request(width, CORES, batch=True))
        return self.data.truth.recall(search.ids(search.call(self.data.queries)).astype(np.int64))

    def time(self, request: Request, limit: float) -> Timing:
        call, queries = self.prepare(request).call, self.data.queries
        # The warm-up uses the last queries, so that it leaves no timed query's rows in a cache.
        if not request.batch:
            singles = self.one_by_one(queries)
            call(singles[-1])
            return time_calls([(call, query) for query in singles], limit)
        trial = _time_batch(call, queries[-8 * request.threads :])
        if not self.contestant.shares_work_in_a_batch:
            queries = queries[: max(16 * request.threads, int(trial.qps * limit))]
        return _time_batch(call, queries)


def _time_batch(call: Callable[[Vectors], Any], queries: Vectors) -> Timing:
    start = perf_counter()
    call(queries)
    return Timing(len(queries), perf_counter() - start)


_searchers: list[Searcher] = []


def open_searcher(contestant: Contestant, data: DenseSet, folder: Path) -> None:
    _searchers.append(Searcher(contestant, data, folder))


def with_searcher(measure: Callable[..., Any], *arguments: Any) -> Any:
    return measure(_searchers[-1], *arguments)
