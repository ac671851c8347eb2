"""Sparse inner product: exact search, and approximate search at equal recall."""

from typing import cast

from bench.contestants import Contestant
from bench.contestants.sparse import (
    SEISMIC_SEARCHES,
    NearmostSparse,
    NumberedSet,
    ScipyProduct,
    Seismic,
    ZvecSparse,
)
from bench.curves import qps_at
from bench.data.dense import DenseSet
from bench.data.sparse import SPARSE_SETS
from bench.entrant import Entrant
from bench.plots import measured_points
from bench.race import ONE, line_up, provide_index, race_points, results_of
from bench.suites import Options, Results, SetResults, Suite
from bench.tables import dig, divide, family, least, megabytes, most, number, ratio, table

PEERS: tuple[Contestant, ...] = (
    ScipyProduct("scipy"),
    ZvecSparse("zvec-flat"),
    ZvecSparse("zvec-hnsw", 16, 100),
    Seismic("seismic-default", 3500, 0.1, 0.4),
    Seismic("seismic-fine", 3500, 0.2, 0.8),
)
RECALLS = (0.80, 0.90, 0.95)
# The last is the most that zvec takes.
GRAPH_WIDTHS = (16, 32, 64, 128, 256, 512, 1024, 2048)
FAMILIES = ("nearmost-flat", "nearmost-hnsw", "scipy", "zvec-flat", "zvec-hnsw", "seismic")
# Ours, the peer, the recall and the least ratio.
TARGETS = (
    ("nearmost-flat", "scipy", 0.99, 5),
    ("nearmost-flat", "zvec-flat", 0.99, 5),
    ("nearmost-flat", "seismic", 0.95, 1),
    ("nearmost-hnsw", "zvec-hnsw", 0.80, 2),
    ("nearmost-hnsw", "zvec-hnsw", 0.90, 2),
    ("nearmost-hnsw", "zvec-hnsw", 0.95, 2),
)


def measure(source: str, options: Options) -> SetResults:
    ours = [
        NearmostSparse("nearmost-flat", "flat"),
        NearmostSparse("nearmost-hnsw", "hnsw", options.build_options),
    ]
    with line_up((*ours, *PEERS), cast(DenseSet, NumberedSet(source)), options) as entrants:
        for entrant in entrants:
            with entrant.attempt():
                provide_index(entrant, options)
                entrant.figures["points"] = [
                    {"width": width, "recall": entrant.recall(width)} for width in _widths(entrant)
                ]
                if entrant.contestant.name == "nearmost-hnsw":
                    entrant.figures["default_recall"] = entrant.recall(None)
        if not options.prepare:
            race_points(entrants, [ONE], limit=0.15)
    return results_of(entrants)


def _widths(entrant: Entrant) -> list[int | None]:
    """The settings that are worth timing."""
    if isinstance(entrant.contestant, Seismic):
        ranked = sorted(range(len(SEISMIC_SEARCHES)), key=entrant.recall)
        return [width for width in ranked if entrant.recall(width) > 0.75] or [ranked[-1]]
    if "hnsw" not in entrant.contestant.name:
        return [None]
    widths: list[int | None] = []
    for width in GRAPH_WIDTHS:
        widths.append(width)
        if entrant.recall(width) >= RECALLS[-1]:
            break
    return widths


def _qps(contestants: SetResults, prefix: str, recall: float) -> float | None:
    variants = family(contestants, prefix).values()
    return most(qps_at(measured_points(figures, ONE), recall) for figures in variants)


def _cost(contestants: SetResults, prefix: str, key: str = "build_seconds") -> float | None:
    return least(dig(each, "build", key) for each in family(contestants, prefix).values())


def _best_recall(contestants: SetResults, prefix: str) -> float | None:
    variants = family(contestants, prefix).values()
    return most(point["recall"] for each in variants for point in each.get("points", []))


def tables(results: Results) -> list[str]:
    speeds, leads = [], []
    for data, contestants in results.items():
        speeds += [
            [data, name]
            + [number(_qps(contestants, name, recall)) for recall in RECALLS]
            + [number(_best_recall(contestants, name), 3)]
            + [number(_cost(contestants, name), 2)]
            + [megabytes(_cost(contestants, name, "file_bytes"))]
            for name in FAMILIES
        ]
        for ours, peer, recall, target in TARGETS:
            lead = divide(_qps(contestants, ours, recall), _qps(contestants, peer, recall))
            at = "exact search" if recall > RECALLS[-1] else f"recall {recall:.2f}"
            leads.append([data, ours, peer, at, ratio(lead, target), f"≥ {target}"])
        graphs = ("nearmost-hnsw", "zvec-hnsw")
        lead = divide(*(_cost(contestants, name) for name in reversed(graphs)))
        leads.append([data, *graphs, "build", ratio(lead, 2), "≥ 2"])
    header = ["Set", "Index", *(f"Recall {recall:.2f}" for recall in RECALLS)]
    header += ["Best recall", "Build s", "File MB"]
    return [
        table("Speed ratios", ["Set", "Ours", "Peer", "Measure", "Ratio", "Target"], leads),
        table(f"Queries a second: {ONE.title}", header, speeds),
    ]


SUITE = Suite("Sparse vectors", measure, tables, data_sets=SPARSE_SETS)
