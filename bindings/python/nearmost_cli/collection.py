"""The actions of `nearmost collection`, other than import."""

import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nearmost as nm
from nearmost_cli import cells
from nearmost_cli.destinations import drafting
from nearmost_cli.field_specs import parse_field
from nearmost_cli.messages import Failure, counted, listed, naming, optional_module, say
from nearmost_cli.output import print_rows, write_csv, write_jsonl
from nearmost_cli.search import given_queries, search_options
from nearmost_cli.text_files import JSON_SUFFIXES, TEXT_SUFFIXES, suffix_of

PARQUET_GROUP_ROWS = 16384


def create(arguments: Namespace) -> None:
    fields: dict[str, nm.Field] = {}
    settings: dict[str, Any] = {}
    if arguments.like:
        with nm.Collection.open(arguments.like, read_only=True) as model:
            fields, settings["key"], _, settings["max_docs_per_segment"] = model.schema
    if arguments.key:
        settings["key"] = arguments.key
    for name, field in map(parse_field, arguments.fields):
        if name in fields:
            raise Failure(f"there are two fields named {name!r}")
        fields[name] = field
    nm.Collection.create(arguments.folder, fields, **settings).close()
    say(f"created {arguments.folder} with {counted(len(fields), 'field')}")


def query(arguments: Namespace) -> None:
    with nm.Collection.open(arguments.folder, read_only=True) as collection:
        schema = collection.schema
        fields = _selected(schema, arguments.select, nm.Scalar)
        options = search_options(arguments) | _selection(arguments, fields)
        if (arguments.key, arguments.vector, arguments.queries) == (None, None, None):
            hits = collection.query(arguments.field, **options)
            print_rows(["key", *fields], (_row(hit, fields) for hit in hits), arguments.format)
            return
        if arguments.key is None:
            queries = options["vector"] = given_queries(arguments)
            kind: Any = nm.Sparse if isinstance(queries, list) else nm.Dense
        else:
            with naming("--key"):
                is_text = schema.key == "string"
                options["key"] = [arguments.key if is_text else cells.identifier(arguments.key)]
            kind = nm.Dense | nm.Sparse
        results = collection.query(arguments.field or _only_field(schema, kind), **options)
        # No field's name can hold a "#".
        ours = [f"#{name}" if name in fields else name for name in ("query", "rank", "distance")]
        print_rows([*ours, "key", *fields], _ranked(results, fields), arguments.format)


def export(arguments: Namespace) -> None:
    suffix = suffix_of(arguments.file or "printed.jsonl")
    if suffix not in (".parquet", *TEXT_SUFFIXES):
        raise Failure(f"{arguments.file}: the name must end in .parquet, .jsonl or .csv")
    with nm.Collection.open(arguments.folder, read_only=True) as collection:
        fields = _selected(collection.schema, arguments.select, nm.Field)
        scan = collection.scan(**_selection(arguments, fields))
        columns, rows = ["key", *fields], (_row(document, fields) for document in scan)
        if arguments.file is None:
            write_jsonl(columns, rows, sys.stdout)
            return
        with drafting(arguments.file, arguments.force) as draft:
            if suffix == ".parquet":
                _write_parquet(scan, columns, draft)
                return
            with draft.open("w", encoding="utf-8", newline="") as file:
                if suffix in JSON_SUFFIXES:
                    write_jsonl(columns, rows, file)
                else:
                    write_csv(columns, rows, file, "\t" if suffix == ".tsv" else ",")


def optimize(arguments: Namespace) -> None:
    with nm.Collection.open(
        arguments.folder, background=False, threads=arguments.threads
    ) as collection:
        collection.optimize()
        segments = counted(collection.stats()["immutable_segments"], "segment")
        say(f"optimized {counted(len(collection), 'document')} into {segments}")


def backup(arguments: Namespace) -> None:
    copy = Path(arguments.destination)
    is_new = not copy.exists()
    with nm.Collection.open(arguments.folder, read_only=True) as collection:
        try:
            collection.backup(copy)
        except KeyboardInterrupt:
            # The library takes back its data, but not the folder that it made.
            if is_new:
                shutil.rmtree(copy, ignore_errors=True)
            raise
        say(f"copied {counted(len(collection), 'document')} to {copy}")


def _selected(schema: nm.Schema, names: list[str] | None, usual: type) -> dict[str, nm.Field]:
    if names is None:
        return {name: field for name, field in schema.fields.items() if isinstance(field, usual)}
    for unknown in sorted(set(names) - {"key", *schema.fields}):
        raise Failure(f"--select: there is no field {unknown!r} among {listed(schema.fields)}")
    return {name: schema.fields[name] for name in names if name != "key"}


def _selection(arguments: Namespace, fields: dict[str, nm.Field]) -> dict[str, Any]:
    scalars = [name for name, field in fields.items() if isinstance(field, nm.Scalar)]
    return {
        "filter": arguments.filter,
        "params": dict(arguments.param + arguments.json_param),
        "output_fields": scalars,
        "include_vectors": len(scalars) < len(fields),
    }


def _only_field(schema: nm.Schema, kind: Any) -> str:
    names = [name for name, field in schema.fields.items() if isinstance(field, kind)]
    if not names:
        raise Failure("the collection has no vector field that this query could search")
    if len(names) > 1:
        raise Failure(f"the query could search {listed(names)}: pick one with --field")
    return names[0]


def _row(document: nm.Document | nm.Hit, fields: dict[str, nm.Field]) -> list[Any]:
    values = (cells.to_json(document.fields[name], field) for name, field in fields.items())
    return [document.key, *values]


def _ranked(results: list[nm.Hits], fields: dict[str, nm.Field]) -> Iterator[list[Any]]:
    for number, hits in enumerate(results):
        distances = cells.shortest(hits.distances)
        for rank, (hit, distance) in enumerate(zip(hits, distances, strict=True), 1):
            yield [number, rank, distance, *_row(hit, fields)]


def _write_parquet(scan: nm.Scan, columns: list[str], path: Path) -> None:
    parquet = optional_module("pyarrow.parquet")
    batches = (batch.select(columns) for batch in scan.arrow_batches(PARQUET_GROUP_ROWS))
    first = next(batches)
    with parquet.ParquetWriter(path, first.schema) as writer:
        writer.write_batch(first)
        for batch in batches:
            writer.write_batch(batch)
