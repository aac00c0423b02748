"""Counts one device's IOTLB events in QEMU's trace, as it streams by."""

import os
import re
import select
import threading
import time
from collections import Counter
from pathlib import Path

from iommulab_analysis.records import Series

EVENTS = ("vtd_iotlb_page_hit", "vtd_iotlb_page_update", "vtd_inv_desc_iotlb_*")
KINDS = ("misses", "hits", "invalidations")

_SAMPLE_SECONDS = 0.25
_TRANSLATION = re.compile(rb"vtd_iotlb_page_(hit|update) .*? sid 0x(\w+) .* domain 0x(\w+)")
_INVALIDATION = re.compile(rb"vtd_inv_desc_iotlb_(?:global|\w+ .*?domain 0x(\w+))")


def source_id(pci_address: str) -> int:
    """The requester ID by which the IOMMU knows a device."""
    _, bus, device, function = (int(part, 16) for part in re.split("[:.]", pci_address))
    return bus << 8 | device << 3 | function


class TraceCounter:
    """An invalidation names only a domain. The device's translations say which domain is its own."""

    def __init__(self, device: int) -> None:
        self._device = device
        self._rest = b""
        self._translations: Counter[tuple[bytes, bytes, bytes]] = Counter()
        self._invalidations: Counter[bytes] = Counter()

    def feed(self, chunk: bytes) -> None:
        lines, _, self._rest = (self._rest + chunk).rpartition(b"\n")
        self._translations.update(_TRANSLATION.findall(lines))
        self._invalidations.update(_INVALIDATION.findall(lines))

    def totals(self) -> dict[str, int]:
        totals = dict.fromkeys(KINDS, 0)
        domains = {b""}  # a global invalidation names none, and hits every device
        for (event, device, domain), count in self._translations.items():
            if int(device, 16) == self._device:
                totals["hits" if event == b"hit" else "misses"] += count
                domains.add(domain)
        totals["invalidations"] = sum(self._invalidations[domain] for domain in domains)
        return totals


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

    def begin(self, device: int) -> None:
        with self._lock:
            self._drain()
            self._counter = TraceCounter(device)
            self._samples = [(time.monotonic(), self._counter.totals())]

    def end(self) -> tuple[dict[str, int], Series]:
        """The totals since `begin`, and how they grew."""
        with self._lock:
            assert self._counter
            self._drain()
            samples = [*self._samples, (time.monotonic(), self._counter.totals())]
            self._counter = None
        series: Series = {"time_s": [round(when - samples[0][0], 3) for when, _ in samples]}
        return samples[-1][1], series | {kind: [totals[kind] for _, totals in samples] for kind in KINDS}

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
