"""One contestant on one data set, as a suite sees it."""

import sys
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from shutil import rmtree
from typing import Any, TypeVar

from bench import worker
from bench.cache import index_folder, read_note, write_note
from bench.contestants import Contestant
from bench.data.dense import DenseSet
from bench.machine import CORES
from bench.paths import filling

T = TypeVar("T")


class Entrant:
    """Builds and searches in other processes. `figures` is what goes into the results."""

    def __init__(self, contestant: Contestant, data: DenseSet) -> None:
        self.contestant, self.data = contestant, data
        self.folder: Path = index_folder(contestant, data)
        self.figures: dict[str, Any] = {
            "version": contestant.version(),
            "settings": contestant.settings(),
        }
        self._processes: dict[int | None, ProcessPoolExecutor] = {}

    @property
    def failed(self) -> bool:
        return "error" in self.figures

    @property
    def is_built(self) -> bool:
        return read_note(self.folder, "build") is not None

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Records a failure in place of the figures, and lets the others go on."""
        try:
            yield
        except Exception as error:
            self.figures["error"] = f"{type(error).__name__}: {error}".splitlines()[0]
            self.say(self.figures["error"])
            if self.contestant.is_ours and not isinstance(error, ImportError):
                traceback.print_exc()

    def say(self, message: str) -> None:
        print(f"{self.data.name}, {self.contestant.name}: {message}", file=sys.stderr, flush=True)

    def run_alone(self, work: Callable[..., T], *arguments: Any, threads: int = CORES) -> T:
        """Runs `work` in a fresh process."""
        with worker.start_process(self.contestant, threads) as process:
            return process.submit(work, *arguments).result()

    def build(self, threads: int = CORES) -> dict[str, Any]:
        """Replaces the cached index, and returns what the build cost."""
        self.close()
        for prerequisite in self.contestant.prerequisites():
            Entrant(prerequisite, self.data).build_if_missing()
        self.say(f"building on {threads} thread(s)")
        with filling(self.folder) as draft:
            arguments = (self.contestant, self.data, draft, threads)
            cost = self.run_alone(worker.build, *arguments, threads=threads)
            write_note(draft, "build", cost)
            rmtree(self.folder, ignore_errors=True)
        return cost

    def build_if_missing(self) -> dict[str, Any]:
        return dict(read_note(self.folder, "build") or self.build())

    def ask(self, measure: Callable[..., T], *arguments: Any, threads: int = CORES) -> T:
        """Calls `measure(searcher, *arguments)` in the process that holds the open index."""
        key = threads if self.contestant.threads_variable else None
        if key not in self._processes:
            process = self._processes[key] = worker.start_process(self.contestant, threads)
            process.submit(worker.open_searcher, self.contestant, self.data, self.folder).result()
        answer: T = self._processes[key].submit(worker.with_searcher, measure, *arguments).result()
        return answer

    def recall(self, width: int | None) -> float:
        return self.remembered(str(width), worker.Searcher.recall, width)

    def remembered(self, key: str, recall: Callable[..., float], *arguments: Any) -> float:
        """A peer's recall is kept beside its index. Ours is not, since our search may change."""
        if self.contestant.is_ours:
            return self.ask(recall, *arguments)
        # Variants that search differently may share one index, and so its folder.
        topic = f"recall-{index_folder(self.contestant, self.data).name}"
        known = read_note(self.folder, topic) or {}
        if key not in known:
            known[key] = self.ask(recall, *arguments)
            write_note(self.folder, topic, known)
        return float(known[key])

    def close(self) -> None:
        while self._processes:
            self._processes.popitem()[1].shutdown()
