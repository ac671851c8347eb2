"""Each hot kernel beside one core's memory bandwidth or multiply rate."""

import subprocess
from importlib import import_module
from timeit import repeat

import numpy as np

from bench.paths import REPOSITORY
from bench.suites import Options, Results, SetResults, Suite
from bench.tables import number, table

# What each does, and how many of its multiplies an instruction does for each in FP32. Those with
# none are bound by memory.
KERNELS = {
    "rows": ("FP32 distances, one query", None),
    "nibbles": ("4-bit list scan, one query", None),
    "signs": ("RaBitQ sign scan", None),
    "nodes": ("a walk's codes, at random addresses", None),
    "nibbles_batch": ("4-bit list scan, four queries", 4),
    "tiles": ("a graph build's scan", 4),
    "projection": ("16-bit projection, eight queries", 2),
}


def measure(_source: str, _options: Options) -> SetResults:
    long, square = np.ones(2**28, np.float32), np.ones((2048, 2048), np.float32)
    rows, query = long.reshape(-1, 4096), long[:4096]
    with import_module("threadpoolctl").threadpool_limits(1):
        read = long.nbytes / min(repeat(lambda: rows @ query, number=1, repeat=5))
        multiplied = len(square) ** 3 / min(repeat(lambda: square @ square, number=1, repeat=5))
    output = subprocess.check_output(REPOSITORY / "build/release/tests/cpp/kernel_timer", text=True)
    lines = map(str.split, output.splitlines())
    figures = {
        "version": import_module("nearmost").__version__,
        "ceiling": [read, multiplied],
        "kernels": {name: [float(rate) for rate in rates] for name, *rates in lines},
    }
    return {"nearmost": figures}


def tables(results: Results) -> list[str]:
    figures = results["synthetic"]["nearmost"]
    bandwidth, rate = figures["ceiling"]
    rows = []
    for name, (title, lanes) in KERNELS.items():
        read, multiplied = figures["kernels"][name]
        own, ceiling = (multiplied, lanes * rate) if lanes else (read, bandwidth)
        unit = "G multiplies" if lanes else "GB"
        rates = [number(each, 1, 1e-9) for each in (own, ceiling)]
        rows.append([title, unit, *rates, f"{own / ceiling:.0%}"])
    return [table("A second on one core", ["Kernel", "Unit", "Measured", "Ceiling", "Share"], rows)]


SUITE = Suite("Kernels", measure, tables, data_sets=("synthetic",))
