"""Exact search over every row."""

from bench.contestants.faiss import FaissFlat
from bench.contestants.nearmost import Nearmost
from bench.data.dense import load_dense
from bench.race import ALL_MODES, line_up, provide_index, race_points, results_of
from bench.suites import Options, Results, SetResults, Suite
from bench.tables import cost_table, dig, divide, number, ratio, table


def measure(source: str, options: Options) -> SetResults:
    contestants = (Nearmost("nearmost", "flat", options.build_options), FaissFlat("faiss-flat"))
    with line_up(contestants, load_dense(source), options) as entrants:
        for entrant in entrants:
            with entrant.attempt():
                provide_index(entrant, options)
                entrant.figures["points"] = [{"width": None, "recall": entrant.recall(None)}]
        if not options.prepare:
            race_points(entrants, ALL_MODES, limit=0.3)
    return results_of(entrants)


def tables(results: Results) -> list[str]:
    rows = []
    for data, contestants in results.items():
        for mode in ALL_MODES:
            ours = dig(contestants, "nearmost", "points", 0, mode.key, "qps")
            theirs = dig(contestants, "faiss-flat", "points", 0, mode.key, "qps")
            target = 2 if mode.batch else 5
            lead = ratio(divide(ours, theirs), target)
            rows.append([data, mode.title, number(ours), number(theirs), lead, f"≥ {target}"])
    header = ["Set", "Calls", "nearmost", "faiss-flat", "Ratio", "Target"]
    return [table("Queries a second", header, rows), cost_table(results)]


SUITE = Suite("Flat", measure, tables)
