"""An embedded vector search engine."""

from nearmost._build import build
from nearmost._collection import Collection, Schema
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
from nearmost._fields import Array, Dense, Field, Scalar, Sparse
from nearmost._queries import Branch
from nearmost._remote import Credentials, RemoteOptions
from nearmost._results import Document, FusedHit, Hit, HitGroup, Hits, QueryStats, Scan
from nearmost.errors import BatchError, Error

__version__ = "0.1.0"

__all__ = [
    "Array",
    "BatchError",
    "Branch",
    "Collection",
    "Credentials",
    "Dense",
    "Document",
    "Error",
    "Field",
    "Filter",
    "FusedHit",
    "Group",
    "Hit",
    "HitGroup",
    "Hits",
    "Index",
    "QueryStats",
    "RemoteOptions",
    "Scalar",
    "Scan",
    "Schema",
    "SearchResult",
    "SearchStats",
    "Sparse",
    "Trainer",
    "Training",
    "Writer",
    "build",
    "default_threads",
    "estimate_size",
    "open",
    "simd_level",
]
