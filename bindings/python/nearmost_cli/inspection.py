"""`nearmost info` and `nearmost verify`."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nearmost as nm
from nearmost_cli.field_specs import format_field
from nearmost_cli.indexes import may_be_collection
from nearmost_cli.messages import counted
from nearmost_cli.output import chosen_format, print_rows


def info(arguments: Namespace) -> None:
    source = Path(arguments.source)
    if may_be_collection(arguments.source):
        with nm.Collection.open(source, read_only=True) as collection:
            facts = collection.schema._asdict() | collection.stats()
        facts["fields"] = {name: format_field(field) for name, field in facts["fields"].items()}
    else:
        facts = nm.open(arguments.source).info
        if source.is_file():
            facts["file_bytes"] = source.stat().st_size
    if chosen_format(arguments.format) == "jsonl":
        print_rows(list(facts), [list(facts.values())], "jsonl")
    else:
        print_rows(("property", "value"), _flattened(facts), arguments.format)


def _flattened(facts: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in facts.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{part}", each) for part, each in value.items())
        else:
            yield name, value


def verify(arguments: Namespace) -> None:
    if may_be_collection(arguments.source):
        with nm.Collection.open(arguments.source, read_only=True) as collection:
            collection.verify()
            print(f"ok: {counted(len(collection), 'document')}, and every checksum matches")
        return
    index = nm.open(arguments.source)
    checked = {
        "checksums": "every checksum matches",
        "structure": "the structure is sound; this format has no checksums for its values",
    }[index.verify()]
    print(f"ok: {counted(len(index), 'row')}, and {checked}")
