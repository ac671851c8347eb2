"""Recall against search width, and throughput at a given recall."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

RECALL_TARGETS = (0.90, 0.95, 0.99)
LARGEST_EF = 5120
# Three steps to each doubling, from the smallest beam that can hold ten neighbours.
EF_LADDER = tuple(round(10 * 2 ** (step / 3)) for step in range(28))


def sweep(recall_at: Callable[[int], float], widths: Iterable[int] = EF_LADDER) -> dict[int, float]:
    """Recall at each width, up to the first that reaches the highest target."""
    curve = {}
    for width in widths:
        curve[width] = recall_at(width)
        if curve[width] >= RECALL_TARGETS[-1]:
            break
    return curve


def widths_around_targets(
    recall_at: Callable[[int], float], ladder: Sequence[int] = EF_LADDER
) -> dict[int, float]:
    """Recall at the two steps of the ladder on either side of each target that is reached."""
    curve = sweep(recall_at, ladder[::3])
    around: dict[int, float] = {}
    for target in RECALL_TARGETS:
        step = next((i for i, ef in enumerate(ladder) if curve.get(ef, 0) >= target), None)
        if step is None:
            continue
        while step > 0:
            narrower = ladder[step - 1]
            curve[narrower] = curve.get(narrower) or recall_at(narrower)
            if curve[narrower] < target:
                break
            step -= 1
        around |= {width: curve[width] for width in ladder[max(step - 1, 0) : step + 1]}
    return dict(sorted(around.items()))


def qps_at(points: Iterable[tuple[float, float]], recall: float) -> float | None:
    """The best throughput at `recall` on a curve of (recall, qps), or None if it is not reached.

    Between two points, log throughput is taken as linear in the log of the share missed.
    """
    curve = sorted(points)
    candidates = [qps for reached, qps in curve if reached >= recall]
    for (low, low_qps), (high, high_qps) in pairwise(curve):
        if low < recall < high:
            share = (nines(recall) - nines(low)) / (nines(high) - nines(low))
            candidates.append(low_qps * (high_qps / low_qps) ** share)
    return max(candidates, default=None)


def nines(recall: float) -> float:
    return -math.log10(1.0001 - recall)
