"""Runs one command, and turns whatever ends it into a line and an exit status."""

import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from nearmost_cli.arguments import make_parser
from nearmost_cli.messages import describe, say

INTERRUPTED = 130
PIPE_CLOSED = 141


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        status = _run(argv)
        sys.stdout.flush()
    except BrokenPipeError:
        _discard_output()
        return PIPE_CLOSED
    except (Exception, KeyboardInterrupt) as error:
        say(f"nearmost: {describe(error)}")
        try:
            sys.stdout.flush()
        except OSError:
            _discard_output()
        return INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1
    return status


def _run(argv: Sequence[str] | None) -> int:
    try:
        arguments = make_parser().parse_args(argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    module, function = arguments.run.split(":")
    getattr(import_module(f"nearmost_cli.{module}"), function)(arguments)
    return 0


def _discard_output() -> None:
    """Python flushes once more as it exits, and would print that failure too."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
