"""CSV and JSON Lines, a record at a time."""

import csv
import re
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any, NamedTuple

from nearmost_cli.cells import parse_json, unguarded
from nearmost_cli.messages import Failure, counted, listed, naming

CSV_SUFFIXES = (".csv", ".tsv", ".txt")
JSON_SUFFIXES = (".jsonl", ".ndjson")
TEXT_SUFFIXES = CSV_SUFFIXES + JSON_SUFFIXES
LONGEST_CELL = 2**31 - 1
_NUMBER = re.compile(r"[+-]?([.,]?\d[\d.,]*(e[+-]?\d+)?|nan|inf)", re.IGNORECASE)


class Layout(NamedTuple):
    """What the user said about the form of a file."""

    column: str | None = None
    id_column: str | None = None
    header: bool | None = None
    skip_lines: int = 0
    delimiter: str | None = None
    encoding: str = "utf-8-sig"

    @classmethod
    def of(cls, arguments: Namespace) -> "Layout":
        given = vars(arguments)
        return cls(**{name: given[name] for name in cls._fields if name in given})


class Record(NamedTuple):
    line: int
    values: dict[str, Any]


def suffix_of(path: str) -> str:
    return Path(path).suffix.lower()


def read_records(path: str, layout: Layout) -> Iterator[Record]:
    """The values of a CSV file are its cells, as they stand. Blank rows are passed over."""
    parse = _csv_records if suffix_of(path) in CSV_SUFFIXES else _json_records
    with Path(path).open(encoding=layout.encoding, newline="") as file:
        lines = islice(enumerate(file, 1), max(layout.skip_lines, 0), None)
        try:
            yield from parse(dropwhile(lambda line: line[1].isspace(), lines), layout)
        except UnicodeError as error:
            raise Failure(
                f"the text is not {layout.encoding.removesuffix('-sig')}: name its encoding, "
                "such as --encoding utf-16 or --encoding cp1252"
            ) from error


def _json_records(lines: Iterator[tuple[int, str]], _: Layout) -> Iterator[Record]:
    for line, text in lines:
        if text.isspace():
            continue
        with naming(f"line {line}"):
            if text.strip() in ("[", "{") or re.match(r"\s*\[\s*[{\[]", text):
                raise Failure("this is one JSON document, but JSON Lines has a record a line")
            value = parse_json(text)
        yield Record(line, value if isinstance(value, dict) else {"value": value})


def _csv_records(lines: Iterator[tuple[int, str]], layout: Layout) -> Iterator[Record]:
    rows = _csv_rows(lines, layout.delimiter)
    for top, first in islice(rows, 1):
        names = [unguarded(cell) for cell in first[: _filled_width(first)]]
        if not (_is_header(names, top) if layout.header is None else layout.header):
            names = [str(position + 1) for position in range(len(names))]
            rows = chain([(top, first)], rows)
        names[0] = names[0].removeprefix("# ")  # As numpy.savetxt writes a header.
        # Checked after the width, since a title is the likelier cause.
        repeated = [name for name, count in Counter(names).items() if count > 1]
        for line, cells in rows:
            if len(cells) < len(names) or _filled_width(cells) > len(names):
                raise Failure(
                    f"line {line} has {counted(_filled_width(cells), 'cell')}, but line {top} has "
                    f"{len(names)}: pass over a title with --skip-lines, and quote or remove any "
                    "separator within a value, such as a decimal comma"
                )
            if repeated:
                raise Failure(
                    f"line {top} has the name {listed(repeated)} more than once: if it is "
                    "not the header, pass over it with --skip-lines"
                )
            yield Record(line, dict(zip(names, cells, strict=False)))


def _csv_rows(
    lines: Iterator[tuple[int, str]], delimiter: str | None
) -> Iterator[tuple[int, list[str]]]:
    for top, first in islice(lines, 1):
        if delimiter is None:
            sniffer = csv.Sniffer()
            # A comma beside semicolons is a decimal one. One column has no separator to find.
            sniffer.preferred = ["\t", ";", ","]
            delimiter = sniffer.sniff(first.rstrip("\r\n") + ",", "\t;,").delimiter
        csv.field_size_limit(LONGEST_CELL)
        texts: Iterable[str] = chain([first], (text for _, text in lines))
        reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=True, strict=True)
        line = top
        try:
            for cells in reader:
                if _filled_width(cells):
                    yield line, cells
                line = top + reader.line_num
        except csv.Error as error:
            raise Failure(f"line {line} has a stray or unclosed quote ({error})") from error


def _filled_width(cells: list[str]) -> int:
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width


def _is_header(cells: list[str], line: int) -> bool:
    """Stops where a wrong guess would lose the first row or index the names."""
    values = [cell for cell in cells if _NUMBER.fullmatch(cell) or re.match(r"[\[{].*\d", cell)]
    if not values:
        return True
    # As pandas names the columns of a matrix.
    is_counting = len(cells) > 1 and cells == [str(n) for n in range(len(cells))]
    if len(values) == len(cells) and not is_counting:
        return False
    raise Failure(
        f"line {line} could be column names or values ({listed(cells[:3])}): "
        "pass --header or --no-header, or --skip-lines if it is a title"
    )
