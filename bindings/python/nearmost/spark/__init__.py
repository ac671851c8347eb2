"""Building and searching an index of many shards on Apache Spark. Importing this needs PySpark."""

from importlib.util import find_spec

from nearmost.errors import NotSupportedError

if not all(map(find_spec, ("pyspark", "pyarrow", "pandas"))):
    raise NotSupportedError("nearmost.spark needs PySpark: install nearmost with its spark extra")

from nearmost.spark._build import build
from nearmost.spark._search import search
from nearmost.spark._training import train

__all__ = ["build", "search", "train"]
