"""The suites. Each module here defines `SUITE`, and is found by its file name."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

from bench.data.dense import DENSE_SETS

Figures = dict[str, Any]
SetResults = dict[str, Figures]  # By contestant.
Results = dict[str, SetResults]  # By data set.


@dataclass(frozen=True)
class Options:
    only: tuple[str, ...] = ()
    cached_only: bool = False
    reuse: bool = False
    prepare: bool = False
    build_options: dict[str, Any] = field(default_factory=dict)

    def wants(self, contestant: str) -> bool:
        return not self.only or contestant.startswith(self.only)


@dataclass(frozen=True)
class Suite:
    summary: str
    measure: Callable[[str, Options], SetResults]
    tables: Callable[[Results], list[str]]
    plot: Callable[[Results, Path], None] | None = None
    data_sets: tuple[str, ...] = DENSE_SETS


def find_suites() -> dict[str, Suite]:
    names = (module.name for module in iter_modules(__path__))
    return {name: import_module(f"{__name__}.{name}").SUITE for name in names}
