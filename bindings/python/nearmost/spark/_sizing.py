"""How much one task takes on."""

from __future__ import annotations

from collections.abc import Iterable
from math import ceil
from numbers import Integral
from typing import TYPE_CHECKING

from nearmost.errors import InvalidArgumentError

if TYPE_CHECKING:
    from nearmost._core import Shard

# Lower than the library's default, since an executor runs several tasks at once.
TASK_BUDGET = 1 << 30
# About what a row's id, links and codes add to its vector.
_BYTES_BESIDE_A_VECTOR = 256
# Every query visits every shard, so a quicker build is not worth smaller ones than this.
_LEAST_ROWS_FOR_A_CORE = 250_000


def whole_number(value: object, name: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InvalidArgumentError(
            f"{name} must be a whole number of at least {least}, not {value!r}"
        )
    return int(value)


def shard_count(rows: int, dimension: int, cores: int) -> int:
    by_size = ceil(rows * (4 * dimension + _BYTES_BESIDE_A_VECTOR) / TASK_BUDGET)
    return max(by_size, min(cores, rows // _LEAST_ROWS_FOR_A_CORE))


def groups_within(shards: Iterable[Shard], budget: int) -> list[list[Shard]]:
    """Runs of shards whose files fit the budget together. A larger shard is alone."""
    groups: list[list[Shard]] = []
    room = 0
    for file, rows, size in shards:
        if size > room:
            groups.append([])
            room = budget
        groups[-1].append((file, rows, size))
        room -= size
    return groups
