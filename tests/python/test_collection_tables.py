"""NumPy, SciPy and Arrow columns in, and Arrow out."""

from datetime import datetime, timezone

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import nearmost as nm
from support import gaussian, raises

NOON = datetime(2024, 5, 17, 12, tzinfo=timezone.utc)
FIELDS = {
    "n": nm.Scalar("int32", nullable=True),
    "x": nm.Scalar("float", nullable=True),
    "flag": nm.Scalar("bool", nullable=True),
    "text": nm.Scalar("string", nullable=True),
    "blob": nm.Scalar("binary", nullable=True),
    "when": nm.Scalar("timestamp", nullable=True),
    "tags": nm.Array("string", nullable=True),
    "counts": nm.Array("uint64", nullable=True),
    "v": nm.Dense(2, "l2", nullable=True),
}
COLUMNS = {
    "key": ["a", "é", "c", "d"],
    "n": [1, None, -3, 4],
    "x": [0.5, None, 2.0, 1.0],
    "flag": [True, None, False, True],
    "text": ["one", None, "", "中"],
    "blob": [b"\xff", None, b"", b"x"],
    "when": [NOON, None, NOON, NOON],
    "tags": [["x", "y"], None, [], ["z"]],
    "counts": [[1, 2], None, [], [3]],
    "v": [[1.0, 2.0], None, [3.0, 4.0], [5.0, 6.0]],
}


@pytest.fixture
def books(tmp_path):
    with nm.Collection.create(tmp_path / "books", FIELDS) as collection:
        yield collection


def contents(books):
    return books.scan(include_vectors=True).to_arrow().to_pydict()


def in_chunks(columns):
    table = pa.table(columns)
    return pa.concat_tables([table.slice(0, 1), table.slice(1)])


@pytest.mark.parametrize(
    "make",
    [
        dict,
        pa.table,
        pa.record_batch,
        in_chunks,
        pl.DataFrame,
        lambda columns: pl.DataFrame(columns).cast({"text": pl.Categorical}),
        lambda columns: pd.DataFrame(columns, index=[9, 7, 5, 3]).astype({"n": "Int32"}),
        lambda columns: {name: pa.array(values) for name, values in columns.items()},
        lambda columns: pa.table(columns).to_pylist(),
    ],
)
def test_every_kind_of_table_stores_the_same_documents(books, make):
    assert books.insert(make(COLUMNS)) == 4
    assert contents(books) == COLUMNS


def test_a_scan_can_be_written_back_from_any_offset(books, tmp_path):
    books.insert(COLUMNS)
    table = books.scan(include_vectors=True).to_arrow()
    table.validate(full=True)
    with nm.Collection.create(tmp_path / "copy", FIELDS) as copy:
        copy.insert(table.to_batches()[0].slice(1))
        assert contents(copy) == {name: values[1:] for name, values in COLUMNS.items()}
    assert books.scan("n > 9", include_vectors=True).to_arrow().schema == table.schema
    assert [len(batch) for batch in books.scan().arrow_batches(rows=3)] == [3, 1]
    assert books.scan("n IS NULL").to_arrow()["tags"].to_pylist() == [None]


def test_numpy_columns_in_any_layout(books):
    vectors = gaussian(4, 2)
    books.insert(
        {
            "key": np.array(["a", "b"]),
            "n": np.ma.array([1, 2], np.int8, mask=[False, True]),
            "x": np.array([0.5, 9, 2], ">f8")[::2],
            "flag": np.array([True, False]),
            "when": np.array(["2024-05-17T12", "NaT"], "datetime64[h]"),
            "counts": np.array([[1, 2], [3, 4]]),
            "v": np.asfortranarray(vectors, np.float64)[::-2],
        }
    )
    stored = contents(books)
    assert stored["n"] == [1, None]
    assert stored["x"] == [0.5, 2]
    assert stored["when"] == [NOON, None]
    assert stored["counts"] == [[1, 2], [3, 4]]
    assert stored["v"] == vectors[::-2].tolist()
    books.upsert({"key": np.str_("c"), "n": np.int64(3), "when": np.datetime64("2024-05-17T12")})
    assert books.query(filter="when = :t", params={"t": NOON}).keys == ["a", "c"]


@pytest.mark.parametrize(
    "column",
    [
        {"n": pa.array([1, 2**40])},
        {"n": pd.Series([1, "two"], dtype=object)},
        {"x": np.array([1, np.nan])},
        {"tags": pa.array([["a"], ["b", None]])},
        {"v": pa.array([[1, 2], [1, 2, 3]])},
        {"v": pa.array([[1, 2], [1, None]])},
    ],
)
def test_a_bad_value_in_a_column_fails_only_its_row(books, column):
    with pytest.raises(nm.BatchError, match=f"row 1, field '{next(iter(column))}'"):
        books.insert({"key": ["good", "bad"], **column})
    assert contents(books)["key"] == ["good"]


def test_columns_must_have_different_names(books):
    with raises("invalid_argument", "same name"):
        books.insert(pa.table([["a"], ["b"]], names=["key", "key"]))
