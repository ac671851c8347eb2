"""From a new process to the first answer of a million small documents."""

from pathlib import Path
from time import perf_counter

from bench.contestants.databases import (
    Database,
    Documents,
    LanceTable,
    NearmostCollection,
    ZvecCollection,
)
from bench.data.dense import DenseSet, load_dense
from bench.machine import PeakMemory
from bench.race import ROUNDS, line_up, provide_index, results_of, running
from bench.suites import Figures, Options, Results, SetResults, Suite
from bench.tables import dig, divide, least, megabytes, number, ratio, table

DOCUMENTS = Documents(rows=1_000_000, dimension=16)
CONTESTANTS: tuple[Database, ...] = (
    NearmostCollection("nearmost", DOCUMENTS),
    ZvecCollection("zvec", DOCUMENTS, 8, 20),
    LanceTable("lancedb", DOCUMENTS, graph=False),
)
WIDTH = 20


def measure(source: str, options: Options) -> SetResults:
    data = load_dense(source)
    with line_up(CONTESTANTS, data, options) as entrants:
        for entrant in entrants:
            with entrant.attempt():
                provide_index(entrant, options)
        for _ in range(0 if options.prepare else ROUNDS):
            for entrant in running(entrants):
                with entrant.attempt():
                    taken = entrant.run_alone(_reopen, entrant.contestant, data, entrant.folder)
                    if taken["seconds"] < entrant.figures.get("seconds", float("inf")):
                        entrant.figures |= taken
    return results_of(entrants)


def _reopen(database: Database, data: DenseSet, folder: Path) -> Figures:
    database.library()
    query = DOCUMENTS.queries(data)[0]
    peak, start = PeakMemory(), perf_counter()
    database.connect(data, folder)(WIDTH)((query, None))
    return {"seconds": perf_counter() - start, "peak_bytes": peak.bytes()}


def tables(results: Results) -> list[str]:
    names = [contestant.name for contestant in CONTESTANTS]
    rows = []
    for data, contestants in results.items():
        seconds = [dig(contestants, name, "seconds") for name in names]
        rows.append(
            [
                data,
                *(number(taken, 1, 1e3) for taken in seconds),
                ratio(divide(least(seconds[1:]), seconds[0]), 1),
                *(megabytes(dig(contestants, name, "peak_bytes")) for name in names),
            ]
        )
    header = ["Set", *(f"{name} ms" for name in names), "Lead (≥ 1)"]
    header += [f"{name} MB" for name in names]
    return [table("Open and first answer, and the memory touched", header, rows)]


SUITE = Suite("Collections: reopening", measure, tables, data_sets=("sift",))
