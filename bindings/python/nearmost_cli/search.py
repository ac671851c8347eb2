"""`nearmost search`."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np

import nearmost as nm
from nearmost_cli import cells
from nearmost_cli.indexes import NO_DISTANCE, open_index, read_calibration, read_filter
from nearmost_cli.messages import Failure, naming
from nearmost_cli.output import print_numbers
from nearmost_cli.text_files import Layout
from nearmost_cli.vector_files import read_queries


def search(arguments: Namespace) -> None:
    if (arguments.queries is None) == (arguments.vector is None):
        raise Failure("give either a file of queries or --vector")
    index = open_index(arguments.index, arguments.memory_budget)
    queries, allowed = given_queries(arguments), read_filter(arguments)
    if calibration := read_calibration(arguments):
        index.calibrate(*calibration, threads=arguments.threads)
    result = index.search(queries, filter=allowed, **search_options(arguments))
    print_numbers(("query", "rank", "id", "distance"), _hits(result), arguments.format)


def given_queries(arguments: Namespace) -> Any:
    """The batch in the file of queries, or --vector as a batch of one."""
    if arguments.vector is None:
        return read_queries(arguments.queries, Layout.of(arguments))
    with naming("--vector takes JSON, such as [0.5, 1]"):
        query = cells.vector(arguments.vector)
    return [query] if isinstance(query, dict) else query[None]


def search_options(arguments: Namespace) -> dict[str, Any]:
    named = {"k": arguments.k, "recall": arguments.recall, "threads": arguments.threads}
    return {name: value for name, value in named.items() if value is not None} | dict(arguments.set)


def _hits(result: nm.SearchResult) -> Iterator[tuple[Any, Any]]:
    together = 1 + 50_000 // result.ids.shape[1]
    for first in range(0, len(result.ids), together):
        ids, distances = (each[first : first + together] for each in result)
        queries, ranks = filled = np.nonzero(distances != NO_DISTANCE)
        yield np.column_stack((first + queries, 1 + ranks, ids[filled])), distances[filled]
