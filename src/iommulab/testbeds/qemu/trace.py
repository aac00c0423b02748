"""Counts one device's IOTLB events in QEMU's trace, as it streams by."""

import os
import re
import select
import threading
import time
from collections import Counter
from pathlib import Path

from iommulab.model.architectures import EVERY_DOMAIN, TraceFormat, VtdTrace
from iommulab.model.reading import IotlbCounts
from iommulab.testbeds.qemu import iotlb_replay, walk_replay

_SAMPLE_SECONDS = 0.25


def source_id(pci_address: str) -> int:
    """Computes the requester ID by which the IOMMU knows a device."""
    _, bus, device, function = (int(part, 16) for part in re.split("[:.]", pci_address))
    return bus << 8 | device << 3 | function


class TraceCounter:
    """Counts and replays one device's events. Its translations say which domains' invalidations count."""

    def __init__(
        self,
        device: int,
        entries: int = iotlb_replay.DEFAULT_ENTRIES,
        form: type[TraceFormat] = VtdTrace,
        walk_entries: int = walk_replay.DEFAULT_ENTRIES,
    ) -> None:
        self._form = form(self)
        self._device, self._entries = b"%x" % device, entries
        self._rest = b""
        self._domains = {EVERY_DOMAIN}
        self._translations: Counter[str] = Counter()
        self._invalidations: Counter[bytes] = Counter()
        self._replay = iotlb_replay.Replay(max(entries, *iotlb_replay.CURVE_ENTRIES))
        self._walks = walk_replay.WalkCaches(walk_entries)

    def feed(self, chunk: bytes) -> None:
        lines, _, self._rest = (self._rest + chunk).rpartition(b"\n")
        self._form.feed(lines)

    def translated(self, device: bytes, domain: bytes, address: int, is_hit: bool, is_huge: bool) -> None:
        if device != self._device:
            return
        self._domains.add(domain)
        self._translations["hits" if is_hit else "misses"] += 1
        self._translations["huge"] += is_huge
        if self._replay.translate(address, is_huge) >= self._entries:
            self._walks.walk(address, is_huge)

    def commanded(self, domain: bytes) -> None:
        self._invalidations[domain] += 1

    def invalidated(self, domain: bytes, address: int, pages_order: int, only_leaves: bool) -> None:
        if domain in self._domains:
            self._replay.invalidate(address, pages_order)
            if not only_leaves:
                self._walks.invalidate(address, pages_order)

    def flushed(self, domain: bytes) -> None:
        if domain in self._domains:
            self._replay.flush()
            self._walks.flush()

    def totals(self) -> dict[str, int]:
        return {
            "misses": self._translations["misses"],
            "hits": self._translations["hits"],
            "invalidations": sum(self._invalidations[domain] for domain in self._domains),
            "huge_translations": self._translations["huge"],
            "replay_misses": self._replay.misses(self._entries),
            "replay_walk_reads": self._walks.reads,
        }

    def misses_by_size(self) -> dict[int, int]:
        sizes = sorted({self._entries, *iotlb_replay.CURVE_ENTRIES})
        return {entries: self._replay.misses(entries) for entries in sizes}


class TraceReader:
    """Drains QEMU's log, a FIFO. The trace never reaches the disk, and memory does not grow with it."""

    def __init__(self, fifo: Path) -> None:
        os.mkfifo(fifo)
        # Open for writing too: there is then no end of file between two boots.
        self._descriptor = os.open(fifo, os.O_RDWR | os.O_NONBLOCK)
        self._lock = threading.Lock()
        self._counter: TraceCounter | None = None
        self._samples: list[tuple[float, dict[str, int]]] = []
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def begin(self, counter: TraceCounter) -> None:
        """Feeds the counter with what QEMU traces from now on."""
        with self._lock:
            self._drain()
            self._counter, self._samples = counter, [(time.monotonic(), counter.totals())]

    def end(self, counts: IotlbCounts) -> None:
        """Fills in what was counted since `begin`."""
        with self._lock:
            assert self._counter
            self._drain()
            counts.totals, counts.replay_misses = self._counter.totals(), self._counter.misses_by_size()
            counts.samples = [*self._samples, (time.monotonic(), counts.totals)]
            self._counter = None

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        os.close(self._descriptor)

    def _follow(self) -> None:
        # The pause gathers many lines for each wake-up, which spares the guests' CPU.
        while not self._closing.wait(0.002):
            select.select([self._descriptor], [], [], _SAMPLE_SECONDS)
            with self._lock:
                self._read()
                if self._counter and time.monotonic() - self._samples[-1][0] >= _SAMPLE_SECONDS:
                    self._samples.append((time.monotonic(), self._counter.totals()))

    def _read(self) -> bool:
        try:
            chunk = os.read(self._descriptor, 1 << 20)
        except BlockingIOError:
            return False
        if self._counter:
            self._counter.feed(chunk)
        return True

    def _drain(self) -> None:
        while self._read():
            pass
