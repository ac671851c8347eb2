"""Recall against throughput."""

import math
from collections.abc import Sequence
from pathlib import Path

from bench.curves import RECALL_TARGETS, nines, qps_at
from bench.race import Mode
from bench.suites import Figures, Results, SetResults
from bench.tables import dig, family, most


def measured_points(figures: Figures, mode: Mode) -> list[tuple[float, float]]:
    """(recall, queries a second) at each width that was timed."""
    points = ((point["recall"], dig(point, mode.key, "qps")) for point in figures.get("points", []))
    return [(recall, qps) for recall, qps in points if qps]


def best_qps(contestants: SetResults, prefix: str, mode: Mode, recall: float) -> float | None:
    """Of the variants whose names start so."""
    variants = family(contestants, prefix).values()
    return most(qps_at(measured_points(figures, mode), recall) for figures in variants)


def plot_curves(results: Results, families: Sequence[str], mode: Mode, path: Path) -> None:
    """Draws a panel for each data set, with the best points of each family of indexes."""
    import matplotlib
    from matplotlib.figure import Figure

    columns = min(2, len(results))
    rows = math.ceil(len(results) / columns)
    figure = Figure(figsize=(5.5 * columns, 4 * rows + 0.6), layout="constrained")
    legend = {}
    for panel, (data, contestants) in enumerate(results.items(), 1):
        axes = figure.add_subplot(rows, columns, panel)
        for colour, prefix in enumerate(families):
            variants = family(contestants, prefix).values()
            best = _frontier([point for each in variants for point in measured_points(each, mode)])
            if best:
                (legend[prefix],) = axes.semilogy(
                    [nines(recall) for recall, _ in best],
                    [qps for _, qps in best],
                    f"C{colour}.-",
                    linewidth=2.5 if prefix.startswith("nearmost") else 1.2,
                )
        axes.set_xticks([nines(recall) for recall in RECALL_TARGETS], map(str, RECALL_TARGETS))
        axes.set(title=data, xlabel="recall@10", ylabel="queries a second")
        axes.grid(which="both", alpha=0.25)
    figure.suptitle(mode.title.capitalize())
    figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=4)
    # Fixed ids and no date, so that the same results give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "nearmost", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})


def _frontier(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    best: list[tuple[float, float]] = []
    for recall, qps in sorted(points, reverse=True):
        if not best or qps > best[-1][1]:
            best.append((recall, qps))
    return best
