"""Filtered graph search at our default settings, against Faiss's best plan at equal recall."""

from functools import partial
from itertools import chain
from statistics import mean

import numpy as np

from bench.contestants import Request
from bench.contestants.faiss import FaissFlat, FaissHnsw
from bench.contestants.nearmost import OUR_GRAPHS, our_graphs
from bench.curves import qps_at
from bench.data.dense import load_dense
from bench.data.filters import CASES, FilterCase, filter_groups
from bench.entrant import Entrant
from bench.machine import CORES
from bench.race import Heat, line_up, provide_index, race, results_of, running
from bench.suites import Figures, Options, Results, SetResults, Suite
from bench.suites.graph import FAISS_GRAPHS
from bench.tables import dig, divide, family, judged, most, number, ratio, table
from bench.worker import Searcher, Timing, time_calls

FAISS_SCANS = (FaissFlat("faiss-flat"), FaissFlat("faiss-flat-ids", id_array=True))
FAISS_WIDTHS = (10, 20, 40, 80, 160, 320, 640, 1280, 2560, 5120)
RECALL_TARGET, LEAD_TARGET = 0.95, 3


def measure(source: str, options: Options) -> SetResults:
    data = load_dense(source)
    for case in CASES:
        filter_groups(data, case)
    contestants = (*our_graphs(options.build_options), *FAISS_GRAPHS, *FAISS_SCANS)
    with line_up(contestants, data, options) as entrants:
        for entrant in entrants:
            with entrant.attempt():
                provide_index(entrant, options)
                entrant.figures["cases"] = {case.name: _points(entrant, case) for case in CASES}
        for case in () if options.prepare else CASES:
            race(
                [
                    Heat(entrant, partial(entrant.ask, _time, case, point["width"]), point)
                    for entrant in running(entrants)
                    for point in entrant.figures["cases"][case.name]
                ]
            )
    return results_of(entrants)


def _points(entrant: Entrant, case: FilterCase) -> list[Figures]:
    def point(width: int | None) -> Figures:
        key = f"{case.name} at {width}"
        return {"width": width, "recall": entrant.remembered(key, _recall, case, width)}

    if not isinstance(entrant.contestant, FaissHnsw):
        return [point(None)]
    points = []
    for width in FAISS_WIDTHS:
        points.append(point(width))
        if points[-1]["recall"] == 1:
            break
    # Only the widths near the target are worth timing, and the last one below them.
    first = next((i for i, p in enumerate(points) if p["recall"] >= RECALL_TARGET), len(points))
    return points[max(first - 1, 0) :]


def _recall(searcher: Searcher, case: FilterCase, width: int | None) -> float:
    recalls = []
    for group in filter_groups(searcher.data, case):
        search = searcher.prepare(Request(width, CORES, allowed=group.allowed))
        # One query a call, as it is timed: a batch might take another plan.
        found = [search.ids(search.call(query)) for query in searcher.one_by_one(group.queries)]
        recalls.append(group.truth.recall(np.vstack(found)))
    return mean(recalls)


def _time(searcher: Searcher, case: FilterCase, width: int | None) -> Timing:
    calls_by_group = []
    for group in filter_groups(searcher.data, case):
        call = searcher.prepare(Request(width, allowed=group.allowed)).call
        calls_by_group.append([(call, query) for query in searcher.one_by_one(group.queries)])
        call(calls_by_group[-1][-1][1])
    # The groups take turns, so that a round that is cut short has seen them all.
    return time_calls(list(chain.from_iterable(zip(*calls_by_group, strict=True))), limit=0.05)


def tables(results: Results) -> list[str]:
    return [_table(results, ours) for ours in OUR_GRAPHS]


def _table(results: Results, ours: str) -> str:
    rows = []
    for data, contestants in results.items():
        for case in CASES:
            point = dig(contestants, ours, "cases", case.name, 0)
            recall, qps = dig(point, "recall"), dig(point, "qps")
            equal_recall = RECALL_TARGET if recall is None else recall
            walks = _curves(contestants, "faiss-hnsw", case)
            walk = most(qps_at(curve, equal_recall) for curve in walks)
            peak = most(reached for curve in walks for reached, _ in curve)
            scan = most(speed for _, speed in chain(*_curves(contestants, "faiss-flat", case)))
            rows.append(
                [
                    data,
                    case.name,
                    judged(number(recall, 3), equal_recall >= RECALL_TARGET),
                    number(qps),
                    number(walk) if walk or peak is None else f"stops at recall {peak:.3f}",
                    number(scan),
                    ratio(divide(qps, most([walk, scan])), LEAD_TARGET),
                ]
            )
    header = ["Set", "Filter", f"Recall (≥ {RECALL_TARGET})", ours, "Faiss HNSW", "Faiss scan"]
    header.append(f"/ the better (≥ {LEAD_TARGET})")
    return table(f"Queries a second at the recall of {ours}, one query a call", header, rows)


def _curves(
    contestants: SetResults, prefix: str, case: FilterCase
) -> list[list[tuple[float, float]]]:
    return [
        [(point["recall"], point["qps"]) for point in figures["cases"][case.name]]
        for figures in family(contestants, prefix).values()
        if "error" not in figures
    ]


SUITE = Suite("Filtered graph search", measure, tables)
