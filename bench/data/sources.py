"""Fetches public data with the package managers' own clients. Nothing is installed."""

import subprocess
from pathlib import Path

from bench.paths import CACHE, filling, scratch_folder

SOURCES = CACHE / "sources"


def debian_package(name: str) -> Path:
    """The folder that holds the package's files."""
    folder = SOURCES / name
    if not folder.exists():
        with scratch_folder() as downloads, filling(folder) as draft:
            subprocess.run(["apt-get", "download", "-qq", name], cwd=downloads, check=True)
            subprocess.run(["dpkg-deb", "-x", next(downloads.glob("*.deb")), draft], check=True)
    return folder


def npm_package(name: str, version: str) -> Path:
    """The folder that holds the package's files."""
    folder = SOURCES / name
    if not folder.exists():
        with scratch_folder() as downloads, filling(folder) as draft:
            command = ["npm", "pack", "--silent", f"{name}@{version}"]
            subprocess.run(command, cwd=downloads, check=True)
            subprocess.run(["tar", "xzf", next(downloads.glob("*.tgz")), "-C", draft], check=True)
    return folder / "package"
