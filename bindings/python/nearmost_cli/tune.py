"""`nearmost tune`."""

from argparse import Namespace
from contextlib import closing, suppress
from typing import Any

import nearmost as nm
from nearmost._progress import ProgressBar
from nearmost_cli.curve import check_plot, draw_curve
from nearmost_cli.indexes import open_index, read_filter
from nearmost_cli.measuring import Knob, Point, Trial, Truth
from nearmost_cli.messages import Failure, say
from nearmost_cli.output import print_rows
from nearmost_cli.search import search_options
from nearmost_cli.text_files import Layout
from nearmost_cli.vector_files import read_queries, read_rows, read_truth

WITHOUT_ORIGINALS = ("ivf_sq", "ivf_pq", "ivf_rq")


def tune(arguments: Namespace) -> None:
    options = search_options(arguments)
    options["filter"] = read_filter(arguments)
    k, target = options["k"], options.pop("recall")
    if not 0 < target <= 1:
        raise Failure(f"--recall must be above 0 and at most 1, not {target}")
    if arguments.plot:
        check_plot(arguments.plot, arguments.force)
    index = open_index(arguments.index, arguments.memory_budget)
    knob = Knob.of(index.info, k)
    queries = read_queries(arguments.queries, Layout.of(arguments))
    truth = _truth(index, queries, options, arguments)
    if not sum(truth.expected):
        raise Failure("no query has a true neighbour, so there is no recall to measure")
    queries = queries[: arguments.max_queries]
    trial = Trial(index, open_index(arguments.index, 0), queries, truth, options)
    points = _measure(trial, knob, arguments.widths, target)

    best = next((point for point in points if point.recall >= target), None)
    name = knob.name if knob else "width"
    rows = [[*_rounded(point), point is best] for point in points]
    print_rows([name, *Point._fields[1:], "recommended"], rows, arguments.format)
    if arguments.plot:
        title = f"{index.info['type']}, {len(index):,} rows, {len(queries):,} queries"
        draw_curve(points, best, name, k, target, title, arguments.plot, arguments.force)
    if best is None:
        most = max(point.recall for point in points)
        raise Failure(
            f"no width reached recall {target}, and the best gave {most:.4f}: try wider --widths, "
            "--set refine=true, or an index with finer codes"
        )
    advice = f"use --set {name}={best.width}" if knob else "a flat index has no width to set"
    verdict = f"{advice}: recall@{k} is {best.recall:.4f}, and P95 {best.p95_ms:.3f} ms"
    # A file may have no calibration, or one that stops short. The width is then all there is.
    with suppress(nm.errors.FailedPreconditionError, nm.errors.InvalidArgumentError):
        aimed = trial.measure(None, recall=target)
        verdict += f"; --recall {target} gives {aimed.recall:.4f} and {aimed.p95_ms:.3f} ms"
    say(verdict)


def _truth(index: nm.Index, queries: Any, options: dict[str, Any], arguments: Namespace) -> Truth:
    k, info = options["k"], index.info
    if arguments.truth:
        neighbours = read_truth(arguments.truth)
        if len(neighbours) != len(queries) or neighbours.shape[1] < k:
            raise Failure(
                f"{arguments.truth} has {neighbours.shape[1]} neighbours for {len(neighbours):,} "
                f"queries, but this needs {k} for {len(queries):,}"
            )
        return Truth.of_neighbours(neighbours[: arguments.max_queries, :k])
    if arguments.vectors:
        rows, ids = read_rows(arguments)
        if len(rows) != len(index):
            raise Failure(f"{arguments.vectors} has {len(rows):,} rows, the index {len(index):,}")
        index = nm.build(rows, ids, "flat", info["metric"], threads=arguments.threads)
    elif info["type"] in WITHOUT_ORIGINALS:
        raise Failure(f"{info['type']} keeps no exact vectors: pass --vectors or --truth")
    eligible = {name: options.get(name) for name in ("filter", "radius", "threads")}
    return Truth.by_exact_search(
        index, queries[: arguments.max_queries], k, refine=True, **eligible
    )


def _measure(
    trial: Trial, knob: Knob | None, widths: list[int] | None, target: float
) -> list[Point]:
    if knob is None:
        return [trial.measure(None)]
    points = []
    with closing(ProgressBar()) as progress:
        for point in (trial.at(knob, w) for w in widths) if widths else trial.sweep(knob, target):
            points.append(point)
            progress("measuring", len(points), len(widths or ()))
    return sorted(points)


def _rounded(point: Point) -> list[Any]:
    digits = (None, 4, None, 3, 3, 1, None, None)
    return [None if v is None else round(v, n) for v, n in zip(point, digits, strict=True)]
