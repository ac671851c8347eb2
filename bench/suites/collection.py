"""Loading a collection and querying it under filters, beside zvec and LanceDB."""

from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np

from bench.contestants import K, Request
from bench.contestants.databases import (
    Database,
    Documents,
    LanceTable,
    NearmostCollection,
    NearmostIvfCollection,
    Question,
    ZvecCollection,
)
from bench.curves import qps_at
from bench.data.dense import DenseSet, load_dense
from bench.data.truth import Truth, joined, smallest
from bench.entrant import Entrant
from bench.race import Heat, line_up, provide_index, race, results_of, running
from bench.suites import Figures, Options, Results, SetResults, Suite
from bench.tables import dig, divide, family, least, most, number, ratio, table
from bench.worker import Searcher, Timing, time_calls

DOCUMENTS = Documents(rows=60_000)
CONTESTANTS: tuple[Database, ...] = (
    NearmostCollection("nearmost-hnsw", DOCUMENTS),
    NearmostIvfCollection("nearmost-ivf", DOCUMENTS),
    ZvecCollection("zvec-m16", DOCUMENTS, 16, 40),
    ZvecCollection("zvec-m24", DOCUMENTS, 24, 120),
    LanceTable("lancedb-hnsw", DOCUMENTS, graph=True),
    LanceTable("lancedb-ivf", DOCUMENTS, graph=False),
)
OURS = ("nearmost-hnsw", "nearmost-ivf")
PEERS = ("zvec", "lancedb")
PERCENTS = (100, 50, 10, 1, 0.1)
WIDTHS = (10, 20, 40, 80, 160, 320, 640)
QUERIES = 100
RECALL = 0.95
LOAD_TARGET, INDEXED_TARGET, QUERY_TARGET = 3, 5, 4


def measure(source: str, options: Options) -> SetResults:
    data = load_dense(source)
    with line_up(CONTESTANTS, data, options) as entrants:
        for entrant in entrants:
            with entrant.attempt():
                provide_index(entrant, options, timed=True)
                entrant.figures["rows"] = min(DOCUMENTS.rows, data.count)
                entrant.figures["cases"] = {str(p): _points(entrant, p) for p in PERCENTS}
        for percent in PERCENTS:
            race(
                [
                    Heat(entrant, partial(entrant.ask, _time, percent, point["width"]), point)
                    for entrant in running(entrants)
                    for point in entrant.figures["cases"][str(percent)]
                ]
            )
    return results_of(entrants)


@cache
def _workload(data: DenseSet, percent: float) -> tuple[list[Question], Truth]:
    """Each query has a filter of its own, so that no contestant can reuse an earlier one."""
    vectors, ranks = DOCUMENTS.vectors(data).astype(np.float64), DOCUMENTS.ranks(data)
    queries = data.queries[:QUERIES]
    distances = np.einsum("ij,ij->i", vectors, vectors) - 2 * queries @ vectors.T
    passing = round(len(ranks) * percent / 100)
    starts = np.random.default_rng(1).integers(len(ranks) - passing + 1, size=QUERIES)
    questions: list[Question] = []
    truths = []
    for query, row, start in zip(queries, distances, starts, strict=True):
        text = f"rank >= {start} AND rank < {start + passing}"
        questions.append((query, text if percent < 100 else None))
        passes = (ranks >= start) & (ranks < start + passing)
        truths.append(smallest(np.where(passes, row, np.inf)[None]))
    return questions, joined(truths)


def _points(entrant: Entrant, percent: float) -> list[Figures]:
    """The widths on either side of the recall."""
    points: list[Figures] = []
    for width in (5, *WIDTHS) if entrant.contestant.name.endswith("ivf") else WIDTHS:
        points.append({"width": width, "recall": entrant.ask(_recall, percent, width)})
        if points[-1]["recall"] >= RECALL:
            break
    return points[-2:]


def _recall(searcher: Searcher, percent: float, width: int) -> float:
    questions, truth = _workload(searcher.data, percent)
    ask: Any = searcher.prepare(Request(width)).call
    found = [[*map(int, filter(None, ask(question))), *[-1] * K][:K] for question in questions]
    return truth.recall(np.array(found))


def _time(searcher: Searcher, percent: float, width: int) -> Timing:
    ask = searcher.prepare(Request(width)).call
    calls: list[Any] = [(ask, question) for question in _workload(searcher.data, percent)[0]]
    return time_calls(calls, limit=0.08)


def tables(results: Results) -> list[str]:
    return [_load_table(results), _query_table(results)]


def _seconds(figures: Figures, *steps: str) -> float | None:
    taken = [dig(figures, "build", f"{step}_seconds") for step in steps]
    return None if None in taken else sum(taken)


def _load_table(results: Results) -> str:
    rows = []
    for (data, contestants), ours in product(results.items(), OURS):
        load, indexed = (
            [
                least(_seconds(figures, *steps) for figures in family(contestants, name).values())
                for name in (ours, *PEERS)
            ]
            for steps in (["build"], ["build", "save"])
        )
        count = dig(contestants, ours, "rows")
        rows.append(
            [
                data,
                ours,
                *(number(divide(count, seconds)) for seconds in load),
                ratio(divide(load[1], load[0]), LOAD_TARGET),
                *(number(seconds, 2) for seconds in indexed),
                ratio(divide(least(indexed[1:]), indexed[0]), INDEXED_TARGET),
                number(dig(contestants, ours, "build", "info", "immutable_segments")),
            ]
        )
    header = ["Set", "Ours", "Docs/s", *PEERS, f"/ zvec (≥ {LOAD_TARGET})", "Indexed, s", *PEERS]
    header += [f"Lead (≥ {INDEXED_TARGET})", "Segments"]
    return table("Loading in batches of 1,000, and the time from empty to indexed", header, rows)


def _speed(figures: Figures, percent: float) -> float | None:
    points = dig(figures, "cases", str(percent)) or []
    return qps_at([(point["recall"], point["qps"]) for point in points if "qps" in point], RECALL)


def _query_table(results: Results) -> str:
    rows = []
    for data, contestants in results.items():
        for percent in PERCENTS:
            speeds = [
                most(_speed(figures, percent) for figures in family(contestants, name).values())
                for name in (*OURS, *PEERS)
            ]
            leads = [ratio(divide(speed, most(speeds[2:])), QUERY_TARGET) for speed in speeds[:2]]
            passing = "no filter" if percent == 100 else f"{percent}%"
            rows.append([data, passing, *map(number, speeds), *leads])
    header = ["Set", "Passing", *OURS, *PEERS, f"hnsw's lead (≥ {QUERY_TARGET})", "ivf's lead"]
    return table(f"Queries a second at recall {RECALL}, one query a call", header, rows)


SUITE = Suite("Collections: loading and queries", measure, tables, data_sets=("sift", "fashion"))
