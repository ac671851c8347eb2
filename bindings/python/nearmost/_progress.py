"""The bar that a long call shows on a terminal."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

QUIET_SECONDS = 0.5


class ProgressBar:
    """Appears only once the call has run for a while, and leaves nothing behind."""

    def __init__(self) -> None:
        self._due = time.monotonic() + QUIET_SECONDS
        self._display: Progress | None = None
        self._stage = ""

    def __call__(self, stage: str, done: int, total: int) -> None:
        if self._display is None:
            if time.monotonic() < self._due or not (sys.stderr and sys.stderr.isatty()):
                return
            self._display = _start_display()
        task = self._display.task_ids[0]
        if stage != self._stage:
            self._stage = stage
            self._display.reset(task, description=stage)
        self._display.update(task, completed=done, total=total or None, refresh=True)

    def close(self) -> None:
        if self._display is not None:
            self._display.stop()


def _start_display() -> Progress:
    # Importing Rich takes longer than most calls do.
    from rich.console import Console
    from rich.progress import Progress

    display = Progress(
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    display.add_task("")
    display.start()
    return display
