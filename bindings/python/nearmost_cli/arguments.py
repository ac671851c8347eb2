"""The grammar of the command line, and its help. Nothing here may be slow to import."""

from __future__ import annotations

import json
import os
from argparse import (
    Action,
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    RawDescriptionHelpFormatter,
)
from textwrap import dedent, indent
from typing import Any, NoReturn

from nearmost_cli.messages import printable

_FILES = ".npy, .fvecs, .bvecs, .ivecs, .fbin, .u8bin, .i8bin, .hdf5, .parquet, .jsonl or .csv"


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if message.startswith("unrecognized arguments: --"):
            message += "; an index's own options are given as --set KEY=VALUE"
        self.exit(2, printable(f"{self.prog}: {message} (see --help)") + "\n")


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> None:
        import nearmost

        print(f"nearmost {nearmost.__version__} ({nearmost.simd_level()})")
        parser.exit()


def _text(argument: str) -> str:
    """The argument as UTF-8, whatever the locale made of its bytes."""
    return os.fsencode(argument).decode()


def _pair(argument: str) -> tuple[str, str]:
    key, equals, value = _text(argument).partition("=")
    if not (key and equals):
        raise ArgumentTypeError(f"{argument!r} is not of the form NAME=VALUE")
    return key, value


def _json_pair(argument: str) -> tuple[str, object]:
    key, value = _pair(argument)
    try:
        return key, json.loads(value)
    except ValueError as error:
        raise ArgumentTypeError(f"{value!r} is not JSON") from error


def setting(argument: str) -> tuple[str, object]:
    """An option for the library: a number or a flag where it reads as one, and else text."""
    key, value = _pair(argument)
    key = key.replace("-", "_").replace(".", "_")
    try:
        return key, json.loads(value)
    except ValueError:
        return key, value


def _positive(argument: str) -> int:
    if not argument.isdecimal() or int(argument) == 0:
        raise ArgumentTypeError(f"{argument!r} is not a whole number above 0")
    return int(argument)


def _widths(argument: str) -> list[int]:
    return sorted(set(map(_positive, argument.split(","))))


def _names(argument: str) -> list[str]:
    return [name.strip() for name in argument.split(",") if name.strip()]


def _page(summary: str, examples: str) -> dict[str, Any]:
    return {
        "description": f"{summary[0].upper()}{summary[1:]}.",
        "epilog": "examples:\n" + indent(dedent(examples).strip(), "  "),
        "formatter_class": RawDescriptionHelpFormatter,
        "allow_abbrev": False,
    }


def _command(commands: Any, name: str, run: str, summary: str, examples: str) -> ArgumentParser:
    parser: ArgumentParser = commands.add_parser(name, help=summary, **_page(summary, examples))
    parser.set_defaults(run=run)
    return parser


def _repeated(parser: ArgumentParser, flag: str, type: Any, metavar: str, help: str) -> None:
    parser.add_argument(flag, type=type, action="append", default=[], metavar=metavar, help=help)


def _add_threads(parser: ArgumentParser) -> None:
    parser.add_argument("--threads", type=_positive, metavar="N", help="default: every CPU")


def _add_force(parser: ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace a file that exists")


def _add_format(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        choices=("table", "jsonl", "csv"),
        help="default: a table on a terminal, and JSON Lines elsewhere",
    )


def _add_layout(parser: ArgumentParser, *, of_vectors: bool = True) -> None:
    add = parser.add_argument_group("reading files").add_argument
    add(
        "--column",
        type=_text,
        metavar="NAME",
        help="the column or HDF5 data set of the vectors, or a pattern such as 'x*'"
        if of_vectors
        else "the HDF5 data set to read (default: train)",
    )
    if of_vectors:
        add("--id-column", type=_text, metavar="NAME", help="default: id, if there is one")
    add("--header", action=BooleanOptionalAction, help="whether a CSV file names its columns")
    add("--skip-lines", type=int, default=0, metavar="N", help="pass over a title")
    add("--delimiter", metavar="CHAR", help="default: a tab, a semicolon or a comma")
    add("--encoding", default="utf-8-sig", metavar="NAME", help="default: UTF-8")


def _add_search_options(parser: ArgumentParser, recall_help: str) -> None:
    parser.add_argument("-k", type=_positive, default=10, help="results a query (default: 10)")
    parser.add_argument("--recall", type=float, metavar="SHARE", help=recall_help)
    _repeated(parser, "--set", setting, "KEY=VALUE", "a search option, such as refine=true")
    _add_threads(parser)
    _add_format(parser)


def _add_index(parser: ArgumentParser) -> None:
    parser.add_argument("index", help="an index file or its URL")
    parser.add_argument("--memory-budget", type=int, metavar="BYTES", help="the most to cache")
    allowed = parser.add_mutually_exclusive_group().add_argument
    allowed("--filter", metavar="IDS", help="the allowed ids, such as 3,7,100..199")
    allowed("--filter-file", metavar="FILE", help="a file of them, or a .roaring bitmap")


def _add_ids(parser: ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--ids", metavar="FILE", help="one id for each of the vectors")
    add("--row-numbers", action="store_true", help="number the vectors, despite a column of ids")


def _add_calibration(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--calibrate", metavar="FILE", help="measure recall targets on these queries")
    add("--truth", metavar="FILE", help="their true neighbours, if the index has no originals")


def _add_filter(parser: ArgumentParser) -> None:
    parser.add_argument("--filter", type=_text, metavar="TEXT", help="such as 'year >= :y'")
    _repeated(parser, "--param", _pair, "NAME=TEXT", "bind :NAME to text, which is never parsed")
    _repeated(parser, "--json-param", _json_pair, "NAME=JSON", "bind it to a number, flag or list")
    parser.add_argument("--select", type=_names, metavar="A,B", help="the fields to write")


def _add_build(commands: Any) -> None:
    parser = _command(
        commands,
        "build",
        "build:build",
        "build an index from a file of vectors",
        """
        nearmost build vectors.npy docs.index --metric cosine
        nearmost build docs.parquet docs.index --metric l2 --column embedding --id-column doc
        nearmost build base.fvecs part.index --metric l2 --type ivf_pq --set nlist=1024
        """,
    )
    add = parser.add_argument
    add("vectors", help=_FILES)
    add("index", help="the file or URL to write")
    add("--metric", help="l2, inner_product, cosine or mips_l2")
    add("--type", help="such as hnsw or ivf_flat (default: chosen from the data)")
    _repeated(parser, "--set", setting, "KEY=VALUE", "a build option, such as m=32")
    _add_ids(parser)
    _add_calibration(parser)
    _add_threads(parser)
    _add_force(parser)
    _add_layout(parser)


def _add_search(commands: Any) -> None:
    parser = _command(
        commands,
        "search",
        "search:search",
        "find the nearest rows of an index",
        """
        nearmost search docs.index queries.npy -k 5 --recall 0.99
        nearmost search docs.index --vector '[0.1, 0.7, 0.2]' --filter 100..199
        nearmost search s3://bucket/docs.index queries.npy --format csv > hits.csv
        """,
    )
    _add_index(parser)
    parser.add_argument("queries", nargs="?", help=_FILES)
    parser.add_argument("--vector", metavar="JSON", help="one query, in place of a file")
    _add_search_options(parser, "the share of the true neighbours to find")
    _add_calibration(parser)
    _add_layout(parser)


def _add_inspection(commands: Any) -> None:
    for name, summary in (("info", "describe"), ("verify", "read and check the whole of")):
        parser = _command(
            commands,
            name,
            f"inspection:{name}",
            f"{summary} an index or a collection",
            f"nearmost {name} docs.index\nnearmost {name} books",
        )
        parser.add_argument("source", help="an index file, its URL or a collection's folder")
        if name == "info":
            _add_format(parser)


def _add_tune(commands: Any) -> None:
    parser = _command(
        commands,
        "tune",
        "tune:tune",
        "measure recall and latency across search widths, and recommend one",
        """
        nearmost tune docs.index queries.npy --recall 0.99 --plot curve.svg
        nearmost tune part.index queries.npy --vectors base.fvecs --widths 8,16,32
        """,
    )
    _add_index(parser)
    add = parser.add_argument
    add("queries", help=_FILES)
    _add_search_options(parser, "the recall to recommend a width for (default: 0.95)")
    parser.set_defaults(recall=0.95)
    add("--widths", type=_widths, metavar="A,B", help="default: wider until recall levels off")
    add("--max-queries", type=_positive, default=1000, metavar="N", help="default: 1000")
    exact = parser.add_mutually_exclusive_group().add_argument
    exact("--truth", metavar="FILE", help="each query's true neighbours, nearest first")
    exact("--vectors", metavar="FILE", help="the indexed vectors, if the index has no originals")
    _add_ids(parser)
    add("--plot", metavar="FILE", help="draw the curve to a .png or .svg file")
    _add_force(parser)
    _add_layout(parser)


def _add_collection(commands: Any) -> None:
    summary = "work with a collection of documents"
    page = _page(
        summary,
        """
        nearmost collection create books year:int32 embedding:dense,dimension=384,metric=cosine
        nearmost collection import books books.parquet
        nearmost collection query books --key book-7 --filter 'year >= 2020'
        """,
    )
    actions = commands.add_parser("collection", help=summary, **page).add_subparsers(
        title="actions", metavar="ACTION", required=True
    )

    def action(name: str, run: str, summary: str, *examples: str) -> ArgumentParser:
        lines = (f"nearmost collection {name} books {rest}".rstrip() for rest in examples)
        parser = _command(actions, name, run, summary, "\n".join(lines))
        parser.add_argument("folder", help="the collection")
        return parser

    add = action(
        "create",
        "collection:create",
        "make an empty collection",
        "title:string year:int32,nullable,index 'tags:string[]'",
        "embedding:dense,dimension=384,metric=cosine,index=hnsw terms:sparse",
        "--like old-books",
    ).add_argument
    add("fields", nargs="*", metavar="FIELD", help="NAME:TYPE, then any ,OPTION or ,OPTION=VALUE")
    add("--key", metavar="TYPE", help="string (the default) or int64")
    add("--like", metavar="FOLDER", help="start from this collection's schema")

    parser = action(
        "import",
        "importing:import_documents",
        "add the documents of a file",
        "books.parquet",
        "books.csv --rename isbn=key --skip-unknown --mode upsert",
    )
    add = parser.add_argument
    add("file", help=_FILES)
    add(
        "--mode",
        choices=("insert", "upsert", "update"),
        default="insert",
        help="for a key that exists: fail (the default), replace it, or change the given fields",
    )
    _repeated(parser, "--rename", _pair, "COLUMN=FIELD", "read a field from another column")
    add("--skip-unknown", action="store_true", help="leave out columns that are not fields")
    _add_threads(parser)
    _add_layout(parser, of_vectors=False)

    parser = action(
        "query",
        "collection:query",
        "find the nearest documents, or those that pass a filter",
        "--key book-7 -k 5 --select title,year",
        "--queries questions.npy --filter 'year >= :y' --json-param y=2020",
        "--filter 'title = :t' --param \"t=It's Late\"",
    )
    near = parser.add_mutually_exclusive_group().add_argument
    near("--vector", metavar="JSON", help="a list of numbers, or a sparse '{\"7\": 0.5}'")
    near("--key", type=_text, help="search with this document's vector")
    near("--queries", metavar="FILE", help="a file of vectors")
    parser.add_argument("--field", help="the vector field, if more than one could be meant")
    _add_filter(parser)
    _add_search_options(parser, "the share of the true neighbours to find")
    _add_layout(parser)

    parser = action(
        "export",
        "collection:export",
        "write the documents, with their vectors, as a file that import reads",
        "books.parquet",
        "--filter 'year < 2000' | gzip > old.jsonl.gz",
    )
    parser.add_argument("file", nargs="?", help=".parquet, .jsonl or .csv (default: print JSONL)")
    _add_filter(parser)
    _add_force(parser)

    _add_threads(action("optimize", "collection:optimize", "merge and index the segments", ""))

    parser = action("backup", "collection:backup", "copy it, while writes go on", "books-copy")
    parser.add_argument("destination", help="a new or empty folder")


def make_parser() -> ArgumentParser:
    page = _page(
        "build, search and tune vector indexes and collections",
        """
        nearmost build vectors.npy docs.index --metric cosine
        nearmost search docs.index queries.npy -k 5 --recall 0.99
        nearmost tune docs.index queries.npy --plot curve.png
        nearmost collection --help
        """,
    )
    parser = _Parser("nearmost", **page)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for add in (_add_build, _add_search, _add_inspection, _add_tune, _add_collection):
        add(commands)
    return parser
