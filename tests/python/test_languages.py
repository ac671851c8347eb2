"""The C and Java examples, and the files that C, Java, Python and the command line exchange."""

import json
import os
import re
import subprocess
import sys

import pytest

import nearmost as nm
from languages import BUILD, C_PROGRAMS, EXAMPLES, JAR, compile_java, run
from servers import BUCKET
from support import ROOT

pytest_plugins = ["servers"]

NAME = "a b é 向量 🧭"
INTERFACES = ["c", "java", "str", "Path", "command line"]
LOCALES = {
    "utf-8": {"LC_ALL": "C.UTF-8"},
    "c": {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"},
}


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    # The benchmark's is here only to be linted.
    folders = ["examples/java", "tests/languages", "bench/timers"]
    sources = [path for folder in folders for path in ROOT.glob(f"{folder}/*.java")]
    return compile_java(sources, JAR, tmp_path_factory.mktemp("classes"))


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_prints_the_same_in_c_and_java(name, java, tmp_path):
    from_c = run(C_PROGRAMS / f"c_{name}", cwd=tmp_path)
    assert from_c.startswith(EXAMPLES[name])
    assert run(*java, name.title(), cwd=tmp_path) == from_c


def test_a_program_for_paimons_library_runs(java):
    assert run(*java, "FromPaimon") == "42\n"


@pytest.mark.parametrize("language", ["c", "java"])
def test_a_page_quotes_only_its_examples(language):
    def words(text):
        return " ".join(text.split())

    page = (ROOT / f"docs/{language}.md").read_text()
    examples = [words(path.read_text()) for path in ROOT.glob(f"examples/{language}/*")]
    blocks = re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)
    assert blocks
    for block in blocks:
        assert any(words(block) in example for example in examples), block


def test_the_libraries_export_only_their_interface():
    def exported(library):
        return set(run("nm", "-D", "--defined-only", "--just-symbols", library).split())

    declared = re.findall(r"\b(nearmost_\w+)\(", (ROOT / "include/nearmost.h").read_text())
    assert exported(BUILD / "bindings/c/libnearmost_c.so") == set(declared)
    assert exported(BUILD / "bindings/java/libnearmost_jni.so") == {"JNI_OnLoad"}


class Interfaces:
    """Has each interface take a step of tests/languages/exchange.c."""

    def __init__(self, java, locale, folder):
        python = [sys.executable, ROOT / "tests/languages/exchange.py"]
        self.programs = {
            "c": [C_PROGRAMS / "c_exchange"],
            "java": [*java, "Exchange"],
            "str": [*python, "str"],
            "Path": [*python, "Path"],
        }
        self.environment = os.environ | locale | {"PYTHONPATH": str(ROOT / "bindings/python")}
        self.rows = folder / "rows.jsonl"
        self.rows.write_text('{"key": 0, "v": [0]}\n{"key": 1, "v": [5]}\n')

    def step(self, interface, action, place):
        """Returns the exit status, and the nearest id or else the error."""
        if interface != "command line":
            return self._run(self.programs[interface], f"{action}\n{place}")
        for arguments in self._commands(action, place):
            status, text = self._run([sys.executable, "-m", "nearmost_cli", *arguments])
        if status != 0 or action.startswith("write"):
            return status, text if status != 0 else ""
        return 0, str(json.loads(text)["id" if action == "read index" else "key"])

    def _commands(self, action, place):
        nearest = ["--vector", "[4]", "-k", "1"]
        return {
            "write index": [["build", self.rows, place, "--metric", "l2", "--row-numbers"]],
            "read index": [["search", place, *nearest]],
            "write collection": [
                ["collection", "create", place, "v:dense,dimension=1,metric=l2", "--key", "int64"],
                ["collection", "import", place, self.rows],
            ],
            "read collection": [["collection", "query", place, *nearest]],
        }[action]

    def _run(self, command, text=""):
        done = subprocess.run(
            command, input=text, env=self.environment, capture_output=True, encoding="utf-8"
        )
        return done.returncode, done.stderr if done.returncode else done.stdout


@pytest.mark.parametrize("locale", LOCALES)
@pytest.mark.parametrize("kind", ["index", "collection"])
def test_every_interface_reads_what_the_others_wrote_at_a_non_ascii_path(
    kind, locale, java, tmp_path
):
    interfaces = Interfaces(java, LOCALES[locale], tmp_path)
    folder = tmp_path / NAME
    folder.mkdir()
    for writer in INTERFACES:
        assert interfaces.step(writer, f"write {kind}", folder / f"{NAME} {writer}") == (0, "")
    assert set(os.listdir(bytes(folder))) == {f"{NAME} {each}".encode() for each in INTERFACES}  # noqa: PTH208

    # Every pair meets under the C locale. Under the other, each reads its neighbour's.
    for place, reader in enumerate(INTERFACES):
        others = [INTERFACES[place - back] for back in range(1, len(INTERFACES))]
        for writer in others if locale == "c" else others[:1]:
            found = interfaces.step(reader, f"read {kind}", folder / f"{NAME} {writer}")
            assert found == (0, "1"), (reader, writer)
        status, message = interfaces.step(reader, f"read {kind}", folder / f"missing {NAME}")
        assert status == 1
        assert f"{NAME}/missing {NAME}" in message, reader


@pytest.mark.parametrize("interface", ["c", "java"])
def test_urls_are_written_and_read(interface, java, s3, tmp_path):
    interfaces = Interfaces(java, LOCALES["c"], tmp_path)
    url = f"s3://{BUCKET}/{NAME}/{interface}"
    assert interfaces.step(interface, "write index", url) == (0, "")
    assert len(nm.open(s3.get(f"{NAME}/{interface}"))) == 2
    assert interfaces.step(interface, "read index", url) == (0, "1")


def test_remote_options_outrank_the_environment(java, s3_server, web, tmp_path):
    interfaces = Interfaces(java, {}, tmp_path)
    options = "".join(f"\nremote.{name}={value}" for name, value in s3_server.options.items())
    place = f"s3://{BUCKET}/with-options{options}"
    assert interfaces.step("java", "write index", place) == (0, "")
    assert interfaces.step("java", "read index", place) == (0, "1")
    assert web.requests == []
