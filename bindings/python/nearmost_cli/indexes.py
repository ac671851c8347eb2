"""The arguments that the commands on an index share, as the library takes them."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

import nearmost as nm
from nearmost_cli.cells import identifier
from nearmost_cli.messages import Failure, naming
from nearmost_cli.text_files import Layout, suffix_of
from nearmost_cli.vector_files import read_ids, read_queries, read_truth

NO_DISTANCE = np.finfo(np.float32).max


def may_be_collection(source: str) -> bool:
    return Path(source).is_dir() and not Path(source, "shards.json").exists()


def open_index(source: str, memory_budget: int | None) -> nm.Index:
    if may_be_collection(source):
        raise Failure(f"{source} is a folder: for a collection, see nearmost collection --help")
    return nm.open(source, memory_budget=memory_budget)


def read_filter(arguments: Namespace) -> nm.Filter | None:
    if path := arguments.filter_file:
        is_bitmap = suffix_of(path) == ".roaring"
        return nm.Filter(Path(path).read_bytes() if is_bitmap else read_ids(path))
    if arguments.filter is None:
        return None
    with naming("--filter takes ids and ranges, such as 3,7,100..199"):
        return nm.Filter(np.concatenate([_id_range(part) for part in arguments.filter.split(",")]))


def _id_range(text: str) -> Any:
    first, dots, last = text.partition("..")
    low, high = identifier(first), identifier(last if dots else first)
    if high < low:
        raise Failure(f"{text} runs backwards")
    return low + np.arange(high - low + 1, dtype=np.int64)


def read_calibration(arguments: Namespace) -> tuple[Any, Any] | None:
    """The queries and the truth for Index.calibrate."""
    if arguments.calibrate is None:
        if arguments.truth:
            raise Failure("--truth goes with --calibrate")
        return None
    queries = read_queries(arguments.calibrate, Layout())
    return queries, read_truth(arguments.truth) if arguments.truth else None
