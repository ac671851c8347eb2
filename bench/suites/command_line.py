"""What the `nearmost` command adds to the library's own time."""

import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from time import perf_counter

from bench.data.dense import DenseSet, load_dense
from bench.paths import REPOSITORY, scratch_folder
from bench.suites import Options, Results, SetResults, Suite
from bench.tables import judged, number, ratio, table

TYPES = ("ivf_flat", "hnsw")
HELP_ROUNDS = 20
# A build's time depends on what ran just before it, so each way follows each.
ORDER = ("script", "command", "command", "script", "script", "command", "command", "script")
COMMAND = ("-m", "nearmost_cli")
SCRIPT = """
import sys, time, numpy, nearmost
vectors, index, type, metric = sys.argv[1:]
start = time.perf_counter()
nearmost.build(numpy.load(vectors, mmap_mode="r"), type=type, metric=metric).save(index)
print(time.perf_counter() - start)
"""


def measure(source: str, options: Options) -> SetResults:
    data = load_dense(source)
    if options.prepare or not options.wants("nearmost"):
        return {}
    figures = {
        "version": import_module("nearmost").__version__,
        "help_seconds": min(run_python(*COMMAND, "--help")[0] for _ in range(HELP_ROUNDS)),
        "build_seconds": {type: _build_seconds(data, type) for type in TYPES},
    }
    return {"nearmost": figures}


def _build_seconds(data: DenseSet, type: str) -> dict[str, float]:
    vectors = data.folder / "base.npy"
    times: dict[str, list[float]] = {"call": [], "script": [], "command": []}
    for way in ORDER:
        with scratch_folder() as folder:
            if way == "script":
                seconds, call = run_python(
                    "-c", SCRIPT, vectors, folder / "index", type, data.metric
                )
                times["call"].append(float(call))
            else:
                flags = ("--type", type, "--metric", data.metric)
                seconds, _ = run_python(*COMMAND, "build", vectors, folder / "index", *flags)
        times[way].append(seconds)
    return {way: min(taken) for way, taken in times.items()}


def run_python(*arguments: str | Path) -> tuple[float, str]:
    """The seconds from a new interpreter's start to its exit, and what it printed."""
    environment = os.environ | {"PYTHONPATH": str(REPOSITORY / "bindings" / "python")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    start = perf_counter()
    done = subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True, check=True
    )
    return perf_counter() - start, done.stdout


def tables(results: Results) -> list[str]:
    builds = [
        [
            data,
            type,
            *(number(seconds[way], 2) for way in ("call", "script", "command")),
            ratio(seconds["command"] / seconds["script"], at_most=1.1),
            ratio(seconds["command"] / seconds["call"], at_most=1.1),
        ]
        for data, contestants in results.items()
        for type, seconds in contestants["nearmost"]["build_seconds"].items()
    ]
    header = ["Set", "Type", "Call s", "Script s", "Command s"]
    header += ["To the script (≤ 1.1)", "To the call (≤ 1.1)"]
    slowest = max(contestants["nearmost"]["help_seconds"] for contestants in results.values())
    return [
        table(
            "`nearmost build` from .npy, against `nm.build` and `save` alone, and against a "
            "script that also starts Python and imports NumPy",
            header,
            builds,
        ),
        "`nearmost --help` takes "
        + judged(f"{number(slowest, scale=1e3)} ms (≤ 150)", slowest <= 0.15)
        + ".",
    ]


SUITE = Suite("The command line", measure, tables, data_sets=("fashion", "minilm"))
