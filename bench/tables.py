"""Markdown tables. A figure that was not measured is None, and shows as a dash."""

from collections.abc import Iterable, Sequence
from statistics import geometric_mean
from typing import Any

from bench.suites import Results, SetResults

DASH = "\N{EN DASH}"
TIMES = "\N{MULTIPLICATION SIGN}"


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = [header, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = (" | ".join(map(str.ljust, row, widths)) for row in cells)
    return f"**{title}**\n\n" + "\n".join(f"| {line} |" for line in lines)


def dig(figures: Any, *path: str | int) -> Any:
    """The value at `path`, or None if any step is missing."""
    try:
        for step in path:
            figures = figures[step]
    except (LookupError, TypeError):
        return None
    return figures


def family(results: SetResults, prefix: str) -> SetResults:
    """The variants of one library's index."""
    return {name: figures for name, figures in results.items() if name.startswith(prefix)}


def most(values: Iterable[float | None]) -> float | None:
    return max((value for value in values if value is not None), default=None)


def least(values: Iterable[float | None]) -> float | None:
    return min((value for value in values if value is not None), default=None)


def mean_ratio(ratios: Sequence[float | None]) -> float | None:
    """The geometric mean, provided that every ratio is there."""
    known = [ratio for ratio in ratios if ratio is not None]
    return geometric_mean(known) if known and len(known) == len(ratios) else None


def divide(above: float | None, below: float | None) -> float | None:
    return above / below if above is not None and below else None


def number(value: float | None, decimals: int = 0, scale: float = 1) -> str:
    return DASH if value is None else f"{value * scale:,.{decimals}f}"


def megabytes(value: float | None) -> str:
    return number(value, scale=1e-6)


def judged(text: str, met: bool) -> str:
    return text if met else f"{text} **missed**"


def ratio(value: float | None, at_least: float = 0, at_most: float = float("inf")) -> str:
    return DASH if value is None else judged(f"{value:.2f}{TIMES}", at_least <= value <= at_most)


def cost_table(results: Results) -> str:
    rows = [
        [
            data,
            name,
            number(dig(figures, "points", -1, "recall"), 3),
            number(dig(figures, "points", -1, "one", "p95_seconds"), scale=1e6),
            megabytes(figures["file_bytes"]),
            number(figures["open_seconds"], 1, 1e3),
            megabytes(figures["search_peak_bytes"]),
            megabytes(dig(figures, "build", "peak_bytes")),
        ]
        for data, contestants in results.items()
        for name, figures in contestants.items()
        if "file_bytes" in figures
    ]
    header = ["Set", "Index", "Recall", "P95 µs", "File MB", "Open ms", "Search MB", "Build MB"]
    return table("Latency at the widest search, size, open time and peak memory", header, rows)
