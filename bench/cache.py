"""Built indexes, and notes about them, kept between runs."""

import json
from hashlib import sha256
from pathlib import Path
from typing import Any

from bench.contestants import Contestant
from bench.data.dense import DenseSet
from bench.paths import CACHE


def index_folder(contestant: Contestant, data: DenseSet) -> Path:
    """A new version or other settings give another folder."""
    identity = json.dumps([contestant.version(), contestant.settings()], sort_keys=True)
    digest = sha256(identity.encode()).hexdigest()[:8]
    return CACHE / "indexes" / data.name / f"{contestant.name}-{digest}"


def read_note(folder: Path, topic: str) -> Any:
    path = folder / f"{topic}.note"
    return json.loads(path.read_text()) if path.exists() else None


def write_note(folder: Path, topic: str, content: Any) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{topic}.note").write_text(json.dumps(content, default=str))


def index_bytes(folder: Path) -> int:
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".note")
    return sum(path.stat().st_size for path in files)
