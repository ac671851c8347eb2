"""One shard for each task, and then the manifest."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from os import PathLike
from typing import Any

import pyarrow as pa
from pyspark import Accumulator, AccumulatorParam, TaskContext
from pyspark.sql import DataFrame

from nearmost._core import Training, Writer
from nearmost._remote import RemoteOptions
from nearmost.errors import FailedPreconditionError, InvalidArgumentError
from nearmost.spark._batches import ids_in, naming_ids, vectors_in
from nearmost.spark._folder import Draft, Place
from nearmost.spark._frames import dealt_by_id, raising_task_errors
from nearmost.spark._training import Source


def build(
    df: DataFrame,
    id_col: str,
    vector_col: str,
    path: str | PathLike[str],
    *,
    shards: int | None = None,
    training: Training | None = None,
    overwrite: bool = False,
    remote: RemoteOptions | None = None,
    **options: object,
) -> dict[str, Any]:
    """Index the rows of `df` in a folder that every executor can reach, or under an s3:// URL.

    `options` are those of `nearmost.build`, such as `type` and `metric`, and apply to each shard.
    A `training` takes their place, and is not used up. An index that is already there is replaced
    only with `overwrite`, and only once the new one is whole. Returns the new index's `info`.
    """
    if training is not None and not isinstance(training, Training):
        raise InvalidArgumentError(f"training must be a Training, not a {type(training).__name__}")
    if training is not None and options:
        raise InvalidArgumentError(f"a training has its own options: leave out {sorted(options)}")
    place = Place.of(path, remote)
    draft = Draft(place, overwrite)
    draft.files_to_replace()
    with raising_task_errors():
        source = Source(df, id_col, vector_col, shards, training.options if training else options)
        _write_shards(source, training or source.train(), place, draft)
    return place.folder.open(place.folder.read_manifest(), 0).info


class _Names(AccumulatorParam[list[str]]):
    def zero(self, value: list[str]) -> list[str]:
        return []

    def addInPlace(self, value1: list[str], value2: list[str]) -> list[str]:
        return value1 + value2


def _write_shards(source: Source, training: Training, place: Place, draft: Draft) -> None:
    # A job that fails returns nothing, but this still tells what its tasks have written.
    written = source.rows.sparkSession.sparkContext.accumulator([], _Names())
    task = partial(_write_shard, training, source.dimension, place, draft.name, written)
    draft.create()
    try:
        # Spark returns the result of just one attempt at each partition.
        shards = dealt_by_id(source.rows, source.shards).mapInArrow(task, "file string, rows long")
        rows_by_file = {shard.file: shard.rows for shard in shards.collect()}
        if sum(rows_by_file.values()) != source.count:
            raise FailedPreconditionError(
                f"the DataFrame had {source.count} rows, and then {sum(rows_by_file.values())}: "
                "cache or checkpoint it, so that it stays the same"
            )
        replaced = draft.files_to_replace()  # Another build may have committed meanwhile.
    except BaseException:
        draft.clean_up(written.value)
        raise
    # A commit that fails may still have happened, so from here on the shards must stay.
    draft.commit(rows_by_file)
    draft.clean_up({*replaced, *written.value} - rows_by_file.keys(), keep=rows_by_file)


def _write_shard(
    training: Training,
    dimension: int,
    place: Place,
    subfolder: str,
    written: Accumulator[list[str]],
    batches: Iterable[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    task = TaskContext.get()
    assert task is not None
    writer, rows = Writer(training), 0
    for batch in batches:
        with naming_ids(batch["id"]):
            writer.add(
                ids_in(batch), vectors_in(batch, dimension), threads=task.cpus(), progress=False
            )
        rows += len(batch)
    if rows == 0:
        return
    # Each attempt has a name of its own, so that a late one cannot replace a committed shard.
    file = f"{subfolder}/{task.partitionId():05}-{task.taskAttemptId()}.index"
    writer.write(
        place.folder.location_of(file), remote=place.remote, threads=task.cpus(), progress=False
    )
    written.add([file])
    yield pa.record_batch({"file": [file], "rows": [rows]})
