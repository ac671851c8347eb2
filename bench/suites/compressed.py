"""Our fastest IVF against the fastest compressed IVF of other libraries, at equal recall."""

import math
from dataclasses import replace

from bench.contestants import Contestant
from bench.contestants.compressed import (
    FaissCompressed,
    NearmostRefined,
    NearmostTargeted,
    RabitqIvf,
    Scann,
)
from bench.contestants.nearmost import Nearmost
from bench.curves import RECALL_TARGETS
from bench.data.dense import DenseSet, load_dense
from bench.plots import best_qps
from bench.race import BATCH, ONE, Mode, race_groups
from bench.suites import Options, Results, SetResults, Suite
from bench.tables import divide, least, mean_ratio, most, number, ratio, table

OURS = ("nearmost-exact", "nearmost-rabitq")
PEERS = ("faiss-pq", "faiss-rabitq", "rabitqlib", "scann")
MODES = (ONE, BATCH)
NPROBE_LADDER = (1, 2, 3, *(round(4 * 2 ** (step / 3)) for step in range(25)))


def groups_for(data: DenseSet, options: Options) -> list[list[Contestant]]:
    nlist, own = 2 * math.isqrt(data.count), options.build_options
    pq = FaissCompressed("faiss-pq", nlist, f"PQ{data.dimension // 2}x4fsr", refine=3)
    signs = FaissCompressed("faiss-rabitq", nlist, "RaBitQfs4", rotate=True, refine=2)
    scann = Scann("scann", nlist, refine=3)
    return [
        [
            Nearmost("nearmost-exact", "ivf", own),
            NearmostTargeted("nearmost-exact-targeted", "ivf", own),
        ],
        [
            Nearmost("nearmost-rabitq", "ivf_rabitq", own),
            NearmostRefined("nearmost-rabitq-refined", "ivf_rabitq", own, refine=1.2),
            NearmostTargeted("nearmost-rabitq-targeted", "ivf_rabitq", own),
        ],
        [pq, *(replace(pq, name=f"faiss-pq-x{times}", refine=times) for times in (8, 24))],
        [signs],
        [RabitqIvf("rabitqlib", nlist, 32)],
        [scann, *(replace(scann, name=f"scann-x{times}", refine=times) for times in (10, 30))],
    ]


def measure(source: str, options: Options) -> SetResults:
    data = load_dense(source)
    groups = [(group, NPROBE_LADDER) for group in groups_for(data, options)]
    return race_groups(groups, data, options, MODES)


def tables(results: Results) -> list[str]:
    return [_target_table(results), *(_throughput_table(results, mode) for mode in MODES)]


def _lead(contestants: SetResults, mode: Mode, recall: float) -> float | None:
    ours, theirs = (
        most(best_qps(contestants, name, mode, recall) for name in side) for side in (OURS, PEERS)
    )
    return divide(ours, theirs)


def _target_table(results: Results) -> str:
    rows = []
    for mode in MODES:
        leads = [
            _lead(each, mode, recall) for each in results.values() for recall in RECALL_TARGETS
        ]
        rows.append([mode.title, ratio(mean_ratio(leads), 2), ratio(least(leads), 1)])
    header = ["Calls", "Geometric mean (≥ 2)", "Worst point (≥ 1)"]
    return table("Our best over the fastest peer, on all sets and recalls", header, rows)


def _throughput_table(results: Results, mode: Mode) -> str:
    rows = [
        [data, f"{recall:.2f}"]
        + [number(best_qps(contestants, name, mode, recall)) for name in (*OURS, *PEERS)]
        + [ratio(_lead(contestants, mode, recall), 1)]
        for data, contestants in results.items()
        for recall in RECALL_TARGETS
    ]
    header = ["Set", "Recall", "ivf", "ivf_rabitq", *PEERS, "Our best / fastest peer"]
    return table(f"Queries a second: {mode.title}", header, rows)


SUITE = Suite("Compressed IVF", measure, tables)
