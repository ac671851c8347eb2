"""IVF-Flat at equal nlist and nprobe. Searches share Faiss's centroids; builds train their own."""

from typing import Any

from bench.contestants.faiss import FaissIvfFlat, FaissPanorama
from bench.contestants.nearmost import Nearmost, NearmostOnFaissCentroids
from bench.contestants.paimon import PaimonIvfFlat
from bench.data.dense import DenseSet, load_dense
from bench.entrant import Entrant
from bench.paths import scratch_folder
from bench.race import ALL_MODES, Mode, line_up, provide_index, race_points, results_of, running
from bench.suites import Options, Results, SetResults, Suite
from bench.tables import cost_table, dig, divide, judged, least, number, ratio, table

NPROBES = (16, 64)
OURS, PLAIN_SCAN, OURS_TRAINED = "nearmost", "nearmost-plain-scan", "nearmost-trained"
FAISS, PANORAMA = "faiss-ivfflat", "faiss-panorama"
PAIMON, PAIMON_TRAINED = "paimon-vindex", "paimon-vindex-trained"
TRAINED = (OURS_TRAINED, FAISS, PAIMON_TRAINED)
# The lead that we aim for, with one query a call and with a batch.
TARGETS = {FAISS: (5, 12), PAIMON: (5, 4), PANORAMA: (2, 4)}


def measure(source: str, options: Options) -> SetResults:
    data = load_dense(source)
    nlist = 1024 if data.count >= 200_000 else 256
    faiss = FaissIvfFlat(FAISS, nlist)
    ours = NearmostOnFaissCentroids(OURS, "ivf_flat", model=faiss)
    contestants = (
        faiss,
        Nearmost(OURS_TRAINED, "ivf_flat", {"nlist": nlist, **options.build_options}),
        PaimonIvfFlat(PAIMON_TRAINED, nlist),
        ours,
        Nearmost(PLAIN_SCAN, "ivf_flat", memory_budget=0),
        PaimonIvfFlat(PAIMON, nlist),
        FaissPanorama(PANORAMA, nlist, faiss),
    )
    with line_up(contestants, data, options) as entrants:
        for entrant in entrants:
            with entrant.attempt():
                _provide_index(entrant, Entrant(ours, data), options)
                _find_recall(entrant)
        if not options.prepare:
            race_points(entrants, ALL_MODES, limit=0.2)
            for entrant in running(entrants):
                if entrant.contestant is ours:
                    _time_call(entrant, ours, data)
    return results_of(entrants)


def _provide_index(entrant: Entrant, shared: Entrant, options: Options) -> None:
    """The plain scan and paimon-vindex read the file that we wrote on the shared centroids."""
    name = entrant.contestant.name
    if name not in (PLAIN_SCAN, PAIMON):
        provide_index(entrant, options, timed=name in TRAINED)
        return
    try:
        shared.build_if_missing()
    except ImportError:
        if name == PLAIN_SCAN:
            raise
        entrant.say("nearmost is not installed, so this searches its own centroids")
        entrant.figures["own_centroids"] = True
        provide_index(entrant, options)
    else:
        entrant.folder = shared.folder


def _find_recall(entrant: Entrant) -> None:
    points = [{"width": nprobe, "recall": entrant.recall(nprobe)} for nprobe in NPROBES]
    if entrant.contestant.name in TRAINED:
        entrant.figures["trained_recall"] = [point["recall"] for point in points]
    if entrant.contestant.name in (OURS_TRAINED, PAIMON_TRAINED):
        entrant.close()
    else:
        entrant.figures["points"] = points


def _time_call(entrant: Entrant, ours: Nearmost, data: DenseSet) -> None:
    with entrant.attempt(), scratch_folder() as folder:
        microseconds = entrant.run_alone(ours.call_microseconds, data, folder)
        entrant.figures["call_microseconds"] = microseconds


def tables(results: Results) -> list[str]:
    throughput = [_throughput_table(results, mode) for mode in ALL_MODES]
    others = (_recall_table, _build_table, _overhead_table, cost_table)
    return [*throughput, *(make(results) for make in others)]


def _throughput_table(results: Results, mode: Mode) -> str:
    names = (OURS, PLAIN_SCAN, *TARGETS)
    rows = []
    for data, contestants in results.items():
        for step, nprobe in enumerate(NPROBES):
            qps = {name: dig(contestants, name, "points", step, mode.key, "qps") for name in names}
            rows.append(
                [data, str(nprobe), *map(number, qps.values())]
                + [
                    ratio(divide(qps[OURS], qps[p]), aims[mode.batch])
                    for p, aims in TARGETS.items()
                ]
                + [ratio(divide(qps[PLAIN_SCAN], qps[FAISS]), 1)]
            )
    leads = [f"/ {peer} (≥ {aims[mode.batch]})" for peer, aims in TARGETS.items()]
    header = ["Set", "nprobe", *names, *leads, "Plain scan / Faiss (≥ 1)"]
    return table(f"Queries a second: {mode.title}", header, rows)


def _recall_table(results: Results) -> str:
    shared = (OURS, PAIMON, PANORAMA)
    rows = []
    for data, contestants in results.items():
        for step, nprobe in enumerate(NPROBES):
            ours, *peers = (dig(contestants, name, "trained_recall", step) for name in TRAINED)
            no_lower = ours is None or all(ours >= recall for recall in peers if recall)
            rows.append(
                [data, str(nprobe), judged(number(ours, 4), no_lower)]
                + [number(recall, 4) for recall in peers]
                + [number(dig(contestants, name, "points", step, "recall"), 4) for name in shared]
            )
    title = "Recall@10 on each one's own centroids (ours no lower), then on Faiss's"
    return table(title, ["Set", "nprobe", *TRAINED, *shared], rows)


def _build_table(results: Results) -> str:
    def total(build: Any) -> float | None:
        return build["build_seconds"] + build["save_seconds"] if build else None

    rows = []
    for data, contestants in results.items():
        ours, *peers = (total(dig(contestants, name, "build")) for name in TRAINED)
        seconds = [number(each, 2) for each in (ours, *peers)]
        rows.append([data, *seconds, ratio(divide(least(peers), ours), 3)])
    header = ["Set", *TRAINED, "Faster peer / ours (≥ 3)"]
    return table("Seconds to train, add and write, on all cores", header, rows)


def _overhead_table(results: Results) -> str:
    rows = []
    for data, contestants in results.items():
        build, ours = dig(contestants, OURS_TRAINED, "build"), contestants.get(OURS)
        call = dig(ours, "call_microseconds")
        rows.append(
            [
                data,
                ratio(divide(dig(build, "peak_bytes"), dig(build, "raw_bytes")), at_most=1.2),
                ratio(
                    divide(dig(ours, "search_peak_bytes"), dig(ours, "file_bytes")), at_most=1.25
                ),
                judged(number(call, 2), call is None or call <= 3),
            ]
        )
    header = ["Set", "Build peak / vectors (≤ 1.2)", "Search peak / file (≤ 1.25)", "Call µs (≤ 3)"]
    return table("Our memory and Python call overhead", header, rows)


SUITE = Suite("IVF-Flat", measure, tables)
