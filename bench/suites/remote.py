"""Cold searches of a file behind a slow network, beside Paimon's, at recall 0.99."""

from bisect import bisect_left
from dataclasses import asdict
from functools import cache
from pathlib import Path
from time import perf_counter

import numpy as np

from bench.arrays import Vectors
from bench.cache import index_bytes
from bench.contestants.remote import NearmostRemote, PaimonRemote, Remote
from bench.data.dense import DenseSet, load_dense
from bench.race import line_up, provide_index, results_of, running
from bench.slow_storage import SlowStorage, Traffic
from bench.suites import Figures, Options, Results, SetResults, Suite
from bench.tables import dig, divide, judged, number, ratio, table

RECALL = 0.99
LATENCIES_MS = (2, 20)
COLD_QUERIES = 40
NLISTS = (1024, 4096)
# Bits a dimension, and a scale factor just large enough that few more lists are needed.
OUR_CODES = ((1, 30), (2, 6))
# These never reach the recall, so they probe as many lists as IVF-Flat needs.
PAIMON_COMPRESSED = ("ivf_sq", "ivf_rq", "ivf_pq")


def _flat_name(nlist: int) -> str:
    return f"paimon-ivf_flat-{nlist}"


def _contestants() -> list[Remote]:
    ours = (
        NearmostRemote(
            f"nearmost-rabitq{bits}-{nlist}",
            "ivf_rabitq",
            {"nlist": nlist, "total_bits": bits},
            refine=scale,
        )
        for nlist in NLISTS
        for bits, scale in OUR_CODES
    )
    return [
        *(PaimonRemote(_flat_name(nlist), nlist, "ivf_flat") for nlist in NLISTS),
        *(PaimonRemote(f"paimon-{kind}", NLISTS[0], kind) for kind in PAIMON_COMPRESSED),
        *ours,
    ]


def _find_width(contestant: Remote, data: DenseSet, path: Path, given: int | None) -> Figures:
    search = contestant.open_cold(SlowStorage(path))

    @cache
    def recall(nprobe: int) -> float:
        return data.truth.recall(search(data.queries, nprobe)[0].astype(np.int64))

    widest = 32
    while not given and recall(widest) < RECALL and widest < max(NLISTS):
        widest *= 2
    nprobe = given or bisect_left(range(widest), RECALL, lo=1, key=recall)
    return {"nprobe": nprobe, "recall": recall(nprobe)}


def _time_cold(contestant: Remote, data: DenseSet, path: Path, nprobe: int, ms: int) -> Figures:
    storage = SlowStorage(path, ms / 1000)

    def timed(queries: Vectors) -> tuple[float, Traffic, Traffic]:
        """On an index that has just been opened, which is counted but not timed."""
        storage.latency = 0
        search = contestant.open_cold(storage)
        opening, storage.latency, start = storage.take_traffic(), ms / 1000, perf_counter()
        search(queries, nprobe)
        return perf_counter() - start, storage.take_traffic(), opening

    seconds, traffic, _ = zip(*map(timed, data.queries[:COLD_QUERIES]), strict=True)
    batch_seconds, batch_traffic, opening = timed(data.queries)
    means = {key: float(np.mean([vars(one)[key] for one in traffic])) for key in vars(opening)}
    return {
        "open": asdict(opening),
        "one": means | {"p95_seconds": float(np.percentile(seconds, 95))},
        "batch": asdict(batch_traffic) | {"qps": len(data.queries) / batch_seconds},
    }


def measure(source: str, options: Options) -> SetResults:
    data = load_dense(source)
    with line_up(_contestants(), data, options) as entrants:
        for entrant in entrants:
            with entrant.attempt():
                provide_index(entrant, options)
        for entrant in [] if options.prepare else running(entrants):
            with entrant.attempt():
                subject = (entrant.contestant, data, entrant.folder / "index")
                is_lossy = entrant.contestant.name.removeprefix("paimon-") in PAIMON_COMPRESSED
                flat_nprobe = dig(results_of(entrants), _flat_name(NLISTS[0]), "nprobe")
                figures = entrant.figures
                figures |= entrant.run_alone(
                    _find_width, *subject, flat_nprobe if is_lossy else None
                )
                figures["file_bytes"] = index_bytes(entrant.folder)
                for ms in LATENCIES_MS:
                    figures[f"{ms}ms"] = entrant.run_alone(
                        _time_cold, *subject, figures["nprobe"], ms
                    )
    return results_of(entrants)


def tables(results: Results) -> list[str]:
    return [_traffic_table(results), _speed_table(results), _ratio_table(results)]


def _traffic_table(results: Results) -> str:
    rows = []
    for data, contestants in results.items():
        for name, figures in contestants.items():
            row = [data, name, number(figures.get("nprobe")), number(figures.get("recall"), 4)]
            counted = figures.get(f"{LATENCIES_MS[-1]}ms")
            row.append(number(dig(counted, "open", "bytes"), 2, 1e-6))
            for mode in ("one", "batch"):
                row.append(number(dig(counted, mode, "bytes"), 2, 1e-6))
                row += [
                    number(dig(counted, mode, "requests")),
                    number(dig(counted, mode, "rounds"), 1),
                ]
            rows.append(row)
    header = ["Set", "Index", "nprobe", "Recall", "Open MB", "One: MB", "Requests", "Rounds"]
    header += ["Batch: MB", "Requests", "Rounds"]
    return table("What a cold query, and a cold batch of 1,000, read", header, rows)


def _speed_table(results: Results) -> str:
    rows = [
        [
            data,
            name,
            *(number(dig(figures, f"{ms}ms", "one", "p95_seconds"), 0, 1e3) for ms in LATENCIES_MS),
            *(number(dig(figures, f"{ms}ms", "batch", "qps")) for ms in LATENCIES_MS),
        ]
        for data, contestants in results.items()
        for name, figures in contestants.items()
    ]
    header = ["Set", "Index", *(f"P95 ms, {ms} ms" for ms in LATENCIES_MS)]
    header += [f"Batch QPS, {ms} ms" for ms in LATENCIES_MS]
    return table("Cold searches on all cores, at 100 MB/s and this delay a round", header, rows)


def _ratio_row(ours: Figures, flat: Figures | None) -> list[str]:
    def lead(ms: int, *path: str) -> float | None:
        return divide(dig(flat, f"{ms}ms", *path), dig(ours, f"{ms}ms", *path))

    counted = ours.get(f"{LATENCIES_MS[-1]}ms")
    rounds = dig(counted, "one", "rounds")
    opened = divide(dig(counted, "open", "bytes"), dig(ours, "build", "raw_bytes"))
    return [
        ratio(lead(LATENCIES_MS[-1], "one", "bytes"), 8),
        judged(number(rounds, 1), (rounds or 0) <= 2),
        judged(number(opened, 2, 100), (opened or 0) <= 0.02),
        *(ratio(lead(ms, "one", "p95_seconds"), 3) for ms in LATENCIES_MS),
        *(ratio(divide(1, lead(ms, "batch", "qps")), 3) for ms in LATENCIES_MS),
    ]


def _ratio_table(results: Results) -> str:
    rows = [
        [data, name, *_ratio_row(ours, contestants.get(_flat_name(nlist)))]
        for data, contestants in results.items()
        for name, ours in contestants.items()
        if (nlist := dig(ours, "settings", "options", "nlist"))
    ]
    header = ["Set", "Index", "Fewer bytes (≥ 8)", "Rounds (≤ 2)", "Open, % of raw (≤ 2)"]
    header += [f"{figure}, {ms} ms (≥ 3)" for figure in ("P95", "Batch") for ms in LATENCIES_MS]
    return table("Our lead over Paimon's IVF-Flat with as many lists", header, rows)


SUITE = Suite("Cold searches over a network", measure, tables, data_sets=("sift",))
