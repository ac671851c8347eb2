"""Lines contestants up and times them in turns, so that drift in the machine hits all alike."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from bench.cache import index_bytes, index_folder
from bench.contestants import Contestant, Request
from bench.curves import widths_around_targets
from bench.data.dense import DenseSet
from bench.entrant import Entrant
from bench.machine import CORES
from bench.suites import Figures, Options, SetResults
from bench.worker import Searcher, Timing

ROUNDS = 3
# A measurement that has taken this long is steady enough without more rounds.
_ENOUGH_SECONDS = 1.5


@dataclass(frozen=True)
class Mode:
    key: str
    title: str
    batch: bool
    threads: int


ONE = Mode("one", "one query a call, one thread", False, 1)
BATCH = Mode("batch", "batch, one thread", True, 1)
ONE_ALL_CORES = Mode("one_all_cores", "one query a call, all cores", False, CORES)
BATCH_ALL_CORES = Mode("batch_all_cores", "batch, all cores", True, CORES)
ALL_MODES = (ONE, BATCH, ONE_ALL_CORES, BATCH_ALL_CORES)


@dataclass(frozen=True)
class Heat:
    """One thing to time. Its best round is written to `into`."""

    entrant: Entrant
    run: Callable[[], Timing]
    into: Figures


@contextmanager
def line_up(
    contestants: Iterable[Contestant], data: DenseSet, options: Options
) -> Iterator[list[Entrant]]:
    """The chosen contestants. Their processes end with the block."""
    entrants = [Entrant(each, data) for each in contestants if options.wants(each.name)]
    try:
        yield entrants
    finally:
        for entrant in entrants:
            entrant.close()


def running(entrants: Iterable[Entrant]) -> list[Entrant]:
    return [entrant for entrant in entrants if not entrant.failed]


def provide_index(entrant: Entrant, options: Options, *, timed: bool = False) -> None:
    """Peers' untimed indexes come from the cache. Ours, and timed ones, are built anew."""
    if (timed or entrant.contestant.is_ours) and not options.reuse:
        entrant.figures["build"] = entrant.build()
    elif options.cached_only and not entrant.contestant.is_ours and not entrant.is_built:
        raise LookupError("its index is not cached, and --cached-only was given")
    else:
        entrant.figures["build"] = entrant.build_if_missing()


def race(heats: Sequence[Heat]) -> None:
    timings: list[list[Timing]] = [[] for _ in heats]
    for _ in range(ROUNDS):
        for heat, taken in zip(heats, timings, strict=True):
            if heat.entrant.failed or sum(timing.seconds for timing in taken) > _ENOUGH_SECONDS:
                continue
            with heat.entrant.attempt():
                taken.append(heat.run())
                heat.into.update(_summary(max(taken, key=lambda timing: timing.qps)))


def race_points(entrants: Sequence[Entrant], modes: Iterable[Mode], limit: float) -> None:
    """Times every point of every entrant in each mode, and notes memory and open time."""
    for mode in modes:
        race(
            [
                _search_heat(entrant, point, mode, limit)
                for entrant in running(entrants)
                for point in entrant.figures.get("points", [])
            ]
        )
    for entrant in running(entrants):
        if entrant.figures.get("points"):
            with entrant.attempt():
                entrant.figures |= entrant.ask(Searcher.footprint)
                entrant.figures["file_bytes"] = index_bytes(entrant.folder)


def race_groups(
    groups: Sequence[tuple[list[Contestant], Sequence[int]]],
    data: DenseSet,
    options: Options,
    modes: Iterable[Mode],
) -> SetResults:
    """Times the widths around each recall target. Those in a group differ only in how they search,
    and share the first one's index and a ladder of widths."""
    group_of = {member.name: (group[0], ladder) for group, ladder in groups for member in group}
    with line_up((member for group, _ in groups for member in group), data, options) as entrants:
        for entrant in entrants:
            with entrant.attempt():
                builder, ladder = group_of[entrant.contestant.name]
                if builder is entrant.contestant:
                    provide_index(entrant, options)
                entrant.folder = index_folder(builder, data)
                if not options.prepare:
                    curve = widths_around_targets(entrant.recall, ladder)
                    entrant.figures["points"] = [
                        {"width": width, "recall": recall} for width, recall in curve.items()
                    ]
        race_points(entrants, modes, limit=0.04)
    return results_of(entrants)


def results_of(entrants: Iterable[Entrant]) -> SetResults:
    return {entrant.contestant.name: entrant.figures for entrant in entrants}


def run_unopposed(
    contestant: Contestant, work: Callable[[DenseSet], Figures], data: DenseSet, options: Options
) -> SetResults:
    """For a suite with no peer. `work` gets a fresh process."""
    with line_up([contestant], data, options) as entrants:
        for entrant in entrants:
            with entrant.attempt():
                entrant.figures |= entrant.run_alone(work, data)
    return results_of(entrants)


def _search_heat(entrant: Entrant, point: Figures, mode: Mode, limit: float) -> Heat:
    request = Request(point["width"], mode.threads, mode.batch)
    run = partial(entrant.ask, Searcher.time, request, limit, threads=mode.threads)
    return Heat(entrant, run, point.setdefault(mode.key, {}))


def _summary(timing: Timing) -> dict[str, Any]:
    p95 = {"p95_seconds": timing.p95_seconds} if timing.p95_seconds else {}
    return {"qps": timing.qps, "queries": timing.queries, **p95}
