"""Running the `nearmost` command in tests."""

import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import pytest

import nearmost_cli
from support import ROOT

COMMAND = [sys.executable, "-m", "nearmost_cli"]
FLAT = ("--type", "flat", "--metric", "l2")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.split("\n")[:-1]]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    out, err = io.StringIO(newline=""), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = nearmost_cli.main([str(argument) for argument in arguments])
    return Outcome(status, out.getvalue(), err.getvalue())


def succeeds(*arguments):
    outcome = run(*arguments)
    assert outcome.status == 0, outcome.err
    return outcome


def fails(*arguments, status=1):
    """The message, which must be one line."""
    outcome = run(*arguments)
    assert outcome.status == status, outcome
    assert outcome.err.startswith("nearmost") and outcome.err.count("\n") == 1, outcome.err
    return outcome.err


def environment(**changes):
    usual = {"PYTHONPATH": str(ROOT / "bindings/python"), "PYTHONUNBUFFERED": ""}
    return os.environ | usual | changes


def start(*arguments, stdout=subprocess.PIPE, **variables):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.Popen(
        command, stdout=stdout, stderr=subprocess.PIPE, env=environment(**variables)
    )
