"""Java against our C++ and Paimon's Python library, all searching one ivf_flat file."""

import os
import subprocess
import sys
from contextlib import ExitStack
from itertools import product
from pathlib import Path

from bench.contestants.nearmost import Nearmost
from bench.contestants.paimon import PaimonIvfFlat
from bench.data.dense import DenseSet, load_dense
from bench.entrant import Entrant
from bench.paths import REPOSITORY, scratch_folder
from bench.race import ALL_MODES, Mode
from bench.suites import Options, Results, SetResults, Suite
from bench.tables import dig, divide, least, number, ratio, table

NPROBES = (16, 64)
ROUNDS = 7
# Enough calls for the JVM to compile the search path.
WARM_UP_ROUNDS = 25
CPP, MAPPED, INPUT = "nearmost-c++", "nearmost-java", "nearmost-java-input"
PAIMON = "paimon-vindex"
# Paimon takes long enough to be steady on few queries and rounds.
PAIMON_SINGLE_QUERIES, PAIMON_ROUNDS = 20, 2
JAR = REPOSITORY / "build/java/nearmost.jar"


def measure(source: str, options: Options) -> SetResults:
    data = load_dense(source)
    nlist = 1024 if data.count >= 200_000 else 256
    ours = Entrant(Nearmost("nearmost-trained", "ivf_flat", {"nlist": nlist}), data)
    ours.build_if_missing()
    versions = dict.fromkeys((CPP, MAPPED, INPUT), ours.contestant.version())
    versions[PAIMON] = PaimonIvfFlat(PAIMON, nlist).version()
    results: SetResults = {
        name: {"version": version} for name, version in versions.items() if options.wants(name)
    }
    if options.prepare:
        return results
    with scratch_folder() as folder:
        data.queries.tofile(folder / "queries")
        subprocess.run(
            ["javac", "-cp", JAR, "-d", folder, REPOSITORY / "bench/timers/Timer.java"], check=True
        )
        for threads in sorted({mode.threads for mode in ALL_MODES}):
            commands = _commands(data, ours.folder / "index", folder, threads)
            modes = [mode for mode in ALL_MODES if mode.threads == threads]
            _race({name: commands[name] for name in results}, modes, len(data.queries), results)
    return results


def _commands(data: DenseSet, index: Path, folder: Path, threads: int) -> dict[str, list[str]]:
    arguments = [str(index), str(folder / "queries"), str(threads)]
    java = ["java", "-cp", f"{JAR}{os.pathsep}{folder}", "Timer", *arguments]
    return {
        CPP: [str(REPOSITORY / "build/release/tests/cpp/timer"), *arguments],
        MAPPED: java,
        INPUT: [*java, "input"],
        PAIMON: [sys.executable, "-m", "bench.timers.paimon", *arguments, data.name],
    }


def _race(commands: dict[str, list[str]], modes: list[Mode], count: int, into: SetResults) -> None:
    with ExitStack() as stack:
        pipe = subprocess.PIPE
        timers = {
            name: stack.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True))
            for name, command in commands.items()
        }
        for _, name in product(range(WARM_UP_ROUNDS), timers.keys() - {PAIMON}):
            _time(timers[name], 1, 1, count)
        for nprobe, mode in product(NPROBES, modes):
            sums = set()
            for turn, (name, timer) in product(range(ROUNDS), timers.items()):
                if name == PAIMON and turn >= PAIMON_ROUNDS:
                    continue
                asked = PAIMON_SINGLE_QUERIES if name == PAIMON and not mode.batch else count
                seconds, id_sum = _time(timer, nprobe, asked if mode.batch else 1, asked)
                best = into[name].setdefault(mode.key, {})
                best[str(nprobe)] = max(best.get(str(nprobe), 0), asked / seconds)
                if name != PAIMON:
                    sums.add(id_sum)
            if len(sums) > 1:
                raise RuntimeError(f"Java and C++ gave different answers at nprobe {nprobe}")


def _time(
    timer: subprocess.Popen[str], nprobe: int, together: int, count: int
) -> tuple[float, int]:
    assert timer.stdin and timer.stdout
    print(nprobe, together, count, file=timer.stdin, flush=True)
    seconds, id_sum = timer.stdout.readline().split()
    return float(seconds), int(id_sum)


def tables(results: Results) -> list[str]:
    names = (CPP, MAPPED, INPUT, PAIMON)
    header = ["Set", "nprobe", *names, "Slower Java / C++ (≥ 0.9)", "/ Paimon (≥ 4)"]

    def row(data: str, mode: Mode, nprobe: int) -> list[str]:
        qps = {name: dig(results, data, name, mode.key, str(nprobe)) for name in names}
        java = least((qps[MAPPED], qps[INPUT]))
        leads = [ratio(divide(java, qps[CPP]), 0.9), ratio(divide(java, qps[PAIMON]), 4)]
        return [data, str(nprobe), *map(number, qps.values()), *leads]

    return [
        table(
            f"Queries a second: {mode.title}",
            header,
            [row(data, mode, nprobe) for data, nprobe in product(results, NPROBES)],
        )
        for mode in ALL_MODES
    ]


SUITE = Suite("Java", measure, tables)
