"""Runs the tool that reads a hardware counter on the DUT, around a workload."""

import io
import itertools
import subprocess
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from iommulab.hosts.ssh import Endpoint
from iommulab.model.reading import IotlbCounts
from iommulab.support import processes, shell_files, text
from iommulab.support.errors import ToolError

_PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Sample:
    text: str
    began: float  # by time.monotonic
    ended: float


class Counter(ABC):
    source: str  # as each run records it
    command: str  # prints samples until it is killed
    idle_samples = 0  # whole ones that `counts` needs before the workload, and again after it
    extrapolates = False  # from a slice of each sample, which may or may not fall in the load

    def proof(self) -> dict[str, object]:
        """Gives what a run's record says of where its counts came from."""
        return {"iotlb_source": self.source}

    @abstractmethod
    def starts_sample(self, line: str) -> bool: ...

    @abstractmethod
    def counts(self, samples: Sequence[Sample], payload_bytes: float | None = None) -> list[dict[str, float]]:
        """Gives each sample's misses and any hits, invalidations and walk_reads, or raises ToolError."""


class Sampling:
    """Collects a counter's samples, from before the context starts until after it ends."""

    def __init__(self, endpoint: Endpoint, counter: Counter) -> None:
        self._endpoint, self.counter = endpoint, counter
        self._lines: list[str] = []
        self._starts: list[tuple[int, float]] = []  # each sample's first line, and when it came
        self.is_whole = False

    @property
    def output(self) -> str:
        return "".join(self._lines)

    def __enter__(self) -> Self:
        script = shell_files.call(__file__, "sample.sh", self.counter.command)
        self._process = self._endpoint.start(script, root=True)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        self.is_whole = self._await_samples(1 + self.counter.idle_samples)
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        # One sample holds the workload's end, and the next shows that this one is complete.
        needed = len(self._starts) + 2 + self.counter.idle_samples
        self.is_whole = self.is_whole and not failure and self._await_samples(needed)
        assert self._process.stdin
        with self._process:
            self._process.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(10)
            self._process.kill()
            self._reader.join(5)

    def counts(
        self, payload_bytes: float | None = None, load: tuple[float, float] | None = None
    ) -> IotlbCounts:
        """Adds the samples up. `load` has the workload's start and stop, by time.monotonic."""
        if not self.is_whole:
            raise ToolError(f"it ended or fell silent: {text.last_lines(self.output, 2)}")
        # A tool prints a sample when it ends, so the first has no known start.
        samples = [
            Sample("".join(self._lines[first:end]), began, ended)
            for (_, began), (first, ended), (end, _) in zip(
                *(self._starts[skipped:] for skipped in range(3)), strict=False
            )
        ]
        by_sample = self.counter.counts(samples, payload_bytes)
        growth = {
            kind: list(itertools.accumulate((counts[kind] for counts in by_sample), initial=0))
            for kind in by_sample[0]
        }
        times = [samples[0].began, *(sample.ended for sample in samples)]
        series = [
            (when, {kind: round(growth[kind][index]) for kind in growth}) for index, when in enumerate(times)
        ]
        totals = _over(load, samples, by_sample) if load and self.counter.extrapolates else series[-1][1]
        return IotlbCounts(self.counter.source, totals, series)

    def add_line(self, line: str, arrived: float) -> None:
        if self.counter.starts_sample(line):
            self._starts.append((len(self._lines), arrived))
        self._lines.append(line)

    def _await_samples(self, count: int) -> bool:
        processes.poll(lambda: len(self._starts) >= count or not self._reader.is_alive(), _PATIENCE_SECONDS)
        return len(self._starts) >= count

    def _read(self) -> None:
        assert isinstance(self._process.stdout, io.RawIOBase)
        with suppress(ValueError):
            for raw in io.BufferedReader(self._process.stdout):
                self.add_line(raw.decode(errors="replace"), time.monotonic())


def _over(
    load: tuple[float, float], samples: Sequence[Sample], by_sample: Sequence[dict[str, float]]
) -> dict[str, int]:
    """Gives the counts of a whole load, at the mean rate of the samples that lie wholly inside it."""
    start, stop = load
    inside = [
        (sample.ended - sample.began, counts)
        for sample, counts in zip(samples, by_sample, strict=True)
        if start <= sample.began and sample.ended <= stop
    ]
    if not inside:
        raise ToolError("no whole sample lies between measure_start and measure_stop; raise DURATION")
    scale = (stop - start) / sum(seconds for seconds, _ in inside)
    return {kind: round(scale * sum(counts[kind] for _, counts in inside)) for kind in by_sample[0]}
