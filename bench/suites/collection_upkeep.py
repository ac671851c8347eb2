"""What a collection adds to a query: on one segment, and during upserts and compaction."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from threading import Event
from time import perf_counter, sleep
from typing import Any

import numpy as np

from bench.arrays import Vectors
from bench.contestants import K
from bench.contestants.databases import Documents, NearmostCollection
from bench.data.dense import DenseSet, load_dense
from bench.data.truth import exact_neighbours
from bench.paths import scratch_folder
from bench.race import run_unopposed
from bench.suites import Figures, Options, Results, SetResults, Suite
from bench.tables import divide, judged, number, ratio, table

OURS = NearmostCollection("nearmost", Documents(rows=100_000))
EF = 64
UPSERTS_A_SECOND, UPSERTS_A_CALL, BUSY_SECONDS = 1000, (100, 10), 8
OVERHEAD_TARGET, SLOWDOWN_TARGET, RECALL_LOSS_TARGET = 10, 3, 0.02


def measure(source: str, options: Options) -> SetResults:
    return run_unopposed(OURS, _measure, load_dense(source), options)


def _latencies(call: Callable[[Vectors], object], queries: Vectors, seconds: float) -> Any:
    stamps = [perf_counter()]
    for query in cycle(list(queries)):
        call(query)
        stamps.append(perf_counter())
        if stamps[-1] > stamps[0] + seconds:
            break
    return np.diff(stamps) * 1e6


def _measure(data: DenseSet) -> Figures:
    nm, vectors = OURS.library(), OURS.documents.vectors(data).copy()
    with scratch_folder() as folder, OURS.load(data, folder) as collection:

        def query(vector: Vectors) -> Any:
            return collection.query("vector", vector, K, ef=EF, threads=1).keys

        def median(call: Callable[[Vectors], object]) -> float:
            return float(np.median(_latencies(call, data.queries, 0.2)))

        figures: Figures = {"loaded": collection.stats()}
        collection.flush(progress=False)
        figures["flushed_segments"] = collection.stats()["immutable_segments"]
        figures["flushed_us"] = min(median(query) for _ in range(3))
        collection.optimize(progress=False)
        index = nm.open(next((folder / "db").glob("*.index")))
        alone = lambda vector: index.search(vector, K, ef=EF, threads=1).ids  # noqa: E731
        rounds = [(median(query), median(alone)) for _ in range(5)]
        figures["one_segment_us"], figures["index_us"] = np.min(rounds, axis=0).tolist()

        figures["idle_p99_us"] = float(np.percentile(_latencies(query, data.queries, 2), 99))
        figures["busy"] = [
            _while_busy(collection, query, data, vectors, size) for size in UPSERTS_A_CALL
        ]
    return figures


def _while_busy(
    collection: Any, query: Callable[[Vectors], Any], data: DenseSet, vectors: Vectors, size: int
) -> Figures:
    done, queries = Event(), data.queries[:300]
    with ThreadPoolExecutor(2) as pool:
        upserts = pool.submit(_upsert_until, done, collection, vectors, size)
        compactions = pool.submit(_compact_until, done, collection)
        latencies = _latencies(query, data.queries, BUSY_SECONDS)
        done.set()
        upserts.result()
        # While the last compaction still runs, so on the worn layout.
        found = np.array([list(map(int, query(vector))) for vector in queries])
    truth = exact_neighbours(vectors, queries, data.metric)
    fresh = OURS.library().build(vectors, type="hnsw", metric=data.metric, progress=False)
    return {
        "upserts_a_call": size,
        "upserts_a_second": upserts.result() / BUSY_SECONDS,
        "compactions": compactions.result(),
        "p99_us": float(np.percentile(latencies, 99)),
        "recall": truth.recall(found),
        "fresh_recall": truth.recall(fresh.search(queries, K, ef=EF).ids),
    }


def _upsert_until(done: Event, collection: Any, vectors: Vectors, size: int) -> int:
    """Swaps the vectors of the keys that it picks, and notes that in `vectors`."""
    random, start, count = np.random.default_rng(0), perf_counter(), 0
    while not done.is_set():
        rows = random.choice(len(vectors), size, replace=False)
        vectors[rows] = vectors[rows[::-1]]
        collection.upsert({"key": list(map(str, rows)), "rank": rows, "vector": vectors[rows]})
        count += size
        sleep(max(0, start + count / UPSERTS_A_SECOND - perf_counter()))
    return count


def _compact_until(done: Event, collection: Any) -> int:
    count = 0
    while not done.wait(0.05):
        collection.optimize(concurrency=1, progress=False)
        count += 1
    return count


def tables(results: Results) -> list[str]:
    ours = {data: each["nearmost"] for data, each in results.items()}
    ours = {data: figures for data, figures in ours.items() if "error" not in figures}
    return [
        table(
            f"Median microseconds for a query at ef {EF}, keys included",
            ["Set", "Index alone", "One segment", f"More (≤ {OVERHEAD_TARGET})", "Load and flush"],
            [[data, *_overhead(figures)] for data, figures in ours.items()],
        ),
        table(
            "One query thread during upserts and continuous compaction",
            [
                *("Set", "A call", "Upserts/s", "Compactions", "P99 µs", "Idle P99 µs"),
                *(f"/ idle (≤ {SLOWDOWN_TARGET})", "Recall", "Fresh build"),
            ],
            [[data, *_churn(each, busy)] for data, each in ours.items() for busy in each["busy"]],
        ),
    ]


def _overhead(figures: Figures) -> list[str]:
    more = figures["one_segment_us"] - figures["index_us"]
    return [
        number(figures["index_us"], 1),
        number(figures["one_segment_us"], 1),
        judged(number(more, 1), more <= OVERHEAD_TARGET),
        f"{number(figures['flushed_us'], 1)} on {figures['flushed_segments']} segment(s)",
    ]


def _churn(figures: Figures, busy: Figures) -> list[str]:
    loss = busy["fresh_recall"] - busy["recall"]
    counts = ("upserts_a_call", "upserts_a_second", "compactions", "p99_us")
    return [
        *(number(busy[name]) for name in counts),
        number(figures["idle_p99_us"]),
        ratio(divide(busy["p99_us"], figures["idle_p99_us"]), at_most=SLOWDOWN_TARGET),
        judged(number(busy["recall"], 3), loss <= RECALL_LOSS_TARGET),
        number(busy["fresh_recall"], 3),
    ]


SUITE = Suite("Collections: overhead and upkeep", measure, tables, data_sets=("sift", "fashion"))
