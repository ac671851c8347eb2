"""Graph build time, each peer at its cheapest settings that reach the highest recall."""

from typing import Any

from bench.cache import read_note, write_note
from bench.contestants import Contestant
from bench.contestants.faiss import FaissHnsw, FaissHnswSq8
from bench.contestants.hnswlib import Hnswlib
from bench.contestants.nearmost import OUR_GRAPHS, Nearmost, our_graphs
from bench.contestants.symphonyqg import SymphonyQg
from bench.contestants.usearch import Usearch
from bench.contestants.zvec import ZvecHnsw
from bench.curves import EF_LADDER, RECALL_TARGETS, sweep
from bench.data.dense import DenseSet, load_dense
from bench.entrant import Entrant
from bench.machine import CORES
from bench.race import line_up, results_of
from bench.suites import Figures, Options, Results, SetResults, Suite
from bench.tables import DASH, dig, divide, judged, least, megabytes, number, ratio, table

RECALL = RECALL_TARGETS[-1]
# (M, build beam), cheapest first.
_HNSW_STEPS = ((8, 20), (8, 40), (16, 40), (16, 80), (24, 120), (32, 200))
_SYMPHONY_STEPS = ((32, 16), (32, 32), (32, 64), (32, 128), (32, 200), (64, 200))
LADDERS: dict[str, list[Contestant]] = {
    "symphonyqg": [SymphonyQg("symphonyqg", *step) for step in _SYMPHONY_STEPS],
    "faiss-hnsw": [FaissHnsw("faiss-hnsw", *step) for step in _HNSW_STEPS],
    "faiss-sq8": [FaissHnswSq8("faiss-sq8", *step, refine=True) for step in _HNSW_STEPS],
    "zvec": [ZvecHnsw("zvec", *step) for step in _HNSW_STEPS],
    "hnswlib": [Hnswlib("hnswlib", *step) for step in _HNSW_STEPS],
    "usearch": [Usearch("usearch", *step) for step in _HNSW_STEPS],
}
CHEAPEST = "nearmost-cheapest"
OUR_LADDER: list[Contestant] = [
    Nearmost(CHEAPEST, "hnsw", {"m": m, "ef_construction": beam}) for m, beam in _HNSW_STEPS
]


def measure(source: str, options: Options) -> SetResults:
    data = load_dense(source)
    with line_up(our_graphs(options.build_options), data, options) as entrants:
        for entrant in entrants:
            with entrant.attempt():
                entrant.figures["one_thread"] = entrant.build(threads=1)
                if CORES > 2:
                    entrant.figures["two_threads"] = entrant.build(threads=2)
                entrant.figures["build"] = entrant.build()
                entrant.figures["reach"] = _reach(entrant)
    cheapest = {
        name: _cheapest(ladder, data, options)
        for name, ladder in {CHEAPEST: OUR_LADDER, **LADDERS}.items()
        if options.wants(name)
    }
    return results_of(entrants) | cheapest


def _cheapest(ladder: list[Contestant], data: DenseSet, options: Options) -> Figures:
    """Climbs the ladder. A peer's steps that fell short before are not built again."""
    for contestant in ladder:
        entrant = Entrant(contestant, data)
        known = None if contestant.is_ours else read_note(entrant.folder, "reach")
        if known and known["recall"] < RECALL:
            continue
        with entrant.attempt():
            if options.cached_only and not known and not contestant.is_ours:
                raise LookupError("its cheapest build is not known, and --cached-only was given")
            if not (known and options.prepare):
                entrant.figures["build"] = entrant.build()
            entrant.figures["reach"] = known or _reach(entrant)
            write_note(entrant.folder, "reach", entrant.figures["reach"])
        entrant.close()
        if entrant.failed or entrant.figures["reach"]["recall"] >= RECALL:
            return entrant.figures
    return {"version": ladder[0].version(), "error": f"no build reached recall {RECALL}"}


def _reach(entrant: Entrant) -> dict[str, Any]:
    ef, recall = sweep(entrant.recall, EF_LADDER[::3]).popitem()
    entrant.say(f"recall {recall:.4f} at ef {ef} with {entrant.contestant.settings()}")
    return {"ef": ef, "recall": recall}


def tables(results: Results) -> list[str]:
    return [_target_table(results), _build_table(results)]


def _target_table(results: Results) -> str:
    rows = []
    for data, contestants in results.items():
        seconds = {name: dig(contestants, name, "build", "build_seconds") for name in contestants}
        peers = [name for name in LADDERS if seconds.get(name) and "error" not in contestants[name]]
        fastest = least(seconds[name] for name in peers)
        for ours in (*OUR_GRAPHS, CHEAPEST):
            one = dig(contestants, ours, "one_thread", "build_seconds")
            two = dig(contestants, ours, "two_threads", "build_seconds") or seconds.get(ours)
            rows.append(
                [
                    data,
                    ours,
                    number(one, 1),
                    number(seconds.get(ours), 1),
                    ratio(divide(one, two), 1.8),
                    min(peers, key=seconds.__getitem__, default=DASH),
                    f"{len(peers)} of {len(LADDERS)}",
                    ratio(divide(fastest, seconds.get(ours)), 5),
                ]
            )
    header = ["Set", "Index", "One thread s", "All cores s", "One to two threads (≥ 1.8)"]
    header += ["Fastest peer", "Peers measured", "Its time / ours (≥ 5)"]
    return table("Our builds", header, rows)


def _described(settings: dict[str, Any]) -> str:
    flat = {**settings, **settings.get("options", {}), "options": None}
    return ", ".join(f"{key} {value}" for key, value in flat.items() if value)


def _build_table(results: Results) -> str:
    rows = [
        [
            data,
            name,
            _described(figures["settings"]),
            number(figures["build"]["build_seconds"], 1),
            number(figures["build"]["save_seconds"], 1),
            megabytes(figures["build"]["peak_bytes"]),
            megabytes(figures["build"]["file_bytes"]),
            judged("{recall:.3f} at {ef}".format(**reach), reach["recall"] >= RECALL),
        ]
        for data, contestants in results.items()
        for name, figures in contestants.items()
        if (reach := figures.get("reach"))
    ]
    header = ["Set", "Index", "Settings", "Build s", "Save s", "Peak MB", "File MB", "Recall at ef"]
    return table("Every build, on all cores", header, rows)


SUITE = Suite("Graph builds", measure, tables)
