"""Holds the metrics and series that a parser, a sampler or a control gives for a run."""

from dataclasses import dataclass, field

from iommulab.support.errors import LabError
from iommulab_analysis.store.records import Series

TOO_SHORT = "the measured interval holds fewer than two samples"


@dataclass
class Reading:
    metrics: dict[str, float] = field(default_factory=dict)
    unmeasured: dict[str, str] = field(default_factory=dict)
    series: dict[str, Series] = field(default_factory=dict)
    tools: list[str] = field(default_factory=list)  # whose parsers gave the workload's metrics
    proof: dict[str, str] = field(default_factory=dict)  # what the numbers show, for the run's record

    def add(self, metrics: dict[str, float]) -> None:
        if twice := self.metrics.keys() & metrics.keys():
            raise LabError(f"two sources report the metric {min(twice)}; rename the RESULT")
        self.metrics |= metrics

    def merge(self, other: "Reading") -> None:
        self.add(other.metrics)
        self.unmeasured |= other.unmeasured
        self.series.update(other.series)
        self.proof |= other.proof


@dataclass(frozen=True)
class Work:
    """What each core of a simulated host has done since it was powered on."""

    seconds: float
    clock_hz: float
    busy_seconds: list[float]
    instructions: list[int]


@dataclass
class IotlbCounts:
    source: str
    totals: dict[str, int] = field(default_factory=dict)  # misses, hits, invalidations and the like
    samples: list[tuple[float, dict[str, int]]] = field(default_factory=list)  # by the testbed's clock
    sizes: dict[str, int] = field(default_factory=dict)  # of its caches, where they are known

    def series(self, began: float) -> Series:
        """Gives the totals over time, on the clock of the run that began then."""
        series: Series = {"time_s": [round(when - began, 6) for when, _ in self.samples]}
        return series | {kind: [totals[kind] for _, totals in self.samples] for kind in self.totals}
