"""Building an index in one call."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nearmost import _core

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def build(
    vectors: ArrayLike | _core.SparseLike,
    ids: ArrayLike | None = None,
    type: str | None = "auto",
    metric: str | None = None,
    *,
    threads: int | None = None,
    progress: _core.ProgressOption = None,
    **options: object,
) -> _core.Index:
    """Train on `vectors`, one a row, and index them.

    "auto" picks the type from the data and the memory budget, and `info` shows the choice.
    `ids` defaults to the row numbers. `metric` is required: "l2", "inner_product", "cosine" or
    "mips_l2". Other keywords are the build options of `type`, with underscores for their dots and
    hyphens. `progress` is called with (stage, done, total); False hides the terminal's bar.

    A SciPy sparse matrix or array, or a list of {coordinate: value} dicts, builds a sparse "flat"
    or "hnsw", whose metric is "inner_product" and may be left out.
    """
    return _core.build(vectors, ids, {"type": type, "metric": metric, **options}, threads, progress)
