"""Forty minutes of mixed writes and reads, to see that what a collection costs levels off."""

from contextlib import suppress
from pathlib import Path
from time import perf_counter, sleep, thread_time
from typing import Any

import numpy as np

from bench.contestants import K
from bench.contestants.databases import Documents, NearmostCollection
from bench.data.dense import DenseSet, load_dense
from bench.machine import PeakMemory
from bench.paths import scratch_folder
from bench.race import run_unopposed
from bench.suites import Figures, Options, Results, SetResults, Suite
from bench.tables import megabytes, number, ratio, table

OURS = NearmostCollection("nearmost", Documents(rows=100_000))
PERIODS, PERIOD_SECONDS, STEP_SECONDS = 8, 300, 0.1
UPSERTS, UPDATES, DELETES, QUERIES = 160, 20, 20, 10
GROWTH_TARGET = 1.2
COSTS = ("median_bytes", "peak_bytes", "files", "descriptors", "file_bytes", "query_us")


class _Workload:
    def __init__(self, collection: Any, data: DenseSet) -> None:
        self._collection, self._data = collection, data
        self._random = np.random.default_rng(0)
        # What each key's rank should be, or -1 once it is deleted.
        self._ranks = np.full(OURS.documents.rows, -1)
        for keys in np.array_split(np.arange(len(self._ranks)), 100):
            self._upsert(keys)

    def _upsert(self, keys: Any) -> None:
        self._ranks[keys] = self._random.integers(1000, size=len(keys))
        vectors = self._data.base[self._random.integers(self._data.count, size=len(keys))]
        self._collection.upsert({"key": _names(keys), "rank": self._ranks[keys], "vector": vectors})

    def write(self) -> None:
        keys = self._random.choice(len(self._ranks), UPSERTS + DELETES, replace=False)
        self._upsert(keys[:UPSERTS])
        updated, deleted = keys[:UPDATES], keys[UPSERTS:]
        self._ranks[updated] = 999 - self._ranks[updated]
        self._collection.update({"key": _names(updated), "rank": self._ranks[updated]})
        self._ranks[deleted] = -1
        self._collection.delete(_names(deleted))

    def query(self) -> float:
        """Checks the hits, and returns this thread's processor time."""
        vector, limit = self._random.choice(self._data.queries), self._random.choice([100, 1000])
        where = {"filter": "rank < 100"} if limit == 100 else {}
        start = thread_time()
        hits = self._collection.query("vector", vector, K, threads=1, **where)
        seconds = thread_time() - start
        ranks = [hit.fields["rank"] for hit in hits]
        expected = self._ranks[list(map(int, hits.keys))].tolist()
        if len(hits) != K or ranks != expected or max(ranks) >= limit:
            raise RuntimeError(f"a query gave the ranks {ranks}, and {expected} were written")
        return seconds


def _names(keys: Any) -> list[str]:
    return list(map(str, keys))


def _period(workload: _Workload, folder: Path, memory: PeakMemory) -> Figures:
    memory.forget_peak()
    start, seconds, samples, resident = perf_counter(), [], [], []
    while perf_counter() < start + PERIOD_SECONDS:
        workload.write()
        seconds += [workload.query() for _ in range(QUERIES)]
        resident.append(memory.present_bytes())
        sizes = []
        for file in folder.iterdir():
            with suppress(FileNotFoundError):  # A merge has just removed it.
                sizes.append(file.stat().st_size)
        samples.append((len(sizes), len(list(Path("/proc/self/fd").iterdir())), sum(sizes)))
        sleep(max(0, start + len(samples) * STEP_SECONDS - perf_counter()))
    costs = [
        float(np.median(resident)),
        memory.bytes(),
        *np.max(samples, axis=0).tolist(),
        1e6 * float(np.median(seconds)),
    ]
    writes = len(samples) * (UPSERTS + UPDATES + DELETES)
    return {"writes_a_second": writes / PERIOD_SECONDS, **dict(zip(COSTS, costs, strict=True))}


def _measure(data: DenseSet) -> Figures:
    data.base.sum()  # So that the mapped rows are resident before memory is counted.
    memory = PeakMemory()
    with scratch_folder() as folder, OURS.load(data, folder) as collection:
        workload = _Workload(collection, data)
        return {"periods": [_period(workload, folder / "db", memory) for _ in range(PERIODS)]}


def measure(source: str, options: Options) -> SetResults:
    return run_unopposed(OURS, _measure, load_dense(source), options)


def tables(results: Results) -> list[str]:
    rows = []
    for data, contestants in results.items():
        periods = contestants["nearmost"].get("periods", [])
        for index, period in enumerate(periods, 1):
            costs = [(megabytes if "bytes" in cost else number)(period[cost]) for cost in COSTS]
            minute = number(index * PERIOD_SECONDS / 60)
            rows.append([data, minute, number(period["writes_a_second"]), *costs])
        if periods:
            growth = (periods[-1][cost] / periods[1][cost] for cost in COSTS)
            judged = [ratio(each, at_most=GROWTH_TARGET) for each in growth]
            rows.append([data, f"last / second (≤ {GROWTH_TARGET})", "", *judged])
    header = [
        "Set",
        "Up to minute",
        "Writes a second",
        "Median memory MB",
        "Peak memory MB",
        "Most files",
    ]
    header += ["Most descriptors", "Most disk MB", "Median query µs"]
    return [table("Costs in each period", header, rows)]


SUITE = Suite("Collections: a long mixed workload", measure, tables, data_sets=("sift",))
