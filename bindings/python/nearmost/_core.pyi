from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Protocol, TypeAlias, TypedDict, final

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import Buffer, Unpack

from nearmost._convert import Group
from nearmost._remote import RemoteOptions, Seekable

ProgressOption: TypeAlias = Callable[[str, int, int], object] | bool | None
Options: TypeAlias = Mapping[str, object]
Path: TypeAlias = str | PathLike[str]

class ScipySparse(Protocol):
    def tocsr(self) -> Any: ...

SparseLike: TypeAlias = ScipySparse | dict[int, float] | Sequence[dict[int, float]]

class Writable(Protocol):
    def write(self, data: bytes, /) -> object: ...

class RangeReadable(Protocol):
    def pread_many(self, ranges: list[tuple[int, int]], /) -> Iterable[Buffer]: ...

class SearchKeywords(TypedDict, total=False):
    recall: float | None
    nprobe: int | None
    ef: int | None
    list_size: int | None
    filter: Filter | Iterable[int] | ArrayLike | None
    radius: float | None
    linear: bool
    refine: bool
    scale_factor: float | None
    max_initial_filter_expansion_factor: int | None
    prefetch_offset: int | None
    prefetch_lines: int | None
    threads: int | None
    progress: ProgressOption

@final
class Filter:
    def __init__(self, ids: Filter | Iterable[int] | ArrayLike) -> None: ...

@final
class SearchStats:
    plan: Literal["scan", "lists", "graph", "filtered_scan"]
    calibration: Literal["nothing", "rows", "queries"]
    width: int
    rows_scanned: int
    rows_scored: int
    bytes_read: int
    read_requests: int
    read_rounds: int

@final
class SearchResult(tuple[NDArray[np.int64], NDArray[np.float32]]):
    ids: NDArray[np.int64]
    distances: NDArray[np.float32]
    stats: SearchStats | Sequence[SearchStats] | Any

@final
class Index:
    @property
    def info(self) -> dict[str, Any]: ...
    @property
    def centroids(self) -> NDArray[np.float32]: ...
    def __len__(self) -> int: ...
    def read_list(self, list: int) -> tuple[NDArray[np.int64], NDArray[np.float32]]: ...
    def search(
        self, queries: ArrayLike | SparseLike, k: int = 10, **options: Unpack[SearchKeywords]
    ) -> SearchResult: ...
    def search_groups(
        self,
        query: ArrayLike | SparseLike,
        labels: ArrayLike,
        group_count: int = 10,
        k_per_group: int = 1,
        **options: Unpack[SearchKeywords],
    ) -> list[Group]: ...
    def add(
        self,
        vectors: ArrayLike | SparseLike,
        ids: ArrayLike | None = None,
        *,
        threads: int | None = None,
        progress: ProgressOption = None,
    ) -> None: ...
    def calibrate(
        self,
        queries: ArrayLike | SparseLike,
        truth: ArrayLike | None = None,
        *,
        threads: int | None = None,
        progress: ProgressOption = None,
    ) -> None: ...
    def save(
        self,
        destination: Path | Writable,
        *,
        remote: RemoteOptions | None = None,
        threads: int | None = None,
        progress: ProgressOption = None,
    ) -> None: ...
    def optimize_for_search(
        self, *, threads: int | None = None, progress: ProgressOption = None
    ) -> None: ...
    def verify(self, *, progress: ProgressOption = None) -> Literal["checksums", "structure"]: ...

@final
class Training:
    def __init__(self, options: Options, **model: ArrayLike) -> None: ...
    @property
    def options(self) -> dict[str, Any]: ...
    @property
    def model(self) -> dict[str, NDArray[np.float32]]: ...
    def save(
        self, destination: Path | Writable, *, remote: RemoteOptions | None = None
    ) -> None: ...
    @staticmethod
    def load(
        source: Path | Buffer | Seekable | RangeReadable, *, remote: RemoteOptions | None = None
    ) -> Training: ...

Shard: TypeAlias = tuple[str, int, int]

@final
class ShardFolder:
    def __init__(self, location: Path, remote: RemoteOptions | None = None) -> None: ...
    def location_of(self, file: str) -> str: ...
    def is_file(self) -> bool: ...
    def read_manifest(self) -> list[Shard]: ...
    def commit(self, files: Sequence[str]) -> None: ...
    def remove(self, file: str) -> None: ...
    def open(self, shards: Sequence[Shard], memory_budget: int) -> Index: ...

@final
class Trainer:
    def __init__(self, options: Options) -> None: ...
    @property
    def sample_size(self) -> int: ...
    def add(self, vectors: ArrayLike) -> None: ...
    def finish(
        self, *, threads: int | None = None, progress: ProgressOption = None
    ) -> Training: ...

@final
class Writer:
    def __init__(self, training: Training) -> None: ...
    def add(
        self,
        ids: ArrayLike | None,
        vectors: ArrayLike,
        *,
        threads: int | None = None,
        progress: ProgressOption = None,
    ) -> None: ...
    def write(
        self,
        destination: Path | Writable,
        *,
        remote: RemoteOptions | None = None,
        threads: int | None = None,
        progress: ProgressOption = None,
    ) -> None: ...

def build(
    vectors: ArrayLike | SparseLike,
    ids: ArrayLike | None,
    options: Options,
    threads: int | None = None,
    progress: ProgressOption = None,
) -> Index: ...
def open(
    source: Path | Buffer | Seekable | RangeReadable,
    *,
    memory_budget: int | None = None,
    max_buffer_size: int = 0,
    direct_io: bool = False,
    remote: RemoteOptions | None = None,
) -> Index: ...
def estimate_size(options: Options, count: int) -> int: ...
def simd_level() -> Literal["avx512", "avx2", "neon", "portable"]: ...
def default_threads() -> int: ...
def shortest(values: Any) -> list[float]: ...
def number_lines(pieces: list[str], integers: Any, floats: Any) -> str: ...
