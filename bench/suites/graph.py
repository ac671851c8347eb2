"""Graph search at equal recall, each peer on its best-searching index."""

from pathlib import Path

from bench.contestants import Contestant
from bench.contestants.faiss import FaissHnsw, FaissHnswSq8
from bench.contestants.hnswlib import Hnswlib
from bench.contestants.nearmost import OUR_GRAPHS, our_graphs
from bench.contestants.symphonyqg import SymphonyQg
from bench.contestants.usearch import Usearch
from bench.contestants.zvec import ZvecHnsw
from bench.curves import RECALL_TARGETS, widths_around_targets
from bench.data.dense import load_dense
from bench.plots import best_qps, plot_curves
from bench.race import (
    BATCH,
    BATCH_ALL_CORES,
    ONE,
    Mode,
    line_up,
    provide_index,
    race_points,
    results_of,
)
from bench.suites import Options, Results, SetResults, Suite
from bench.tables import (
    cost_table,
    dig,
    divide,
    least,
    mean_ratio,
    megabytes,
    most,
    number,
    ratio,
    table,
)

FAISS_GRAPHS = (FaissHnsw("faiss-hnsw-m16", 16, 200), FaissHnsw("faiss-hnsw-m32", 32, 200))
PEERS: tuple[Contestant, ...] = (
    SymphonyQg("symphonyqg-r32", 32, 200),
    SymphonyQg("symphonyqg-r64", 64, 200),
    SymphonyQg("symphonyqg-8bit", 32, 200, nbits=8),
    *FAISS_GRAPHS,
    *(
        FaissHnswSq8(f"faiss-sq8-{kind}-m{flat.m}", flat.m, flat.ef_construction, refine, flat)
        for flat in FAISS_GRAPHS
        for kind, refine in (("plain", False), ("refined", True))
    ),
    ZvecHnsw("zvec", 24, 200),
    Hnswlib("hnswlib", 24, 200),
    Usearch("usearch", 24, 200),
)
PEER_FAMILIES = ("symphonyqg", "faiss-hnsw", "faiss-sq8", "zvec", "hnswlib", "usearch")
MODES = (ONE, BATCH, BATCH_ALL_CORES)


def measure(source: str, options: Options) -> SetResults:
    contestants = (*our_graphs(options.build_options), *PEERS)
    with line_up(contestants, load_dense(source), options) as entrants:
        for entrant in entrants:
            with entrant.attempt():
                provide_index(entrant, options)
                curve = widths_around_targets(entrant.recall)
                entrant.figures["points"] = [
                    {"width": width, "recall": recall} for width, recall in curve.items()
                ]
                if entrant.contestant.is_ours:
                    entrant.figures["default_recall"] = entrant.recall(None)
        if not options.prepare:
            race_points(entrants, MODES, limit=0.08)
    return results_of(entrants)


def tables(results: Results) -> list[str]:
    throughput = [_throughput_table(results, mode) for mode in MODES]
    return [_target_table(results), *throughput, _our_index_table(results), cost_table(results)]


def plot(results: Results, path: Path) -> None:
    plot_curves(results, (*OUR_GRAPHS, *PEER_FAMILIES), ONE, path)


def _lead(
    contestants: SetResults, ours: str, peers: tuple[str, ...], mode: Mode, recall: float
) -> float | None:
    fastest = most(best_qps(contestants, peer, mode, recall) for peer in peers)
    return divide(best_qps(contestants, ours, mode, recall), fastest)


def _target_table(results: Results) -> str:
    def leads(ours: str, peers: tuple[str, ...], mode: Mode) -> list[float | None]:
        return [
            _lead(contestants, ours, peers, mode, recall)
            for contestants in results.values()
            for recall in RECALL_TARGETS
        ]

    def worst(ratios: list[float | None]) -> float | None:
        return None if None in ratios else least(ratios)

    targets = (
        ("fastest peer, geometric mean", PEER_FAMILIES, ONE, mean_ratio, 1.5),
        ("fastest peer, worst point", PEER_FAMILIES, ONE, worst, 1),
        ("Faiss HNSW, geometric mean", ("faiss-hnsw",), ONE, mean_ratio, 4),
        ("Faiss HNSW, worst point", ("faiss-hnsw",), ONE, worst, 4),
        ("fastest peer, geometric mean", PEER_FAMILIES, BATCH, mean_ratio, 2),
        ("fastest peer, geometric mean", PEER_FAMILIES, BATCH_ALL_CORES, mean_ratio, 2),
    )
    rows = [
        [mode.title, against, f"≥ {target}"]
        + [ratio(summarise(leads(ours, peers, mode)), target) for ours in OUR_GRAPHS]
        for against, peers, mode, summarise, target in targets
    ]
    header = ["Calls", "Against", "Target", *OUR_GRAPHS]
    return table("Throughput ratios over all sets and recalls", header, rows)


def _throughput_table(results: Results, mode: Mode) -> str:
    names = (*OUR_GRAPHS, *PEER_FAMILIES)
    rows = [
        [data, f"{recall:.2f}"]
        + [number(best_qps(contestants, name, mode, recall)) for name in names]
        + [ratio(_lead(contestants, ours, PEER_FAMILIES, mode, recall), 1) for ours in OUR_GRAPHS]
        for data, contestants in results.items()
        for recall in RECALL_TARGETS
    ]
    header = ["Set", "Recall", *names, "hnsw / fastest peer", "vamana / fastest peer"]
    return table(f"Queries a second: {mode.title}", header, rows)


def _our_index_table(results: Results) -> str:
    rows = []
    for data, contestants in results.items():
        for ours in OUR_GRAPHS:
            walk_bytes = dig(contestants, ours, "build", "info", "walk_bytes")
            theirs = dig(contestants, "symphonyqg-r32", "file_bytes")
            rows.append(
                [
                    data,
                    ours,
                    number(dig(contestants, ours, "build", "build_seconds"), 1),
                    number(dig(contestants, ours, "default_recall"), 3),
                    megabytes(walk_bytes),
                    ratio(divide(walk_bytes, theirs), at_most=0.5),
                ]
            )
    header = ["Set", "Index", "Build s", "Default recall", "Walk MB", "/ symphonyqg-r32 (≤ 0.5)"]
    return table("Our graphs, and the memory that the walk touches", header, rows)


SUITE = Suite("Graph search", measure, tables, plot)
