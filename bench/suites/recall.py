"""Recall targets: the recall that they give, and their cost beside the best fixed width."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from statistics import mean
from typing import Any

import numpy as np

import nearmost as nm
from bench.arrays import Vectors
from bench.curves import RECALL_TARGETS, qps_at
from bench.data.dense import DenseSet, load_dense
from bench.data.dense_recipes import QUERY_COUNT, questions
from bench.data.filters import CASES, filter_groups, random_rows, truth_among
from bench.data.truth import Truth, exact_neighbours
from bench.suites import Figures, Options, Results, SetResults, Suite
from bench.tables import DASH, divide, judged, least, mean_ratio, number, ratio, table

KS = (1, 10, 100)
WIDTH_OF_TYPE = {
    "vamana": "ef",
    "hnsw": "ef",
    "diskann": "list_size",
    "ivf": "nprobe",
    "ivf_rabitq": "nprobe",
}
WORKLOADS = {
    "plain": "unfiltered",
    "filtered": "a random 10%",
    "questions": "questions, as built",
    "recalibrated": "questions, recalibrated",
}
TOLERANCE = 0.01
# With fewer, chance would move a recall by as much as the tolerance.
FILTERS_A_CASE = 20


@dataclass(frozen=True)
class Workload:
    queries: Vectors
    truth: Truth
    allowed: nm.Filter | None = None


def measure(source: str, options: Options) -> SetResults:
    data = load_dense(source)
    kinds = (kind for kind in WIDTH_OF_TYPE if options.wants(f"nearmost-{kind}"))
    return {f"nearmost-{kind}": _measure_type(data, kind, options) for kind in kinds}


def _measure_type(data: DenseSet, kind: str, options: Options) -> Figures:
    rows = data.base
    reports: list[tuple[str, float]] = []

    def note_stage(stage: str, _done: int, _total: int) -> None:
        reports.append((stage, time.perf_counter()))

    start = time.perf_counter()
    index = nm.build(rows, None, kind, data.metric, progress=note_stage, **options.build_options)
    end = time.perf_counter()
    index.optimize_for_search()
    # Calibration began between two reports of progress.
    first = [stage for stage, _ in reports].index("calibrating")
    figures: Figures = {
        "version": nm.__version__,
        "build_seconds": end - start,
        "calibration_seconds": end - (reports[first - 1][1] + reports[first][1]) / 2,
        "plain": _curves(index, Workload(data.queries, data.truth)),
        "filtered": _curves(index, _filtered(data)),
        "filter_cases": _filter_cases(index, data),
    }
    if data.name == "minilm":
        workload, sample = _questions(data)
        figures["questions"] = _curves(index, workload)
        index.calibrate(sample)
        figures["recalibrated"] = _curves(index, workload)
    return figures


@cache
def _filtered(data: DenseSet) -> Workload:
    allowed = random_rows(data, 0.1)
    return Workload(data.queries, truth_among(data, allowed, data.queries), nm.Filter(allowed))


@cache
def _questions(data: DenseSet) -> tuple[Workload, Vectors]:
    """The workload, and other questions to calibrate on."""
    asked, sample = np.split(questions(2 * QUERY_COUNT), 2)
    return Workload(asked, exact_neighbours(data.base, asked, data.metric)), sample


def _curves(index: nm.Index, workload: Workload) -> list[Figures]:
    def run(k: int, **how: Any) -> tuple[float, float]:
        seconds: list[float] = []
        while len(seconds) < 3 and sum(seconds) < 0.1:
            start = time.perf_counter()
            found = index.search(workload.queries, k, filter=workload.allowed, **how)
            seconds.append(time.perf_counter() - start)
        return workload.truth.recall(found.ids), len(found.ids) / min(seconds)

    kind = index.info["type"]
    # With a fixed width, codes alone would fall short of the highest target.
    refinement = {"refine": True, "scale_factor": 2} if kind == "ivf_rabitq" else {}
    widest = 1.7 * index.info.get("nlist", 5000)
    points = []
    for k in KS:
        fixed: list[tuple[float, float]] = []
        width = 1 if WIDTH_OF_TYPE[kind] == "nprobe" else k
        while not fixed or (fixed[-1][0] < RECALL_TARGETS[-1] and width < widest):
            fixed.append(run(k, **{WIDTH_OF_TYPE[kind]: width}, **refinement))
            width = max(width + 1, round(1.7 * width))
        for target in RECALL_TARGETS:
            recall, qps = run(k, recall=target)
            speed = divide(qps, qps_at(fixed, target))
            points.append({"k": k, "target": target, "recall": recall, "speed": speed})
    return points


def _filter_cases(index: nm.Index, data: DenseSet) -> dict[str, float]:
    """Recall at the default target. A case has too few queries to judge k = 1 by."""
    return {
        f"{case.name}, k = {k}": mean(
            group.truth.recall(index.search(group.queries, k, filter=group.allowed).ids)
            for group in filter_groups(data, case, FILTERS_A_CASE)
        )
        for case in CASES
        for k in KS[1:]
        if k <= len(filter_groups(data, case, FILTERS_A_CASE)[0].allowed)
    }


def tables(results: Results) -> list[str]:
    return [_target_table(results), _build_table(results)]


def _target_table(results: Results) -> str:
    def cell(points: list[Figures], target: float, pick: Callable[..., float]) -> float:
        return pick(point["recall"] for point in points if point["target"] == target)

    rows = []
    for data, indexes in results.items():
        for name, figures in indexes.items():
            for key, workload in WORKLOADS.items():
                if not (points := figures.get(key)):
                    continue
                recalls = [
                    judged(
                        f"{cell(points, target, min):.3f}{DASH}{cell(points, target, max):.3f}",
                        cell(points, target, min) >= target - TOLERANCE - 1e-9,
                    )
                    for target in RECALL_TARGETS
                ]
                speeds = [point["speed"] for point in points if point["speed"]]
                summary = [ratio(mean_ratio(speeds), 0.85), ratio(least(speeds), 0.85)]
                rows.append([data, name.removeprefix("nearmost-"), workload, *recalls, *summary])
    targets = [f"Recall for {target:.2f}" for target in RECALL_TARGETS]
    header = ["Set", "Type", "Queries", *targets, "Speed, mean", "Speed, worst"]
    return table(
        "Recall at k = 1, 10 and 100, and speed against the best fixed width", header, rows
    )


def _build_table(results: Results) -> str:
    rows = []
    for data, indexes in results.items():
        for name, figures in indexes.items():
            share = figures["calibration_seconds"] / figures["build_seconds"]
            case, recall = min(figures["filter_cases"].items(), key=lambda item: item[1])
            rows.append(
                [
                    data,
                    name.removeprefix("nearmost-"),
                    number(figures["build_seconds"], 2),
                    judged(f"{share:.0%}", share <= 0.1),
                    number(mean(figures["filter_cases"].values()), 3),
                    judged(f"{recall:.3f} ({case})", recall >= 0.95 - TOLERANCE),
                ]
            )
    header = ["Set", "Type", "Build s", "Calibration (≤ 10%)", "Filters, mean", "Filters, worst"]
    return table("The cost of calibrating, and default recall under twelve filters", header, rows)


SUITE = Suite("Recall targets", measure, tables)
