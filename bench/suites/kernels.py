"""Each hot kernel beside one core's memory bandwidth or multiply rate."""

import subprocess
from importlib import import_module
from timeit import repeat

import numpy as np

from bench.paths import REPOSITORY
from bench.suites import Options, Results, SetResults, Suite
from bench.tables import number, table

# What each does, and its share of the byte multiply rate at best. Those with none are bound by
# memory.
KERNELS = {
    "rows": ("FP32 distances, one query", None),
    "nibbles": ("4-bit list scan, one query", None),
    "signs": ("RaBitQ sign scan", None),
    "nodes": ("a walk's codes, at random addresses", None),
    "nibbles_batch": ("4-bit list scan, four queries", 1),
    "tiles": ("a graph build's scan", 1),
    "projection": ("16-bit projection, eight queries", 0.5),
}


def measure(_source: str, _options: Options) -> SetResults:
    rows, query = np.ones((2**16, 4096), np.float32), np.ones(4096, np.float32)
    with import_module("threadpoolctl").threadpool_limits(1):
        read = rows.nbytes / min(repeat(lambda: rows @ query, number=1, repeat=5))
    output = subprocess.check_output(REPOSITORY / "build/release/tests/cpp/kernel_timer", text=True)
    lines = map(str.split, output.splitlines())
    figures = {
        "version": import_module("nearmost").__version__,
        "bandwidth": read,
        "kernels": {name: [float(rate) for rate in rates] for name, *rates in lines},
    }
    return {"nearmost": figures}


def tables(results: Results) -> list[str]:
    figures = results["synthetic"]["nearmost"]
    bandwidth, rate = figures["bandwidth"], figures["kernels"]["peak"][1]
    rows = []
    for name, (title, share) in KERNELS.items():
        read, multiplied = figures["kernels"][name]
        own, ceiling = (multiplied, share * rate) if share else (read, bandwidth)
        unit = "G multiplies" if share else "GB"
        rates = [number(each, 1, 1e-9) for each in (own, ceiling)]
        rows.append([title, unit, *rates, f"{own / ceiling:.0%}"])
    return [table("A second on one core", ["Kernel", "Unit", "Measured", "Ceiling", "Share"], rows)]


SUITE = Suite("Kernels", measure, tables, data_sets=("synthetic",))
