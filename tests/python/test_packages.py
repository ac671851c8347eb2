"""Each package, as users meet it outside the checkout. `make test-long` runs these."""

import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest
import trustme

import nearmost as nm
from languages import BUILD, EXAMPLES, JAR, compile_java, run
from servers import FileServer
from support import ROOT, to_bytes

pytestmark = pytest.mark.long

PROGRAM = """
import nearmost as nm
index: nm.Index = nm.build([[0], [5]], type="flat", metric="l2")
print(index.search([4], 1).ids)
"""
# A package must carry these.
DEPENDENCIES = "lib(fmt|hwy|roaring)"
CMAKE_PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES {language})
find_package(nearmost 0.1 REQUIRED)
add_executable(program {source})
target_link_libraries(program PRIVATE {target} m)
"""
# CMake's name for the language, the example, the target, the pkg-config name and the compiler.
NATIVE = {
    "c": ("C", "c/quickstart.c", "nearmost::c", "nearmost-c", ["cc", "-std=c99"]),
    "c++": ("CXX", "quickstart.cc", "nearmost::nearmost", "nearmost", ["c++", "-std=c++20"]),
}


@pytest.fixture(scope="module", autouse=True)
def as_a_user():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONPATH", raising=False)
        # With the compiler and flags of the checkout's own build, ccache has the library already.
        werror = re.search(r"NEARMOST_WERROR:BOOL=(\w+)", (BUILD / "CMakeCache.txt").read_text())
        patch.setenv("CMAKE_ARGS", f"-DNEARMOST_WERROR={werror[1]}")
        patch.setenv("CXX", os.environ.get("CXX", "c++"))
        yield


def pip_install(source, folder):
    """Returns the new environment's folder of programs."""
    run(sys.executable, "-m", "venv", folder / "venv")
    run(folder / "venv/bin/pip", "install", "--quiet", source, cwd=folder)
    return folder / "venv/bin"


def assert_python_works(programs, folder):
    assert run(programs / "python", "-c", PROGRAM, cwd=folder) == "[1]\n"
    assert nm.__version__ in run(programs / "nearmost", "--version", cwd=folder)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """It is built from the sdist, and so tests that too."""
    folder = tmp_path_factory.mktemp("dist")
    run(ROOT / "scripts/wheel.sh", folder)
    assert len(list(folder.glob("nearmost-*.tar.gz"))) == 1
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    return pip_install(wheel, tmp_path_factory.mktemp("wheel"))


def test_the_wheel_is_self_contained(wheel, from_wheel, tmp_path):
    assert "manylinux" in wheel.name
    assert_python_works(from_wheel, tmp_path)
    loaded = run(
        from_wheel / "python", "-c", "import nearmost; print(open('/proc/self/maps').read())"
    )
    paths = re.findall(rf"(\S+)/(?:{DEPENDENCIES}|libcurl)", loaded)
    assert {path[0].rsplit("/")[-1] for path in paths} == {"nearmost.libs"}


def test_the_wheel_has_types(from_wheel, tmp_path):
    mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", from_wheel / "python"]
    report = run(*mypy, "-c", f"{PROGRAM}reveal_type(index)", cwd=tmp_path)
    assert 'Revealed type is "nearmost._core.Index"' in report


def test_the_wheel_finds_the_certificates_of_another_distribution(from_wheel, tmp_path):
    private_mounts = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*private_mounts, "true"], capture_output=True).returncode != 0:
        pytest.skip("this system allows no private mount namespace")
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca-bundle.pem")
    # That one process sees only the file that openSUSE keeps there.
    script = 'mount --bind "$0" /etc/ssl && exec "$@"'
    with FileServer(authority.issue_cert("127.0.0.1")) as server:
        url = server.put("/a.index", to_bytes(nm.build([[0]], type="flat", metric="l2")))
        command = [from_wheel / "nearmost", "search", url, "--vector", "[3]"]
        environment = os.environ | {"no_proxy": "*"}
        assert "9" in run(*private_mounts, "sh", "-c", script, tmp_path, *command, env=environment)


@pytest.mark.parametrize("source", [str(ROOT), f"git+{ROOT.as_uri()}"], ids=["path", "git"])
def test_pip_installs_the_checkout(source, tmp_path):
    assert_python_works(pip_install(source, tmp_path), tmp_path)


def test_the_jar_carries_its_libraries(tmp_path):
    jar = shutil.copy(JAR, tmp_path)
    java = compile_java([ROOT / "examples/java/Books.java"], jar, tmp_path)
    (tmp_path / "temporary").mkdir()
    trace = os.environ | {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": str(tmp_path / "trace")}
    output = run(*java, "-Djava.io.tmpdir=temporary", "Books", cwd=tmp_path, env=trace)
    assert output == EXAMPLES["books"]
    assert not list((tmp_path / "temporary").iterdir())
    traced = "".join(path.read_text() for path in tmp_path.glob("trace.*"))
    loaded = re.findall(rf"calling init: (\S+)/{DEPENDENCIES}", traced)
    assert [str(tmp_path / "temporary") in folder for folder, _ in loaded] == [True] * 3

    with zipfile.ZipFile(jar) as archive:
        archive.extractall(tmp_path / "unpacked")
    (library,) = tmp_path.glob("unpacked/native/linux/*/libnearmost_jni.so")
    given = ["-Djava.io.tmpdir=missing", f"-Dnearmost.native.path={library}"]
    assert run(*java, *given, "Books", cwd=tmp_path) == EXAMPLES["books"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.mark.parametrize("language", NATIVE)
def test_find_package_finds_the_installed_library(language, prefix, tmp_path):
    name, example, target, *_ = NATIVE[language]
    source = shutil.copy(ROOT / "examples" / example, tmp_path)
    project = CMAKE_PROJECT.format(language=name, source=source, target=target)
    (tmp_path / "CMakeLists.txt").write_text(project)
    run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", "build", cwd=tmp_path)
    assert run("build/program", cwd=tmp_path).startswith("42 0")


@pytest.mark.parametrize("language", NATIVE)
def test_pkg_config_finds_the_installed_library(language, prefix, tmp_path, monkeypatch):
    _, example, _, package, compiler = NATIVE[language]
    (folder,) = prefix.rglob("pkgconfig")
    monkeypatch.setenv("PKG_CONFIG_PATH", str(folder))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folder.parent))
    flags = run("pkg-config", "--cflags", "--libs", package).split()
    run(*compiler, ROOT / "examples" / example, *flags, "-lm", "-o", "program", cwd=tmp_path)
    assert run("./program", cwd=tmp_path).startswith("42 0")
