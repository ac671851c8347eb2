"""Settling the type and training the model once, on the driver, from a sample."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from math import ceil

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from nearmost._core import Trainer, Training, estimate_size
from nearmost.errors import InvalidArgumentError
from nearmost.spark._batches import ids_in, naming_ids, vectors_in
from nearmost.spark._frames import as_rows, dealt_by_id, raising_task_errors, usual_dimension
from nearmost.spark._sizing import TASK_BUDGET, shard_count, whole_number

# Well below what Spark lets one job send to the driver by default.
_BYTES_AT_ONCE = 128 << 20
_TYPES_WITHOUT_LISTS = ("flat", "hnsw", "vamana", "diskann")


def train(
    df: DataFrame, id_col: str, vector_col: str, *, shards: int | None = None, **options: object
) -> Training:
    """The Training that `build` would make with these arguments, to save or to pass to it."""
    with raising_task_errors():
        return Source(df, id_col, vector_col, shards, options).train()


class Source:
    """The rows to index, counted, and the number of shards to deal them to."""

    def __init__(
        self,
        df: DataFrame,
        id_col: str,
        vector_col: str,
        shards: int | None,
        options: Mapping[str, object],
    ) -> None:
        self.rows = as_rows(df, id_col, vector_col)
        self._options = {
            re.sub("[.-]", "_", key): value
            for key, value in options.items()
            if value is not None and value != "auto"
        }
        if shards is not None:
            shards = whole_number(shards, "shards", 1)
        if self.rows.isEmpty():
            raise InvalidArgumentError("the DataFrame has no rows")
        if "dimension" not in self._options:
            self._options["dimension"] = usual_dimension(self.rows)
        self._options.setdefault("memory_budget", TASK_BUDGET)
        estimate_size(self._options, 1)  # Checks the options before any pass over all the rows.
        self.dimension = int(str(self._options["dimension"]))
        self.count = self.rows.count()
        cores = df.sparkSession.sparkContext.defaultParallelism
        self.shards = shards or shard_count(self.count, self.dimension, cores)

    def train(self) -> Training:
        options = dict(self._options)
        if options.get("type", options.get("index_type")) not in _TYPES_WITHOUT_LISTS:
            options.setdefault("expected_vector_count", ceil(self.count / self.shards))
        trainer = Trainer(options)
        if trainer.sample_size:
            for ids, vectors in self._sample(trainer.sample_size):
                with naming_ids(np.frombuffer(ids, np.int64)):
                    trainer.add(np.frombuffer(vectors, np.float32).reshape(-1, self.dimension))
        return trainer.finish()

    def _sample(self, size: int) -> Iterator[tuple[bytes, bytes]]:
        # A few more, since Spark draws only about as many as are asked for.
        size += size // 20 + 100
        drawn = self.rows.sample(size / self.count, 0) if size < self.count else self.rows
        pieces = ceil(4 * self.dimension * min(size, self.count) / _BYTES_AT_ONCE)
        packed = dealt_by_id(drawn, pieces).mapInArrow(
            partial(_as_bytes, self.dimension), "ids binary, vectors binary"
        )
        return ((row.ids, row.vectors) for row in packed.toLocalIterator())


def _as_bytes(dimension: int, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """One row for each batch, so that the driver makes no Python object for a vector."""
    for batch in batches:
        ids, vectors = ids_in(batch), vectors_in(batch, dimension)
        yield pa.record_batch({"ids": [ids.tobytes()], "vectors": [vectors.tobytes()]})
