"""Our best index against the best index of any peer, at equal recall."""

from bench.contestants import Contestant
from bench.contestants.nearmost import Nearmost, our_graphs
from bench.curves import EF_LADDER, RECALL_TARGETS
from bench.data.dense import load_dense
from bench.plots import best_qps
from bench.race import BATCH, ONE, Mode, race_groups
from bench.suites import Options, Results, SetResults, Suite, compressed, graph
from bench.tables import DASH, divide, least, mean_ratio, number, ratio, table

TARGETS = {ONE: 2, BATCH: 3}
WORST_TARGET = 1.2
DEFAULT = "nearmost-vamana"
# The libraries that lead, or come close, in the graph or the compressed suite.
_GRAPH_PEERS = ("symphonyqg-r", "zvec")
_LIST_CONTESTANTS = ("nearmost", "rabitqlib", "scann")


def measure(source: str, options: Options) -> SetResults:
    data = load_dense(source)
    graphs: list[Contestant] = [*our_graphs(options.build_options)]
    graphs.append(Nearmost("nearmost-fp16", "vamana", {"dtype": "fp16", **options.build_options}))
    graphs += [peer for peer in graph.PEERS if peer.name.startswith(_GRAPH_PEERS)]
    lists = compressed.groups_for(data, options)
    groups = [([each], EF_LADDER) for each in graphs] + [
        (group, compressed.NPROBE_LADDER)
        for group in lists
        if group[0].name.startswith(_LIST_CONTESTANTS)
    ]
    return race_groups(groups, data, options, TARGETS)


def _best(contestants: SetResults, ours: bool, mode: Mode, recall: float) -> tuple[float, str]:
    side = (name for name in contestants if name.startswith("nearmost") == ours)
    speeds = ((best_qps(contestants, name, mode, recall) or 0, name) for name in side)
    return max(speeds, default=(0, DASH))


def tables(results: Results) -> list[str]:
    summary, details = [], []
    for mode, target in TARGETS.items():
        rows, leads, default_leads = [], [], []
        for data, contestants in results.items():
            for recall in RECALL_TARGETS:
                ours, our_name = _best(contestants, True, mode, recall)
                theirs, their_name = _best(contestants, False, mode, recall)
                leads.append(ours / theirs if theirs else None)
                default_leads.append(divide(best_qps(contestants, DEFAULT, mode, recall), theirs))
                sides = [our_name, number(ours), their_name, number(theirs)]
                rows.append([data, f"{recall:.2f}", *sides, ratio(leads[-1], WORST_TARGET)])
        overall = [ratio(mean_ratio(leads), target), ratio(least(leads), WORST_TARGET)]
        summary.append([mode.title, f"≥ {target}", *overall, ratio(mean_ratio(default_leads))])
        header = ["Set", "Recall", "Our best", "Queries a second", "Best peer", "Its", "Ratio"]
        details.append(table(mode.title.capitalize(), header, rows))
    header = ["Calls", "Target", "Geometric mean", f"Worst point (≥ {WORST_TARGET})"]
    header.append("Mean of `vamana` with no options")
    return [table("Over all sets and recalls", header, summary), *details]


SUITE = Suite("Best against best", measure, tables)
