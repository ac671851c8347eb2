"""An embedded vector search engine."""

from nearmost._build import build
from nearmost._convert import Group
from nearmost._core import (
    Filter,
    Index,
    SearchResult,
    SearchStats,
    Trainer,
    Training,
    Writer,
    default_threads,
    estimate_size,
    open,
    simd_level,
)
from nearmost.errors import Error

__version__ = "0.1.0"

__all__ = [
    "Error",
    "Filter",
    "Group",
    "Index",
    "SearchResult",
    "SearchStats",
    "Trainer",
    "Training",
    "Writer",
    "build",
    "default_threads",
    "estimate_size",
    "open",
    "simd_level",
]
