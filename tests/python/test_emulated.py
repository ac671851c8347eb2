"""An x86-64 CPU without AVX, and an Arm one, under qemu-user. `make test-emulated` runs these."""

import json
import os
import shutil
import sys

import numpy as np
import pytest

import nearmost as nm
from languages import C_PROGRAMS, EXAMPLES, JAR, compile_java, run
from support import ROOT, clustered

pytestmark = pytest.mark.emulated

WITHOUT_AVX = ["qemu-x86_64", "-cpu", "Nehalem"]
ARM_LIBRARIES = [
    ROOT / f"build/arm-libraries/{top}/aarch64-linux-gnu" for top in ("usr/lib", "lib")
]
ARM = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
ARM += ["-E", f"LD_LIBRARY_PATH={os.pathsep.join(map(str, ARM_LIBRARIES))}"]
# By the SIMD level that each must report.
MACHINES = {
    "portable": [*WITHOUT_AVX, C_PROGRAMS / "c_crossing"],
    "neon": [*ARM, ROOT / "build/arm/tests/cpp/c_crossing"],
}
HERE = [C_PROGRAMS / "c_crossing"]
# The kind of vector, build options and search options. 72 dimensions leave every kernel a tail.
DIMENSION = 72
INDEXES = [
    "dense | type=flat metric=l2 |",
    "dense | type=flat metric=inner_product dtype=fp16 |",
    "dense | type=flat metric=l2 quantize=int4 rotate=true | refine=true",
    "dense | type=ivf metric=cosine quantize=int8 nlist=8 | nprobe=3",
    "dense | type=ivf_rabitq metric=l2 nlist=8 | nprobe=3",
    "dense | type=hnsw metric=cosine | ef=200",
    "dense | type=vamana metric=l2 | ef=200",
    "dense | type=diskann metric=l2 | list_size=200",
    "dense | type=ivf_flat metric=l2 nlist=8 | nprobe=3",
    "dense | type=ivf_sq metric=cosine nlist=8 | nprobe=3",
    "dense | type=ivf_pq metric=l2 nlist=8 | nprobe=3",
    "dense | type=ivf_rq metric=inner_product nlist=8 | nprobe=3",
    "sparse | type=flat |",
    "sparse | type=hnsw | ef=200",
]
ROWS, QUERIES = clustered(1200, DIMENSION), clustered(20, DIMENSION, seed=1)


def assert_same_neighbours(found, expected):
    """Each is rows of an id and a distance."""
    np.testing.assert_array_equal(found[:, 0], expected[:, 0])
    np.testing.assert_allclose(found[:, 1], expected[:, 1], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("level", MACHINES)
def test_a_file_from_either_machine_gives_the_same_neighbours_on_both(level, index, tmp_path):
    (kind,), building, searching = map(str.split, index.split("|"))
    ROWS.tofile(tmp_path / "rows")
    QUERIES.tofile(tmp_path / "queries")

    def search(machine):
        command = [*machine, "search", kind, "queries", "index", *searching]
        reported, *lines = run(*command, cwd=tmp_path).splitlines()
        assert reported == (nm.simd_level() if machine is HERE else level)
        return np.loadtxt(lines)

    for writer in (HERE, MACHINES[level]):
        run(*writer, "build", kind, "rows", "index", *building, cwd=tmp_path)
        expected = search(HERE)
        assert (expected[:, 0] >= 0).all()
        assert_same_neighbours(search(MACHINES[level]), expected)


def test_python_and_the_command_line_run_without_avx(tmp_path):
    index = nm.build(ROWS, type="hnsw", metric="l2")
    index.save(tmp_path / "index")
    np.save(tmp_path / "queries.npy", QUERIES)
    python = [*WITHOUT_AVX, sys.executable]
    assert run(*python, "-c", "import nearmost; print(nearmost.simd_level())") == "portable\n"

    search = ["search", tmp_path / "index", tmp_path / "queries.npy", "--set", "ef=200"]
    hits = map(json.loads, run(*python, "-m", "nearmost_cli", *search).splitlines())
    found = np.array([(hit["id"], hit["distance"]) for hit in hits])
    assert_same_neighbours(found, np.reshape(index.search(QUERIES, ef=200), (2, -1)).T)


def test_the_jar_runs_without_avx(tmp_path):
    program, *arguments = compile_java([ROOT / "examples/java/Books.java"], JAR, tmp_path)
    java = [*WITHOUT_AVX, os.path.realpath(shutil.which(program)), "-Xint", *arguments]
    assert run(*java, "Books", cwd=tmp_path) == EXAMPLES["books"]
