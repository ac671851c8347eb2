"""The command line."""

import json
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

from bench import store
from bench.data.dense import DENSE_SETS, load_dense
from bench.data.sparse import SPARSE_SETS, load_sparse
from bench.report import render, write_report
from bench.suites import Options, Suite, find_suites


def main() -> None:
    suites = find_suites()
    arguments = _parser(suites).parse_args()
    if arguments.command == "data":
        for name in arguments.names or (*DENSE_SETS, *SPARSE_SETS):
            data = load_sparse(name) if name in SPARSE_SETS else load_dense(name)
            print(f"{data.name}: {data.base.shape}, {data.metric}, in {data.folder}")
    elif arguments.command == "report":
        write_report(suites)
    else:
        _run_suite(arguments.command, suites[arguments.command], arguments)


def _run_suite(name: str, suite: Suite, arguments: Namespace) -> None:
    options = Options(
        tuple(arguments.only),
        arguments.cached_only,
        arguments.reuse,
        arguments.prepare,
        dict(arguments.build_options),
    )
    shown, ours_failed = {}, False
    for source in arguments.data:
        data = Path(source).stem
        measured = store.stamped(suite.measure(source, options))
        if not measured:
            raise SystemExit(f"no contestant of {name} starts with {' or '.join(options.only)}")
        ours = [figures for each, figures in measured.items() if each.startswith("nearmost")]
        ours_failed |= any("error" in figures for figures in ours)
        stored = store.load(name)
        shown[data] = (stored.get(data, {}) if options.only else {}) | measured
        is_tuning = bool(ours and (options.only or options.build_options))
        if not options.prepare and (arguments.save or not is_tuning):
            store.save(name, stored | {data: shown[data]})
    if not options.prepare:
        print(render(suite, shown))
    if ours_failed:
        raise SystemExit("nearmost failed; see above")


def _key_and_value(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"{text} is not KEY=VALUE")
    with suppress(json.JSONDecodeError):
        return key, json.loads(value)
    return key, value


def _parser(suites: dict[str, Suite]) -> ArgumentParser:
    parser = ArgumentParser("python -m bench", description="Measures nearmost and its peers.")
    commands = parser.add_subparsers(dest="command", required=True)
    data = commands.add_parser("data", help="Make and cache data sets")
    data.add_argument("names", nargs="*", help="names or HDF5 files (default: every named set)")
    commands.add_parser("report", help="Rewrite the tables and plots of docs/benchmarks.md")
    for name, suite in suites.items():
        add = commands.add_parser(name, help=suite.summary).add_argument
        add("--data", nargs="+", default=suite.data_sets, help="names or HDF5 files")
        add("--only", nargs="+", default=(), metavar="PREFIX", help="the contestants to measure")
        add("--save", action="store_true", help="store our figures despite --only or --set")
        add("--cached-only", action="store_true", help="skip peers whose index is not cached")
        add("--reuse", action="store_true", help="search the indexes that were built last time")
        add("--prepare", action="store_true", help="only fill the cache; time and store nothing")
        add(
            "--set",
            nargs="+",
            default=(),
            type=_key_and_value,
            dest="build_options",
            metavar="KEY=VALUE",
            help="build options for nearmost",
        )
    return parser


if __name__ == "__main__":
    main()
