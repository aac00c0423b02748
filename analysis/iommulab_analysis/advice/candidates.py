"""Gathers one variant's runs of a workload, with what it exposes and what it takes to boot."""

import functools
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd

from iommulab_analysis import stats
from iommulab_analysis.advice import exposure, mechanisms, reach, receive_buffers
from iommulab_analysis.advice.reach import Reach
from iommulab_analysis.results import Results


class Limit(NamedTuple):
    window_s: float
    reach: str


@dataclass(frozen=True)
class Candidate:
    label: str
    runs: pd.DataFrame
    window: exposure.Window
    reach: Reach
    is_remapped: bool  # its exposure holds only while the lab's patch makes the driver unmap

    @property
    def first(self) -> pd.Series:
        return self.runs.iloc[0]

    @functools.cached_property
    def mechanism(self) -> mechanisms.Mechanism:
        return mechanisms.of(self.first)

    @property
    def needs_patches(self) -> bool:
        return self.is_remapped or mechanisms.has_lab_design(self.first)

    @property
    def kernel(self) -> str:
        if self.mechanism.own_kernel:
            return f"your own, {self.mechanism.own_kernel}"
        if not self.needs_patches:
            return "mainline; it needs no patches"
        return f"needs iommulab's patches (KERNEL=lab{' RX_REMAP=on' if self.is_remapped else ''})"

    def is_within(self, limit: Limit) -> bool:
        """Holds it against a limit. Only a mechanism that waits has no window, however brief another's is."""
        is_brief = self.window.seconds <= limit.window_s and (limit.window_s > 0 or self.mechanism.waits)
        return (math.isinf(limit.window_s) or is_brief) and self.reach.is_within(limit.reach)

    def with_buffers_kept_mapped(self) -> "Candidate":
        """Gives the candidate as it would be with a driver that never unmaps its receive buffers."""
        if self.mechanism.buffer_design.copies == "all":
            return self
        window = exposure.Window(math.inf, "the driver keeps its receive buffers mapped", stays_mapped=True)
        return replace(self, window=window, reach=self.reach.with_buffers_kept_mapped(), is_remapped=False)

    @property
    def parameters(self) -> str:
        """Gives its boot parameters, but on Arm not those of x86, which every boot has."""
        given = self.first.parameters.split()
        is_arm = self.first.dut_iommu == "arm"
        return " ".join(word for word in given if not (is_arm and word.startswith(("intel_", "amd_"))))

    @property
    def command_line(self) -> str:
        return self.parameters + (
            " iommu_lab.device=PCI_ADDRESS" if mechanisms.has_lab_design(self.first) else ""
        )

    def median(self, metric: str) -> float:
        return float(self.runs[metric].median())

    def by_boot(self, metric: str) -> list[float]:
        return stats.by_boot(self.runs, metric)


def of(results: Results, label: str, runs: pd.DataFrame) -> Candidate:
    first = runs.iloc[0]
    window = exposure.window(results, first)
    is_remapped = receive_buffers.is_remapped(first) and math.isfinite(window.seconds)
    return Candidate(label, runs, window, reach.of(results, first, window), is_remapped)
