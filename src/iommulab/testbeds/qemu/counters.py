"""Reads the file in which our QEMU keeps its clock, and the work of each core."""

import array
from dataclasses import dataclass
from pathlib import Path

from iommulab.model.reading import Work


@dataclass(frozen=True)
class Counters:
    file: Path
    clock_mhz: int

    def seconds(self) -> float:
        return self._numbers()[0] / 1e9

    def work(self, cores: int) -> Work:
        time_ns, *of_cores = self._numbers()[: 1 + 2 * cores]
        hz = 1e6 * self.clock_mhz
        return Work(time_ns / 1e9, hz, [cycles / hz for cycles in of_cores[::2]], of_cores[1::2])

    def _numbers(self) -> "array.array[int]":
        return array.array("q", self.file.read_bytes())
