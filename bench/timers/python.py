"""See __init__.py. The data set's name and the library's follow the usual arguments."""

import os
import sys
from pathlib import Path
from time import perf_counter

import numpy as np

from bench.contestants import Request
from bench.contestants.nearmost import Nearmost
from bench.contestants.paimon import PaimonIvfFlat
from bench.data.dense import DenseSet
from bench.timers import PAIMON, Trial


def main(index: str, queries_file: str, threads: str, name: str, library: str) -> None:
    os.environ[PaimonIvfFlat.threads_variable] = threads
    data = DenseSet(name)
    contestant = PaimonIvfFlat(PAIMON, nlist=0) if library == PAIMON else Nearmost(library, "auto")
    prepare = contestant.open(data, Path(index).parent)
    queries = np.fromfile(queries_file, np.float32).reshape(-1, data.dimension)
    for line in sys.stdin:
        k, nprobe, spacing, together, count = Trial(*map(int, line.split()))
        allowed = np.arange(0, data.count, spacing) if spacing > 1 else None
        request = Request(nprobe or None, int(threads), batch=together > 1, k=k, allowed=allowed)
        search = prepare(request).call
        calls = (
            np.split(queries[:count], count // together) if together > 1 else list(queries[:count])
        )
        start = perf_counter()
        found = [search(each)[0] for each in calls]
        print(perf_counter() - start, np.reshape(found, (-1, k))[:, 0].sum(), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
