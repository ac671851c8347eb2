"""The programs in examples/, each in a process of its own, since peers bring their own threads."""

import re
import runpy
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from cli_support import environment
from support import ROOT


def output_of(example):
    command = [sys.executable, ROOT / "examples" / example]
    return subprocess.check_output(command, env=environment(), text=True)


def agreement(output):
    return {name: float(share) for name, share in re.findall(r"(\S+): ([\d.]+)% of", output)}


def test_semantic_search_finds_what_the_words_do_not_say():
    erasing = output_of("semantic_search.py").split("\n\n")[1]

    def found(method):
        return re.findall(rf"^  {method} +(\S+)", erasing, re.MULTILINE)

    assert "shutil.rmtree" in found("meaning") and "shutil.rmtree" not in found("words")
    assert len(found("fused")) == 3 and set(found("fused")) & set(found("meaning"))
    assert [name.rpartition(".")[0] for name in found("only os")] == ["os"] * 3


def test_moving_from_faiss_keeps_the_results():
    shares = agreement(output_of("from_faiss.py"))
    assert shares.pop("IndexHNSWFlat") >= 95
    assert len(shares) == 3 and min(shares.values()) >= 99.5


def test_moving_from_paimon_keeps_the_results_and_the_bytes():
    output = output_of("from_paimon.py")
    shares = agreement(output)
    assert len(shares) == 2 and min(shares.values()) >= 99.5
    assert "identical files: True" in output


@pytest.mark.parametrize("metric", ["euclidean", "angular"])
def test_the_ann_benchmarks_adapter_answers_singly_and_in_a_batch(metric, monkeypatch):
    harness = SimpleNamespace(BaseANN=object)
    monkeypatch.setitem(sys.modules, "ann_benchmarks.algorithms.base.module", harness)
    adapter = runpy.run_path(str(ROOT / "examples/ann_benchmarks/module.py"))["Nearmost"]
    rows = np.random.default_rng(0).standard_normal((3000, 16))
    algorithm = adapter(metric, "vamana")
    algorithm.fit(rows)
    algorithm.set_query_arguments(40)
    algorithm.batch_query(rows[:50], 10)
    found = algorithm.get_batch_results()
    assert found[:, 0].tolist() == list(range(50))
    assert algorithm.query(rows[7], 10).tolist() == found[7].tolist()
