"""The machine that the figures come from, and this process's memory. Linux only."""

import os
import platform
import re
from pathlib import Path
from typing import Any

CORES = len(os.sched_getaffinity(0))


def describe_machine() -> dict[str, Any]:
    cpu = Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)", cpu)
    # Virtual machines give one name to several generations.
    vectors = " with AVX-512" if " avx512f " in cpu else " with AVX2" if " avx2 " in cpu else ""
    return {
        "cpu": (model[1] if model else platform.machine()) + vectors,
        "cores": CORES,
        "memory_gib": round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30),
        "python": platform.python_version(),
    }


class PeakMemory:
    """The most resident memory, mapped files included, added since this was made."""

    def __init__(self) -> None:
        self.forget_peak()
        self._baseline = _status_bytes("VmRSS")

    def forget_peak(self) -> None:
        Path("/proc/self/clear_refs").write_text("5")

    def present_bytes(self) -> int:
        return _status_bytes("VmRSS") - self._baseline

    def bytes(self) -> int:
        return _status_bytes("VmHWM") - self._baseline


def _status_bytes(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]) * 1024
