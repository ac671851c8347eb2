"""What only a real process shows: imports, signals, pipes, terminals, locales and the shell."""

import os
import pty
import re
import select
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import nearmost as nm
from cli_support import (  # noqa: F401
    COMMAND,
    FLAT,
    environment,
    fails,
    in_empty_folder,
    start,
    succeeds,
)
from nearmost_cli.arguments import make_parser
from support import ROOT, gaussian

ACTIONS = ("create", "import", "query", "export", "optimize", "backup")
PAGES = ["", "build", "search", "info", "verify", "tune", "collection"]
PAGES += [f"collection {action}" for action in ACTIONS]
ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.fixture
def index():
    np.save("v.npy", gaussian(2000, 4))
    succeeds("build", "v.npy", "i.index", *FLAT)


@pytest.fixture
def terminal():
    ours, theirs = pty.openpty()
    yield ours, theirs
    os.close(ours)
    os.close(theirs)


def read_until(descriptor, wanted):
    seen = b""
    while wanted not in seen:
        assert select.select([descriptor], [], [], 60)[0], seen
        seen += os.read(descriptor, 65536)
    return seen


def test_help_imports_no_library():
    with start("--help", PYTHONPROFILEIMPORTTIME="1") as process:
        out, err = process.communicate()
    imported = {line.split("|")[-1].strip() for line in err.decode().splitlines()}
    assert process.returncode == 0 and b"examples:" in out
    assert "argparse" in imported and not imported & {"numpy", "rich", "nearmost"}


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_of_each_help_page_parse(page):
    examples = succeeds(*page.split(), "--help").out.partition("examples:\n")[2].splitlines()
    assert examples
    for example in (line for line in examples if "--help" not in line):
        _, *words = shlex.split(re.split(r" [|>] (?!\d)", example)[0])
        assert make_parser().parse_args(words).run


def test_the_version_is_the_librarys():
    assert succeeds("--version").out.split()[:2] == ["nearmost", nm.__version__]


def test_a_mistake_in_the_arguments_is_one_line():
    assert "COMMAND" in fails(status=2)
    assert "'0'" in fails("search", "i.index", "-k", "0", status=2)
    assert r"a\nb" in fails("info", "a\nb")


def test_ctrl_c_ends_a_build_and_its_progress_bar(terminal):
    ours, theirs = terminal
    np.save("v.npy", gaussian(100_000, 32))
    slow = ("--type", "hnsw", "--metric", "l2", "--set", "ef_construction=4000", "--threads", "1")
    command = [*COMMAND, "build", "v.npy", "i.index", *slow]
    with subprocess.Popen(command, stderr=theirs, env=environment(TERM="xterm")) as process:
        try:
            read_until(ours, b"%")
            process.send_signal(signal.SIGINT)
            assert b"Traceback" not in read_until(ours, b"nearmost: interrupted")
            assert process.wait(60) == 130
        finally:
            process.kill()
    assert [file.name for file in Path().iterdir()] == ["v.npy"]


def test_a_terminal_gets_a_table(index, terminal):
    ours, theirs = terminal
    with start("info", "i.index", stdout=theirs):
        assert re.search(rb"type +flat", read_until(ours, b"file_bytes"))


@pytest.mark.parametrize("arguments", [("search", "i.index", "v.npy"), ("info", "i.index")])
def test_a_closed_pipe_ends_it_quietly(index, arguments):
    with start(*arguments) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_full_disk_is_one_line(index):
    with Path("/dev/full").open("w") as full, start("info", "i.index", stdout=full) as process:
        assert re.fullmatch(rb"nearmost: .*No space left on device\n", process.stderr.read())
    assert process.returncode == 1


def test_names_and_text_survive_an_ascii_locale():
    def run(*arguments):
        with start(*arguments, **ASCII_LOCALE) as process:
            return b"".join(process.communicate()).decode()

    folder = Path("a é 書 😀")
    folder.mkdir()
    np.save(folder / "v.npy", gaussian(5, 4))
    run("build", folder / "v.npy", folder / "i.index", *FLAT)
    assert len(nm.open(folder / "i.index")) == 5
    assert f"{folder}/absent" in run("info", folder / "absent")

    with nm.Collection.create(folder / "c", {"n": nm.Scalar("int32")}) as collection:
        collection.insert({"key": ["é", "書"], "n": [1, 2]})
    found = run("collection", "query", folder / "c", "--filter", "key = '書'")
    assert found == '{"key": "書", "n": 2}\n'


def test_the_manuals_commands_run():
    page = (ROOT / "docs/command-line.md").read_text()
    script = "\n".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    tools = f'nearmost() {{ {shlex.join(COMMAND)} "$@"; }}\n'
    tools += f'python() {{ {shlex.quote(sys.executable)} "$@"; }}\n'
    done = subprocess.run(
        ["bash", "-euc", tools + script], env=environment(), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "<svg" in Path("curve.svg").read_text()
    with nm.Collection.open("books-again", read_only=True) as books:
        assert books.fetch("007")[0].fields["title"] == "It's Late"
