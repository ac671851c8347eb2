"""See __init__.py. It runs paimon-vindex, and takes the data set's name as a fourth argument."""

import os
import sys
from pathlib import Path
from time import perf_counter

import numpy as np

from bench.contestants import K, Request
from bench.contestants.paimon import PaimonIvfFlat
from bench.data.dense import DenseSet


def main(index: str, queries_file: str, threads: str, name: str) -> None:
    os.environ[PaimonIvfFlat.threads_variable] = threads
    data = DenseSet(name)
    prepare = PaimonIvfFlat("paimon-vindex", nlist=0).open(data, Path(index).parent)
    queries = np.fromfile(queries_file, np.float32).reshape(-1, data.dimension)
    for line in sys.stdin:
        nprobe, together, count = map(int, line.split())
        search = prepare(Request(width=nprobe, batch=together > 1, threads=int(threads))).call
        calls = np.split(queries[:count], count // together) if together > 1 else queries[:count]
        start = perf_counter()
        found = [search(each)[0] for each in calls]
        print(perf_counter() - start, np.reshape(found, (-1, K))[:, 0].sum(), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
