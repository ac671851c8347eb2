"""Where the benchmark keeps things."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp

REPOSITORY = Path(__file__).resolve().parent.parent
RESULTS = REPOSITORY / "bench" / "results"
DOCS = REPOSITORY / "docs"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nearmost"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder on the cache's disk, since /tmp may be memory."""
    (CACHE / "tmp").mkdir(parents=True, exist_ok=True)
    folder = Path(mkdtemp(dir=CACHE / "tmp"))
    try:
        yield folder
    finally:
        rmtree(folder, ignore_errors=True)


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Yields a draft that becomes `folder` on success, so no cache entry is ever half made."""
    with scratch_folder() as draft:
        yield draft
        folder.parent.mkdir(parents=True, exist_ok=True)
        if not folder.exists():
            draft.rename(folder)
