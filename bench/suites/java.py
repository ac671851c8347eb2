"""Java against our C++ and Paimon's Python library, all searching one ivf_flat file."""

from itertools import product

from bench.contestants import K
from bench.contestants.nearmost import Nearmost
from bench.contestants.paimon import PaimonIvfFlat
from bench.data.dense import load_dense
from bench.entrant import Entrant
from bench.race import ALL_MODES, Mode
from bench.suites import Options, Results, SetResults, Suite
from bench.tables import dig, divide, least, number, ratio, table
from bench.timers import CPP, JAVA, JAVA_INPUT, PAIMON, Timer, Trial, started

NPROBES = (16, 64)
ROUNDS = 7
# Enough calls for the JVM to compile the search path.
WARM_UP_ROUNDS = 25
# Paimon takes long enough to be steady on few queries and rounds.
PAIMON_SINGLE_QUERIES, PAIMON_ROUNDS = 20, 2


def measure(source: str, options: Options) -> SetResults:
    data = load_dense(source)
    nlist = 1024 if data.count >= 200_000 else 256
    ours = Entrant(Nearmost("nearmost-trained", "ivf_flat", {"nlist": nlist}), data)
    ours.build_if_missing()
    versions = dict.fromkeys((CPP, JAVA, JAVA_INPUT), ours.contestant.version())
    versions[PAIMON] = PaimonIvfFlat(PAIMON, nlist).version()
    results: SetResults = {
        name: {"version": version} for name, version in versions.items() if options.wants(name)
    }
    if options.prepare:
        return results
    for threads in sorted({mode.threads for mode in ALL_MODES}):
        with started(list(results), data, ours.folder / "index", threads) as timers:
            modes = [mode for mode in ALL_MODES if mode.threads == threads]
            _race(timers, modes, len(data.queries), results)
    return results


def _race(timers: dict[str, Timer], modes: list[Mode], count: int, into: SetResults) -> None:
    for _, name in product(range(WARM_UP_ROUNDS), timers.keys() - {PAIMON}):
        timers[name].run(Trial(K, 1, 1, 1, count))
    for nprobe, mode in product(NPROBES, modes):
        sums = set()
        for turn, (name, timer) in product(range(ROUNDS), timers.items()):
            if name == PAIMON and turn >= PAIMON_ROUNDS:
                continue
            asked = PAIMON_SINGLE_QUERIES if name == PAIMON and not mode.batch else count
            qps, id_sum = timer.run(Trial(K, nprobe, 1, asked if mode.batch else 1, asked))
            best = into[name].setdefault(mode.key, {})
            best[str(nprobe)] = max(best.get(str(nprobe), 0), qps)
            if name != PAIMON:
                sums.add(id_sum)
        if len(sums) > 1:
            raise RuntimeError(f"Java and C++ gave different answers at nprobe {nprobe}")


def tables(results: Results) -> list[str]:
    names = (CPP, JAVA, JAVA_INPUT, PAIMON)
    header = ["Set", "nprobe", *names, "Slower Java / C++ (≥ 0.9)", "/ Paimon (≥ 4)"]

    def row(data: str, mode: Mode, nprobe: int) -> list[str]:
        qps = {name: dig(results, data, name, mode.key, str(nprobe)) for name in names}
        java = least((qps[JAVA], qps[JAVA_INPUT]))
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
