"""The default index of each shape of data, searched through each interface."""

from itertools import product
from pathlib import Path

import numpy as np

from bench.data.dense import DenseSet
from bench.data.untuned import UNTUNED_SETS, load_untuned
from bench.entrant import Entrant
from bench.machine import CORES
from bench.paths import scratch_folder
from bench.suites import Figures, Options, Results, SetResults, Suite
from bench.suites.command_line import COMMAND, run_python
from bench.suites.wide import AUTO, CASES, Case
from bench.tables import dig, divide, mean_ratio, number, ratio, table
from bench.timers import CPP, JAVA, PYTHON, Timer, Trial, started

SHELL = "nearmost-command"
ROUNDS, COMMAND_ROUNDS = 5, 2
# Enough calls for the JVM to compile the search path.
WARM_UP_ROUNDS = 50
# The command's searches, as k and the number of queries.
COMMAND_CASES = ((10, 1), (10, 10_000), (1000, 200))


def measure(source: str, options: Options) -> SetResults:
    data = load_untuned(source)
    ours = Entrant(AUTO, data)
    ours.build_if_missing()
    if options.prepare:
        return {}
    results: SetResults = {name: {"version": AUTO.version()} for name in (CPP, JAVA, PYTHON)}
    index, count = ours.folder / "index", len(data.queries)
    for threads in sorted({1, CORES}):
        with started(list(results), data, index, threads) as timers:
            for _, timer in product(range(WARM_UP_ROUNDS), timers.values()):
                timer.run(Trial(1, 0, 1, 1, count))
            for case in (case for case in CASES if case.request.threads == threads):
                _race(timers, case, count, results)
    return results | {SHELL: {"version": AUTO.version(), **_time_command(data, index)}}


def _race(timers: dict[str, Timer], case: Case, count: int, into: SetResults) -> None:
    spacing = round(1 / (case.allowed_share or 1))
    trial = Trial(case.request.k, 0, spacing, count if case.request.batch else 1, count)
    sums = set()
    for _, (name, timer) in product(range(ROUNDS), timers.items()):
        qps, id_sum = timer.run(trial)
        into[name][case.name] = max(into[name].get(case.name, 0), qps)
        sums.add(id_sum)
    if len(sums) > 1:
        raise RuntimeError(f"the interfaces gave different answers for {case.name}")


def _time_command(data: DenseSet, index: Path) -> Figures:
    seconds = {}
    with scratch_folder() as folder:
        for k, count in COMMAND_CASES:
            np.save(folder / "queries.npy", np.resize(data.queries, (count, data.dimension)))
            search = (*COMMAND, "search", index, folder / "queries.npy", "-k", str(k))
            seconds[f"{count} of {k}"] = min(run_python(*search)[0] for _ in range(COMMAND_ROUNDS))
    return seconds


def tables(results: Results) -> list[str]:
    names = [case.name for case in CASES]

    def against_cpp(interface: str, title: str) -> str:
        shares = {
            data: [divide(dig(each, interface, name), dig(each, CPP, name)) for name in names]
            for data, each in results.items()
        }
        shares["Geometric mean"] = [
            mean_ratio(column) for column in zip(*shares.values(), strict=True)
        ]
        rows = [[data, *map(ratio, own)] for data, own in shares.items()]
        return table(f"{title}'s throughput over that of C++", ["Set", *names], rows)

    speeds = [
        [data, *(number(each[CPP][name]) for name in names)] for data, each in results.items()
    ]
    commands = [
        [data, *(number(each[SHELL][f"{count} of {k}"], 2) for k, count in COMMAND_CASES)]
        for data, each in results.items()
    ]
    command_header = ["Set", *(f"{count:,} at k {k:,}" for k, count in COMMAND_CASES)]
    return [
        table("Queries a second in C++", ["Set", *names], speeds),
        against_cpp(JAVA, "Java"),
        against_cpp(PYTHON, "Python"),
        table(
            "Seconds for `nearmost search` to print the results of so many queries",
            command_header,
            commands,
        ),
    ]


SUITE = Suite("Interfaces", measure, tables, data_sets=UNTUNED_SETS)
