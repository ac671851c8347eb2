"""Rows of JSON values as a table, JSON Lines or CSV."""

import csv
import json
import sys
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, TextIO

from nearmost._core import number_lines, shortest
from nearmost_cli.cells import guarded
from nearmost_cli.messages import printable

Rows = Iterable[Sequence[Any]]
WIDEST_CELL = 80

_as_json = json.JSONEncoder(ensure_ascii=False).encode


def chosen_format(asked: str | None) -> str:
    return asked or ("table" if sys.stdout.isatty() else "jsonl")


def print_rows(columns: Sequence[str], rows: Rows, format: str | None) -> None:
    write = {"table": write_table, "jsonl": write_jsonl, "csv": write_csv}[chosen_format(format)]
    write(columns, rows, sys.stdout)


def print_numbers(
    columns: Sequence[str], chunks: Iterable[tuple[Any, Any]], format: str | None
) -> None:
    """As print_rows, and quicker. A chunk is rows of integers, and a float32 to end each."""
    first, *names = map(_as_json, columns)
    pieces = {
        "jsonl": [f"{{{first}: ", *(f", {name}: " for name in names), "}\n"],
        "csv": ["", *[","] * len(names), "\r\n"],
    }.get(chosen_format(format))
    if pieces:
        print_rows(columns, [], format)
        sys.stdout.writelines(number_lines(pieces, whole.ravel(), last) for whole, last in chunks)
    else:
        rows = (zip(*whole.T.tolist(), shortest(last), strict=True) for whole, last in chunks)
        print_rows(columns, chain.from_iterable(rows), format)


def write_jsonl(columns: Sequence[str], rows: Rows, file: TextIO) -> None:
    file.writelines(_as_json(dict(zip(columns, row, strict=True))) + "\n" for row in rows)


def write_csv(columns: Sequence[str], rows: Rows, file: TextIO, delimiter: str = ",") -> None:
    def cell(value: Any) -> str:
        if value is None:
            return ""
        return guarded(value) if isinstance(value, str) else _as_json(value)

    writer = csv.writer(file, delimiter=delimiter)
    writer.writerow(map(cell, columns))
    writer.writerows(map(cell, row) for row in rows)


def write_table(columns: Sequence[str], rows: Rows, file: TextIO) -> None:
    # Only Rich's measures of wide characters: its tables take seconds for a batch of queries.
    from rich.cells import cell_len, set_cell_size

    def cell(value: Any) -> str:
        text = printable(value if isinstance(value, str) else _as_json(value))
        return text if cell_len(text) <= WIDEST_CELL else set_cell_size(text, WIDEST_CELL - 1) + "…"

    body = list(rows)
    laid_out = []
    for position, name in enumerate(columns):
        values = [row[position] for row in body]
        texts = ["" if value is None else cell(value) for value in values]
        is_decimal = set(map(type, values)) == {float}
        texts = [name, *(_with_points_aligned(texts) if is_decimal else texts)]
        width = max(map(cell_len, texts))
        is_numeric = set(map(type, values)) <= {int, float, type(None)}
        laid_out.append([t.rjust(width) if is_numeric else set_cell_size(t, width) for t in texts])
    file.writelines("  ".join(line).rstrip() + "\n" for line in zip(*laid_out, strict=True))


def _with_points_aligned(numbers: list[str]) -> list[str]:
    parts = [number.partition(".") for number in numbers]
    places = max((len(decimals) for *_, decimals in parts if decimals.isdecimal()), default=0)
    return [
        whole + point + (decimals.ljust(places, "0") if decimals.isdecimal() else decimals)
        for whole, point, decimals in parts
    ]
