"""Generated vectors, up to five times the memory budget, written to a file and searched there."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from bench import worker
from bench.arrays import Ids, Vectors
from bench.contestants import K
from bench.contestants.nearmost import Nearmost
from bench.machine import CORES, PeakMemory
from bench.paths import scratch_folder
from bench.suites import Figures, Options, Results, SetResults, Suite
from bench.tables import judged, megabytes, number, table

BUDGET = 2**30
DIMENSION = 128
RECALL = 0.95
TYPES = ("diskann", "ivf_flat")
# Lists that are being read and scanned come on top of the cached ones.
_LIST_CACHE = 3 * BUDGET // 4
_BATCH = 20_000
_QUERIES = 200
_WIDTHS = tuple(round(10 * 2 ** (step / 2)) for step in range(16))


@dataclass(frozen=True)
class Generated:
    """Overlapping clusters in 16 dimensions, mapped to 128 and given a little noise."""

    count: int

    def draw(self, seed: int, rows: int) -> Vectors:
        fixed, random = np.random.default_rng(0), np.random.default_rng(seed)
        centres = fixed.standard_normal((1000, 16), np.float32)
        mapping = fixed.standard_normal((16, DIMENSION), np.float32)
        latent = 2 * centres[random.integers(len(centres), size=rows)]
        latent += random.standard_normal(latent.shape, np.float32)
        return np.asarray(latent @ mapping + random.random((rows, DIMENSION), np.float32))

    def queries(self) -> Vectors:
        return self.draw(1, _QUERIES)

    def batches(self) -> Iterator[tuple[Ids, Vectors]]:
        for first in range(0, self.count, _BATCH):
            ids = np.arange(first, min(first + _BATCH, self.count))
            yield ids, self.draw(2 + first, len(ids))

    def truth(self) -> Ids:
        queries = self.queries().astype(np.float64)
        best, distances = np.zeros((_QUERIES, K), np.int64), np.full((_QUERIES, K), np.inf)
        for ids, rows in self.batches():
            wide = rows.astype(np.float64)
            scores = np.einsum("ij,ij->i", wide, wide) - (2 * queries) @ wide.T
            for query in np.flatnonzero(scores.min(1) < distances[:, -1]):
                near = scores[query] < distances[query, -1]
                merged = np.concatenate([distances[query], scores[query, near]])
                order = np.argsort(merged)[:K]
                best[query] = np.concatenate([best[query], ids[near]])[order]
                distances[query] = merged[order]
        return best


class _File:
    """Unlike a path, which is mapped, it keeps the page cache out of the process's memory."""

    def __init__(self, path: Path) -> None:
        self._descriptor = os.open(path, os.O_RDONLY)

    def pread_many(self, ranges: list[tuple[int, int]]) -> list[bytes]:
        return [os.pread(self._descriptor, length, offset) for offset, length in ranges]


def _build(contestant: Nearmost, data: Generated, path: Path) -> Figures:
    nm = contestant.library()
    options = {
        "type": contestant.type,
        "metric": "l2",
        "dimension": DIMENSION,
        **contestant.options,
    }
    peak, seconds = PeakMemory(), 0.0

    def timed(call: Any, *arguments: Any) -> Any:
        nonlocal seconds
        start = perf_counter()
        result = call(*arguments)
        seconds += perf_counter() - start
        return result

    trains = contestant.type == "ivf_flat"
    trainer = nm.Trainer(options | ({"expected_vector_count": data.count} if trains else {}))
    for _, rows in Generated(min(data.count, 300_000) if trains else 0).batches():
        timed(trainer.add, rows)
    writer = nm.Writer(timed(trainer.finish))
    for ids, rows in data.batches():
        timed(writer.add, ids, rows)
    timed(writer.write, path)
    return {"seconds": seconds, "peak_bytes": peak.bytes(), "file_bytes": path.stat().st_size}


def _search(contestant: Nearmost, queries: Vectors, truth: Ids, path: Path) -> Figures:
    """One query a call, at the first width that reaches the recall."""
    nm, peak = contestant.library(), PeakMemory()
    if contestant.type == "diskann":
        index, width_name = nm.open(path, direct_io=True, max_buffer_size=1), "list_size"
        index.optimize_for_search()
    else:
        index, width_name = nm.open(_File(path), memory_budget=_LIST_CACHE), "nprobe"
    for width in _WIDTHS:
        start = perf_counter()
        results = [index.search(query, K, threads=1, **{width_name: width}) for query in queries]
        seconds = perf_counter() - start
        recall = np.mean([np.isin(true, one.ids) for true, one in zip(truth, results, strict=True)])
        if recall >= RECALL:
            break
    return {
        "width": width,
        "recall": float(recall),
        "qps": len(queries) / seconds,
        "bytes_read": float(np.mean([one.stats.bytes_read for one in results])),
        "peak_bytes": peak.bytes(),
    }


def measure(source: str, options: Options) -> SetResults:
    data = Generated(int(float(source.removesuffix("M")) * 1e6))
    truth = data.truth()
    results = {}
    for kind in TYPES:
        settings = {"memory_budget": BUDGET, **options.build_options}
        contestant = Nearmost(f"nearmost-{kind}", kind, settings)
        if not options.wants(contestant.name):
            continue
        figures: Figures = {"version": contestant.version(), "settings": settings}
        with scratch_folder() as folder:
            with worker.start_process(contestant, CORES) as process:
                figures["build"] = process.submit(
                    _build, contestant, data, folder / "index"
                ).result()
            with worker.start_process(contestant, CORES) as process:
                arguments = (contestant, data.queries(), truth, folder / "index")
                figures["search"] = process.submit(_search, *arguments).result()
        results[contestant.name] = figures
    return results


def tables(results: Results) -> list[str]:
    def peak(stage: Figures) -> str:
        return judged(number(stage["peak_bytes"], scale=2**-20), stage["peak_bytes"] <= BUDGET)

    rows = [
        [
            data,
            name,
            number(figures["build"]["seconds"]),
            peak(figures["build"]),
            megabytes(figures["build"]["file_bytes"]),
            number(figures["search"]["recall"], 3),
            number(figures["search"]["qps"]),
            number(figures["search"]["bytes_read"], scale=1e-3),
            peak(figures["search"]),
        ]
        for data, contestants in results.items()
        for name, figures in contestants.items()
    ]
    header = ["Rows", "Index", "Build s", "Build MiB (≤ 1,024)", "File MB", "Recall"]
    header += ["Queries a second", "kB read a query", "Search MiB (≤ 1,024)"]
    return [table("Time and peak resident memory, under a budget of 1 GiB", header, rows)]


SUITE = Suite("Larger than memory", measure, tables, data_sets=("1M", "10M"))
