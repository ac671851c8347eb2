"""One adapter for each library, behind the interface that the suites measure."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass
from importlib import import_module, metadata
from importlib.util import find_spec
from operator import itemgetter
from pathlib import Path
from typing import Any, ClassVar

from bench.arrays import Ids, Vectors
from bench.data.dense import DenseSet

K = 10


@dataclass(frozen=True)
class Request:
    """How to search. `width` is ef or nprobe, and None leaves it to the library."""

    width: int | None = None
    threads: int = 1
    batch: bool = False
    allowed: Ids | None = None
    # Heeded by nearmost, Faiss and SymphonyQG.
    k: int = K


@dataclass(frozen=True)
class Search:
    """`call` is all that is timed. `ids` finds the (queries, K) ids in a batch's answer."""

    call: Callable[[Vectors], Any]
    ids: Callable[[Any], Ids] = itemgetter(0)


Save = Callable[[], object]
OpenIndex = Callable[[Request], Search]


@dataclass(frozen=True)
class Contestant(ABC):
    """A library's index type. The fields after `name` are its settings."""

    name: str

    module: ClassVar[str]
    distribution: ClassVar[str]
    # Whether one query has the shape (1, d) and not (d,).
    takes_only_matrices: ClassVar[bool] = False
    # If so, a batch is never cut short to save time, since that would lower its throughput.
    shares_work_in_a_batch: ClassVar[bool] = False
    # The environment variable that sizes the library's pool, where no argument does.
    threads_variable: ClassVar[str | None] = None

    @abstractmethod
    def build(self, data: DenseSet, folder: Path, threads: int) -> Save:
        """Builds the index, and returns the step that writes it into `folder`."""

    @abstractmethod
    def open(self, data: DenseSet, folder: Path) -> OpenIndex:
        """Reads the index from `folder`, ready for its fastest search."""

    def describe(self, folder: Path) -> dict[str, Any]:
        """What the library says of the index in `folder`."""
        return {}

    def library(self) -> Any:
        """Imported late, so that a missing library costs only its own figures."""
        return import_module(self.module)

    def version(self) -> str:
        try:
            return metadata.version(self.distribution)
        except metadata.PackageNotFoundError:
            # Run from a checkout, or not installed.
            return str(self.library().__version__) if find_spec(self.module) else "unknown"

    def settings(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key != "name"}

    def prerequisites(self) -> list["Contestant"]:
        """Those whose cached indexes `build` reads."""
        return [value for value in vars(self).values() if isinstance(value, Contestant)]

    @property
    def is_ours(self) -> bool:
        return self.module == "nearmost"
