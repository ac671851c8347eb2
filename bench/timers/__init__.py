"""The same timing loop in each language, and what drives it.

Each takes an index, a file of float32 queries and a number of threads as arguments. For each line
of its input, which is a `Trial`, it prints the seconds taken and the sum of the nearest ids.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from bench.data.dense import DenseSet
from bench.paths import REPOSITORY, scratch_folder

CPP, JAVA, JAVA_INPUT = "nearmost-c++", "nearmost-java", "nearmost-java-input"
PYTHON, PAIMON = "nearmost-python", "paimon-vindex"
_JAR = REPOSITORY / "build/java/nearmost.jar"


class Trial(NamedTuple):
    k: int
    nprobe: int  # 0 for the default width
    spacing: int  # above 1, a filter allows only the ids that this divides
    queries_a_call: int
    queries: int


class Timer:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process

    def run(self, trial: Trial) -> tuple[float, int]:
        """Queries a second, and the sum of their nearest ids."""
        assert self._process.stdin and self._process.stdout
        print(*trial, file=self._process.stdin, flush=True)
        seconds, id_sum = self._process.stdout.readline().split()
        return trial.queries / float(seconds), int(id_sum)


@contextmanager
def started(
    names: list[str], data: DenseSet, index: Path, threads: int
) -> Iterator[dict[str, Timer]]:
    with scratch_folder() as folder, ExitStack() as stack:
        data.queries.tofile(folder / "queries")
        source = REPOSITORY / "bench/timers/Timer.java"
        subprocess.run(["javac", "-cp", _JAR, "-d", folder, source], check=True)
        arguments = [str(index), str(folder / "queries"), str(threads)]
        java = ["java", "-cp", f"{_JAR}{os.pathsep}{folder}", "Timer", *arguments]
        python = [sys.executable, "-m", "bench.timers.python", *arguments, data.name]
        commands = {
            CPP: [str(REPOSITORY / "build/release/tests/cpp/timer"), *arguments],
            JAVA: java,
            JAVA_INPUT: [*java, "input"],
            PYTHON: [*python, PYTHON],
            PAIMON: [*python, PAIMON],
        }
        pipe, timers = subprocess.PIPE, {}
        for name in names:
            process = subprocess.Popen(commands[name], stdin=pipe, stdout=pipe, text=True)
            timers[name] = Timer(stack.enter_context(process))
        yield timers
