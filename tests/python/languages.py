"""Runs programs in C and Java that use what `make` built."""

import os
import subprocess

from support import ROOT

BUILD = ROOT / "build/release"
C_PROGRAMS = BUILD / "tests/cpp"
JAR = ROOT / "build/java/nearmost.jar"
# What each example prints first.
EXAMPLES = {"quickstart": "42 0.000\n", "books": "noon 0.2\ndusk 1.0\n"}


def run(*command, **options):
    """Returns its output. A failure shows what it printed."""
    done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout


def compile_java(sources, jar, folder):
    """Returns the command that runs a class, given its name."""
    strict = ["--release", "8", "-Xlint:all,-options", "-Werror"]
    run("javac", *strict, "-cp", jar, "-d", folder, *sources)
    return ["java", "-cp", f"{jar}{os.pathsep}{folder}"]
