"""The default index and search, on data and calls of many shapes, against the fastest peer."""

import os
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from time import perf_counter

import numpy as np

from bench.contestants import Contestant, Request
from bench.contestants.faiss import FaissFlat, FaissHnsw
from bench.contestants.nearmost import Nearmost
from bench.contestants.symphonyqg import SymphonyQg
from bench.curves import LARGEST_EF, qps_at
from bench.data.dense import DenseSet
from bench.data.filters import random_rows, truth_among
from bench.data.truth import Truth
from bench.data.untuned import UNTUNED_SETS, load_untuned
from bench.entrant import Entrant
from bench.machine import CORES
from bench.race import Heat, line_up, provide_index, race, results_of, running
from bench.suites import Figures, Options, Results, SetResults, Suite
from bench.tables import DASH, dig, divide, judged, least, mean_ratio, most, number, ratio, table
from bench.worker import Searcher, Timing

RECALL = 0.95
AUTO = Nearmost("nearmost-auto", "auto")
OTHER_TYPES = tuple(
    Nearmost(f"nearmost-{kind}", kind) for kind in ("flat", "vamana", "hnsw", "ivf")
)
PEERS = (
    SymphonyQg("symphonyqg", 32, 100),
    FaissHnsw("faiss-hnsw", 16, 100),
    FaissFlat("faiss-flat", id_array=True),
)


@dataclass(frozen=True)
class Case:
    name: str
    request: Request
    allowed_share: float | None = None


USUAL = Case("k 10", Request())
CASES = (
    Case("k 1", Request(k=1)),
    USUAL,
    Case("k 100", Request(k=100)),
    Case("k 1,000", Request(k=1000)),
    Case("batch", Request(batch=True)),
    Case("batch, all cores", Request(batch=True, threads=CORES)),
    Case("10% pass", Request(), 0.1),
    Case("1% pass", Request(), 0.01),
)


def measure(source: str, options: Options) -> SetResults:
    data = load_untuned(source)
    with line_up((AUTO, *OTHER_TYPES, *PEERS), data, options) as entrants:
        for entrant in entrants:
            with entrant.attempt():
                provide_index(entrant, options)
                entrant.figures["cases"] = {
                    case.name: _points(entrant, case) for case in _cases_of(entrant.contestant)
                }
        for case in () if options.prepare else CASES:
            race(
                [
                    Heat(entrant, partial(entrant.ask, _time, case, point["width"]), point)
                    for entrant in running(entrants)
                    for point in entrant.figures["cases"].get(case.name, [])
                ]
            )
    # A file leaves the page cache only once no process maps it.
    for entrant in running(entrants):
        if entrant.contestant not in OTHER_TYPES:
            cold = entrant.run_alone(_cold_seconds, entrant.contestant, data, entrant.folder)
            entrant.figures["cold_seconds"] = cold
    return results_of(entrants)


def _cases_of(contestant: Contestant) -> list[Case]:
    if contestant in OTHER_TYPES:
        return [USUAL]
    takes_filters = not isinstance(contestant, SymphonyQg)
    return [case for case in CASES if takes_filters or not case.allowed_share]


def _points(entrant: Entrant, case: Case) -> list[Figures]:
    """Our default, a scan, or the two widths of a peer's graph that lie around the recall."""

    def point(width: int | None) -> Figures:
        key = f"{case.request.k} of {case.allowed_share} at {width}"
        return {"width": width, "recall": entrant.remembered(key, _recall, case, width)}

    if not isinstance(entrant.contestant, SymphonyQg | FaissHnsw):
        return [point(None)]
    points = [point(max(case.request.k, 4))]
    while points[-1]["recall"] < RECALL and points[-1]["width"] < LARGEST_EF:
        points.append(point(2 * points[-1]["width"]))
    return points[-2:]


_allowed = cache(random_rows)


def _request(data: DenseSet, case: Case, width: int | None) -> Request:
    allowed = _allowed(data, case.allowed_share) if case.allowed_share else None
    return replace(case.request, width=width, allowed=allowed)


@cache
def _truth(data: DenseSet, share: float | None) -> Truth:
    return data.truth if share is None else truth_among(data, _allowed(data, share), data.queries)


def _recall(searcher: Searcher, case: Case, width: int | None) -> float:
    data = searcher.data
    search = searcher.prepare(replace(_request(data, case, width), threads=CORES))
    found = search.ids(search.call(data.queries)).astype(np.int64)
    return _truth(data, case.allowed_share).recall(found)


def _time(searcher: Searcher, case: Case, width: int | None) -> Timing:
    return searcher.time(_request(searcher.data, case, width), limit=0.04)


def _cold_seconds(contestant: Contestant, data: DenseSet, folder: Path) -> float:
    """From a file that is not in the page cache to the first answer."""
    library, query = contestant.library(), data.queries[:1]
    with (folder / "index").open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    start = perf_counter()
    if contestant.is_ours:
        library.open(folder / "index").search(query)
    else:
        contestant.open(data, folder)(Request(width=64)).call(query)
    return perf_counter() - start


def tables(results: Results) -> list[str]:
    return [_lead_table(results), _default_table(results)]


def _qps(figures: Figures, case: Case, recall: float) -> float | None:
    points = dig(figures, "cases", case.name) or []
    return qps_at([(point["recall"], point["qps"]) for point in points if "qps" in point], recall)


def _lead(contestants: SetResults, case: Case) -> float | None:
    ours = dig(contestants, AUTO.name, "cases", case.name, 0)
    if not ours:
        return None
    recall = min(RECALL, ours["recall"])
    peers = (contestants.get(peer.name, {}) for peer in PEERS)
    return divide(ours.get("qps"), most(_qps(figures, case, recall) for figures in peers))


def _lead_table(results: Results) -> str:
    leads = {data: [_lead(each, case) for case in CASES] for data, each in results.items()}
    rows = [[data, *(ratio(lead, 1) for lead in own)] for data, own in leads.items()]
    means = (mean_ratio(column) for column in zip(*leads.values(), strict=True))
    rows.append(["Geometric mean", *(ratio(lead, 2) for lead in means)])
    header = ["Set", *(case.name for case in CASES)]
    return table(
        "Our default's throughput over the fastest peer's (each ≥ 1, mean ≥ 2)", header, rows
    )


def _default_table(results: Results) -> str:
    rows = []
    for data, contestants in results.items():
        ours = contestants[AUTO.name]
        recall = min(points[0]["recall"] for points in ours["cases"].values())
        qps = dig(ours, "cases", USUAL.name, 0, "qps")
        others = (
            dig(contestants, kind.name, "cases", USUAL.name, 0, "qps") for kind in OTHER_TYPES
        )
        cold = least(dig(contestants, peer.name, "cold_seconds") for peer in PEERS)
        rows.append(
            [
                data,
                dig(ours, "build", "info", "type") or DASH,
                number(dig(ours, "build", "build_seconds"), 2),
                judged(f"{recall:.3f}", recall >= RECALL - 0.01),
                number(qps),
                ratio(divide(qps, most(others)), 0.8),
                number(ours["cold_seconds"], 1, 1e3),
                number(cold, 1, 1e3),
            ]
        )
    header = ["Set", "Type chosen", "Build s", "Least recall", "Queries a second, k 10"]
    header += ["/ our best type (≥ 0.8)", "Cold ms", "Best peer's cold ms"]
    return table("What the default chooses and gives", header, rows)


SUITE = Suite("Defaults on other data", measure, tables, data_sets=UNTUNED_SETS)
