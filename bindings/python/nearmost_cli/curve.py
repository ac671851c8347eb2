"""The picture of recall against latency that `tune` draws."""

from nearmost_cli.destinations import check_destination, drafting
from nearmost_cli.measuring import Point
from nearmost_cli.messages import Failure, optional_module
from nearmost_cli.text_files import suffix_of

LINE, FAINT, CHOICE = "#1f6fb2", "#8a96a3", "#d9480f"


def check_plot(path: str, force: bool) -> None:
    """Fails now for whatever would fail after the measuring."""
    if suffix_of(path) not in (".png", ".svg"):
        raise Failure(f"{path}: the name of a plot must end in .png or .svg")
    check_destination(path, force)
    optional_module("matplotlib")


def draw_curve(
    points: list[Point],
    best: Point | None,
    knob: str,
    k: int,
    target: float,
    title: str,
    path: str,
    force: bool,
) -> None:
    figure = optional_module("matplotlib.figure").Figure(figsize=(10, 4), layout="constrained")
    ticker = optional_module("matplotlib.ticker")
    figure.suptitle(title)
    by_width, by_recall = figure.subplots(1, 2)
    widths = [point.width or 1 for point in points]
    recalls = [point.recall for point in points]

    by_width.plot(widths, recalls, "o-", color=LINE, markersize=4)
    by_width.axhline(target, color=FAINT, linestyle=":", label=f"target {target:g}")
    by_width.set(xlabel=knob, ylabel=f"recall@{k}", xscale="log")

    by_recall.plot(recalls, [p.p95_ms for p in points], "o-", color=LINE, markersize=4, label="P95")
    by_recall.plot(recalls, [p.p99_ms for p in points], "--", color=FAINT, label="P99")
    by_recall.axvline(target, color=FAINT, linestyle=":")
    by_recall.set(xlabel=f"recall@{k}", ylabel="milliseconds a query, one thread", yscale="log")

    if best is not None and best.width is not None:
        ring = {"color": CHOICE, "markersize": 11, "fillstyle": "none", "markeredgewidth": 2}
        by_width.plot(best.width, best.recall, "o", label=f"{knob}={best.width}", **ring)
        by_recall.plot(best.recall, best.p95_ms, "o", **ring)
    for axis in (by_width.xaxis, by_recall.yaxis):
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(ticker.NullFormatter())
    for axes in (by_width, by_recall):
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
    with drafting(path, force) as draft:
        figure.savefig(draft, format=suffix_of(path)[1:], dpi=120)
