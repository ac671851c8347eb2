"""Forks, signals, threads and terminals, each in a process of its own."""

import os
import pty
import signal
import subprocess
import sys
import threading
import time

import pytest

import nearmost as nm
from support import ROOT, gaussian

PRELUDE = """
import os, sys
import numpy as np
import nearmost as nm
rows = np.random.default_rng(0).standard_normal((40_000, 64), dtype=np.float32)
"""


def start(code, *arguments, environment=(), **popen):
    return subprocess.Popen(
        [sys.executable, "-c", PRELUDE + code, *map(str, arguments)],
        env={
            **os.environ,
            "PYTHONPATH": str(ROOT / "bindings/python"),
            "OPENBLAS_NUM_THREADS": "1",
            **dict(environment),
        },
        stdout=subprocess.PIPE,
        text=True,
        **popen,
    )


def output_of(code, *arguments, **options):
    with start(code, *arguments, **options) as child:
        try:
            return child.communicate(timeout=120)[0].strip()
        finally:
            child.kill()


@pytest.mark.parametrize("kind", ["ivf_flat", "hnsw"])
def test_a_forked_child_searches_and_builds(kind):
    code = """
def make():
    return nm.build(rows[:5000], type=sys.argv[1], metric="l2", threads=4)
index = make()
expected = index.search(rows[:500], threads=4).ids
if os.fork() == 0:
    found = [each.search(rows[:500], threads=4).ids for each in (index, make())]
    os._exit(int((found != expected).any()))
print(os.wait()[1])
"""
    assert output_of(code, kind) == "0"


def output_after_ctrl_c(code, *arguments):
    """The line that follows "started"."""
    with start(code, *arguments) as child:
        watchdog = threading.Timer(20, child.kill)
        watchdog.start()
        assert child.stdout.readline() == "started\n"
        time.sleep(1)
        child.send_signal(signal.SIGINT)
        line = child.stdout.readline()
        watchdog.cancel()
    return line.strip()


@pytest.mark.parametrize(
    "work",
    [
        "nm.build(many, type='ivf_flat', metric='l2', nlist=30_000).save(sys.argv[1])",
        "nm.build(rows, type='hnsw', metric='l2', ef_construction=3000).save(sys.argv[1])",
        "nm.build(rows, type='diskann', metric='l2', search_list_size=9000).save(sys.argv[1])",
        "index.search(many)",
    ],
    ids=["ivf_flat", "hnsw", "diskann", "search"],
)
def test_ctrl_c_ends_long_work_and_leaves_handles_usable(work, tmp_path):
    code = f"""
index, many = nm.build(rows, type="flat", metric="l2"), np.tile(rows, (30, 1))
try:
    print("started", flush=True)
    {work}
except KeyboardInterrupt:
    print(index.search(rows[7]).ids[0], flush=True)
"""
    assert output_after_ctrl_c(code, tmp_path / "index") == "7"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("method", ["flush", "optimize"])
def test_ctrl_c_ends_upkeep_and_leaves_the_collection_whole(method, tmp_path):
    code = f"""
field = nm.Dense(64, "l2", index="hnsw", ef_construction=3000)
books = nm.Collection.create(sys.argv[1], {{"v": field}}, key="int64", background=False, threads=1)
books.insert({{"key": range(len(rows)), "v": rows}})
books.delete(0)
try:
    print("started", flush=True)
    books.{method}()
except KeyboardInterrupt:
    books.delete(1)
    print(books.query("v", rows[7]).keys[0], flush=True)
"""
    assert output_after_ctrl_c(code, tmp_path) == "7"
    assert not list(tmp_path.glob("*.index"))
    with nm.Collection.open(tmp_path, background=False) as books:
        books.verify()
        assert len(books) == 39_998


def test_a_pinned_process_starts_no_threads_and_a_limit_holds():
    code = """
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
for threads in (None, 2):
    index = nm.build(rows[:5000], type="hnsw", metric="l2", threads=threads)
    index.search(rows[:500], threads=threads)
    print(len(os.listdir("/proc/self/task")))
"""
    assert output_of(code).split() == ["1", "2"]


def test_names_survive_the_c_locale(tmp_path):
    code = """
nm.build(rows[:9], type="flat", metric="l2").save(sys.argv[1])
print(len(nm.open(sys.argv[1])))
"""
    strict = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert output_of(code, tmp_path / "é 向量 🧭", environment=strict) == "9"
    assert len(nm.open(tmp_path / "é 向量 🧭")) == 9


def test_a_full_disk_leaves_the_old_file(tmp_path):
    code = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
try:
    nm.build(rows, type="flat", metric="l2").save(sys.argv[1])
except nm.Error as error:
    print(error.code)
"""
    (tmp_path / "index").write_text("old")
    assert output_of(code, tmp_path / "index") == "resource_exhausted"
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_bar_shows_on_a_terminal_and_nowhere_else(tmp_path):
    code = """
import time
class Slow:
    def write(self, data):
        time.sleep(0.06)
nm.build(rows[:20_000], type="flat", metric="l2").save(Slow())
"""
    ours, theirs = pty.openpty()
    with start(code, stderr=theirs, environment={"TERM": "xterm"}):
        os.close(theirs)
        shown = b""
        while b"writing" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)
    with (tmp_path / "log").open("w") as log:
        output_of(code, stderr=log)
    assert (tmp_path / "log").read_text() == ""


def test_other_threads_run_during_a_call_and_progress_is_reported():
    reports, ticks, done = [], [], threading.Event()

    def tick():
        while not done.wait(0.001):
            ticks.append(None)

    rows = gaussian(20_000, 32)
    ticker = threading.Thread(target=tick)
    ticker.start()
    nm.build(
        rows,
        type="hnsw",
        metric="l2",
        threads=1,
        progress=lambda *state: reports.append((*state, len(ticks))),
    )
    done.set()
    ticker.join()
    assert all(0 <= count <= total for _, count, total, _ in reports)
    assert "linking" in {stage for stage, *_ in reports}
    assert reports[-1][-1] - reports[0][-1] > 2 * len(reports)
