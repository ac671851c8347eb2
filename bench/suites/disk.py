"""DiskANN indexes at equal recall, read from the device, in 15% of the vectors' size."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from shutil import copy

import numpy as np

from bench.contestants import Contestant, Request
from bench.contestants.disk import (
    MEMORY_SHARE,
    SECTOR,
    DiskannPy,
    DiskannPyOtherBeam,
    NearmostDisk,
    PaimonDiskann,
    ZvecDiskann,
)
from bench.curves import EF_LADDER, qps_at
from bench.data.dense import DenseSet, load_dense
from bench.data.truth import exact_neighbours
from bench.entrant import Entrant
from bench.paths import CACHE, filling
from bench.plots import measured_points
from bench.race import BATCH, BATCH_ALL_CORES, ONE, Mode, provide_index, race_points, results_of
from bench.suites import Figures, Options, Results, SetResults, Suite
from bench.tables import dig, divide, family, least, megabytes, most, number, ratio, table
from bench.worker import Searcher

RECALL = 0.95
OURS = "nearmost-diskann"
_DISKANNPY = DiskannPy("diskannpy-w4", 64, 100, 4)
PEERS: tuple[Contestant, ...] = (
    _DISKANNPY,
    *(DiskannPyOtherBeam(f"diskannpy-w{beam}", 64, 100, beam, _DISKANNPY) for beam in (1, 2, 8)),
    ZvecDiskann("zvec", 100, 50),
    PaimonDiskann("paimon", "balanced"),
)
PEER_FAMILIES = ("diskannpy", "zvec", "paimon")
MODES = (ONE, BATCH, BATCH_ALL_CORES)
_COUNTED_QUERIES = 250


@contextmanager
def _packages_of(contestant: Contestant) -> Iterator[None]:
    """diskannpy pins an old NumPy, so it has a folder of its own. New processes get this path."""
    usual = list(sys.path)
    if contestant.module == "diskannpy":
        sys.path.insert(0, str(CACHE / "diskannpy"))
    try:
        yield
    finally:
        sys.path[:] = usual


def _device_bytes() -> int:
    return int(re.findall(r"^read_bytes: (\d+)", Path("/proc/self/io").read_text(), re.M)[0])


def _sectors_a_query(searcher: Searcher, width: int) -> float:
    """As the kernel counts them, whatever the library says."""
    call = searcher.prepare(Request(width)).call
    before = _device_bytes()
    for query in searcher.data.queries[:_COUNTED_QUERIES]:
        call(query)
    return (_device_bytes() - before) / SECTOR / _COUNTED_QUERIES


def _drop_from_page_cache(folder: Path) -> None:
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            os.fsync(file)
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _widths_around(recall_at: Callable[[int], float]) -> dict[int, float]:
    """The first step of the ladder that reaches the target, and the one before."""
    curve = {}
    for width in EF_LADDER:
        curve[width] = recall_at(width)
        if curve[width] >= RECALL:
            break
    return dict(list(curve.items())[-2:])


def _enter(entrant: Entrant, options: Options) -> None:
    provide_index(entrant, options)
    if options.prepare:
        return
    _drop_from_page_cache(entrant.folder)
    entrant.figures["points"] = [
        {
            "width": width,
            "recall": recall,
            "sectors": entrant.ask(_sectors_a_query, width, threads=1),
        }
        for width, recall in _widths_around(entrant.recall).items()
    ]
    entrant.figures["alone"] = entrant.run_alone(
        _footprint,
        entrant.contestant,
        entrant.data,
        entrant.folder,
        entrant.figures["points"][-1]["width"],
    )


def _footprint(
    contestant: Contestant, data: DenseSet, folder: Path, width: int
) -> dict[str, float]:
    """Of a process that opens the index and answers queries one by one."""
    queries = data.queries
    searcher = Searcher(contestant, data, folder)
    call = searcher.prepare(Request(width)).call
    for query in queries[:_COUNTED_QUERIES]:
        call(query)
    return searcher.footprint()


def _load(source: str) -> DenseSet:
    """A name like sift-100k is that many rows, evenly spaced: the peers are slow to build."""
    part = re.fullmatch(r"(\w+)-(\d+)k", source)
    if part and not DenseSet(source).folder.exists():
        whole = load_dense(part[1])
        rows = whole.base[np.linspace(0, whole.count - 1, 1000 * int(part[2]), dtype=int)]
        with filling(DenseSet(source).folder) as draft:
            np.save(draft / "base.npy", rows)
            exact_neighbours(rows, whole.queries, whole.metric).save(draft)
            for name in ("queries.npy", "metric.txt"):
                copy(whole.folder / name, draft)
    return load_dense(source)


def measure(source: str, options: Options) -> SetResults:
    data = _load(source)
    entrants = []
    with ExitStack() as stack:
        for contestant in (NearmostDisk(OURS, "diskann", options.build_options), *PEERS):
            if not options.wants(contestant.name):
                continue
            with _packages_of(contestant):
                entrants.append(entrant := Entrant(contestant, data))
                stack.callback(entrant.close)
                with entrant.attempt():
                    _enter(entrant, options)
        race_points(entrants, MODES, limit=0.2)
    return results_of(entrants)


def _qps(contestants: SetResults, prefix: str, mode: Mode) -> float | None:
    variants = family(contestants, prefix).values()
    return most(qps_at(measured_points(figures, mode), RECALL) for figures in variants)


def _sectors(contestants: SetResults, prefix: str) -> float | None:
    def queries_a_sector(figures: Figures) -> float | None:
        points = figures.get("points", [])
        return qps_at([(point["recall"], 1 / point["sectors"]) for point in points], RECALL)

    return divide(1, most(map(queries_a_sector, family(contestants, prefix).values())))


def _builder(contestants: SetResults, prefix: str) -> Figures:
    """The variant that made the index; any others only search it."""
    variants = family(contestants, prefix).values()
    return next((each for each in variants if "source" not in each["settings"]), {})


def _build_seconds(contestants: SetResults, prefix: str) -> float | None:
    cost = _builder(contestants, prefix).get("build")
    return cost["build_seconds"] + cost["save_seconds"] if cost else None


def _memory_share(figures: Figures) -> float | None:
    return divide(dig(figures, "alone", "search_peak_bytes"), dig(figures, "build", "raw_bytes"))


def _target_row(data: str, contestants: SetResults) -> list[str]:
    def lead(mode: Mode) -> float | None:
        fastest = most(_qps(contestants, peer, mode) for peer in PEER_FAMILIES)
        return divide(_qps(contestants, OURS, mode), fastest)

    fewest = least(_sectors(contestants, peer) for peer in PEER_FAMILIES)
    quickest = least(_build_seconds(contestants, peer) for peer in PEER_FAMILIES)
    return [
        data,
        *(ratio(lead(mode), 2) for mode in MODES),
        ratio(divide(_sectors(contestants, OURS), fewest), at_most=0.5),
        ratio(divide(quickest, _build_seconds(contestants, OURS)), 4),
        ratio(_memory_share(_builder(contestants, OURS)), at_most=MEMORY_SHARE),
    ]


def tables(results: Results) -> list[str]:
    calls = ["One a call", "Batch", "Batch, all cores"]
    targets = [f"{name} (≥ 2)" for name in calls]
    targets += ["Sectors (≤ 0.5)", "Build (≥ 4)", f"Memory / vectors (≤ {MEMORY_SHARE})"]
    rows = [
        [
            data,
            name,
            *(number(_qps(contestants, name, mode)) for mode in MODES),
            number(_sectors(contestants, name), 1),
            number(_build_seconds(contestants, name), 1),
            number(_memory_share(_builder(contestants, name)), 1, 100),
            megabytes(dig(_builder(contestants, name), "build", "file_bytes")),
        ]
        for data, contestants in results.items()
        for name in (OURS, *PEER_FAMILIES)
    ]
    return [
        table(
            f"Against the best peer in each column, at recall {RECALL}",
            ["Set", *targets],
            [_target_row(*each) for each in results.items()],
        ),
        table(
            f"Queries a second, sectors a query and costs, at recall {RECALL}",
            ["Set", "Index", *calls, "Sectors", "Build s", "Memory %", "Files MB"],
            rows,
        ),
    ]


SUITE = Suite("Search from disk", measure, tables, data_sets=("minilm-40k",))
