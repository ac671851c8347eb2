"""The manual's examples, and the layering of the sources."""

import re
import runpy

import pytest

import nearmost as nm
from support import ROOT

LAYERS = "base simd io remote rank codec scan train store ivf graph disk sparse paimon index"
LAYERS += " filter collection"
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if "```python" in page.read_text()
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)), names)
    assert names["nm"] is nm


def test_the_demo_finds_true_neighbours(capsys):
    runpy.run_path(str(ROOT / "examples/fashion_mnist.py"), run_name="__main__")
    rows = re.findall(r"^(\w+) +[\d.]+ +([\d.]+) ", capsys.readouterr().out, re.MULTILINE)
    assert [kind for kind, recall in rows if float(recall) >= 0.95] == ["flat", "ivf_flat", "hnsw"]


def test_a_folder_includes_only_from_those_before_it():
    order = ["nearmost", *LAYERS.split()]
    for source in ROOT.glob("src/*/*"):
        for folder in re.findall(r'#include "(\w+)/', source.read_text()):
            assert order.index(folder) <= order.index(source.parent.name), source
