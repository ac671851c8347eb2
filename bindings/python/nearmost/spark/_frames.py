"""The caller's DataFrame as the columns `id` and `vector`, and the errors of its tasks."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import mode

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, IntegralType, NumericType

from nearmost.errors import BY_CODE, InvalidArgumentError

_ROWS_TO_MEASURE = 99
_BY_CLASS_NAME = {kind.__name__: kind for kind in BY_CODE.values()}


def with_vectors(frame: DataFrame, id_col: str, vector_col: str) -> DataFrame:
    """Keeps the ids as they are, and makes the vectors arrays of float32."""
    if not isinstance(frame, DataFrame):
        raise InvalidArgumentError(f"expected a Spark DataFrame, not a {type(frame).__name__}")
    chosen = frame.select(frame[id_col].alias("id"), frame[vector_col].alias("vector"))
    kind, vector = chosen.schema["vector"].dataType, F.col("vector")
    if isinstance(kind, ArrayType) and isinstance(kind.elementType, NumericType):
        return chosen.withColumn("vector", vector.cast("array<float>"))
    if kind.simpleString() == "vector":
        from pyspark.ml.functions import vector_to_array  # Slow to import.

        return chosen.withColumn(
            "vector", F.when(vector.isNotNull(), vector_to_array(vector, "float32"))
        )
    raise InvalidArgumentError(
        f"'{vector_col}' must hold arrays of numbers or MLlib vectors, not {kind.simpleString()}"
    )


def as_rows(frame: DataFrame, id_col: str, vector_col: str) -> DataFrame:
    """The same, with the 64-bit ids that an index stores."""
    rows = with_vectors(frame, id_col, vector_col)
    kind = rows.schema["id"].dataType
    if not isinstance(kind, IntegralType):
        raise InvalidArgumentError(f"'{id_col}' must hold integers, not {kind.simpleString()}")
    return rows.withColumn("id", F.col("id").cast("long"))


def usual_dimension(rows: DataFrame) -> int:
    """Of the first few vectors, so that an odd one among them is the one that gets the blame."""
    lengths = rows.select(F.array_size("vector").alias("length")).dropna()
    first = [int(row.length) for row in lengths.take(_ROWS_TO_MEASURE)]
    if not first:
        raise InvalidArgumentError("every vector is null")
    return mode(first)


def dealt_by_id(rows: DataFrame, partitions: int) -> DataFrame:
    """A task that runs again gets the same rows in the same order, unlike with round robin."""
    return rows.repartition(partitions, "id").sortWithinPartitions("id")


@contextmanager
def raising_task_errors() -> Iterator[None]:
    """Raises again, as itself, an error of ours that Spark has wrapped in a task's traceback."""
    try:
        yield
    except Exception as wrapped:
        for name, message in reversed(re.findall(r"nearmost\.errors\.(\w+): (.*)", str(wrapped))):
            if name in _BY_CLASS_NAME:
                raise _BY_CLASS_NAME[name](message) from wrapped
        raise
