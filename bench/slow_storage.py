"""A file behind a simulated network, for libraries that read through `pread_many`."""

import mmap
import threading
import time
from dataclasses import dataclass
from pathlib import Path

BYTES_PER_SECOND = 100e6


@dataclass
class Traffic:
    bytes: int = 0
    requests: int = 0
    rounds: int = 0


class SlowStorage:
    """A call sleeps for one round trip, however many ranges it has, and then for its bytes.

    Calls from several threads wait out their round trips together, but share the bandwidth. With
    no latency, nothing is charged.
    """

    def __init__(self, path: Path, latency: float = 0) -> None:
        with path.open("rb") as file:
            flags = mmap.MAP_SHARED | mmap.MAP_POPULATE
            self._bytes = memoryview(mmap.mmap(file.fileno(), 0, flags, mmap.PROT_READ))
        self.size = len(self._bytes)
        # Paimon plans its reads by this hint.
        self.estimated_random_read_latency_nanos = round(latency * 1e9)
        self.latency = latency
        self._traffic = Traffic()
        self._link = threading.Lock()
        self._link_free_at = 0.0

    def take_traffic(self) -> Traffic:
        traffic, self._traffic = self._traffic, Traffic()
        return traffic

    def pread_many(self, ranges: list[tuple[int, int]]) -> list[memoryview]:
        total = sum(length for _, length in ranges)
        with self._link:
            self._traffic.bytes += total
            self._traffic.requests += len(ranges)
            self._traffic.rounds += 1
            start = max(time.perf_counter() + self.latency, self._link_free_at)
            arrival = start + total / BYTES_PER_SECOND
            if self.latency:
                self._link_free_at = arrival
        views = [self._bytes[offset : offset + length] for offset, length in ranges]
        if self.latency:
            time.sleep(max(arrival - time.perf_counter(), 0))
        return views
