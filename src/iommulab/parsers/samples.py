"""Parses what the samplers print: `sample TIME`, a line for each key with its values, and `end`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from iommulab.support.errors import ToolError
from iommulab_analysis.store.records import Series


@dataclass
class Sample:
    arrived: float  # on the run's clock, which places it in the measured interval
    taken: float  # on the DUT's monotonic one, which gives the rates
    counters: dict[str, int] = field(default_factory=dict)
    rows: dict[str, list[int]] = field(default_factory=dict)  # keys with several values


def parse(output: str, line_times: Sequence[float]) -> list[Sample]:
    """Reads the whole samples, and drops a last one that was cut off."""
    samples, sample = [], None
    for line, arrived in zip(output.split("\n"), line_times, strict=False):
        key, *fields = line.split() or [""]
        try:
            if key == "sample":
                # Bash writes the time with the locale's decimal mark.
                sample = Sample(arrived, float(fields[0].replace(",", ".")))
            elif sample and key == "end":
                samples.append(sample)
                sample = None
            elif sample and len(fields) > 1:
                sample.rows[key] = list(map(int, fields))
            elif sample and key:
                sample.counters[key] = int(fields[0])
        except (ValueError, IndexError):
            raise ToolError(f"a sampler printed an unreadable line: {line}") from None
    return samples


def times(samples: Sequence[Sample]) -> list[float]:
    """Gives the time of each sample, on the run's clock."""
    # The sample that was least delayed ties the two clocks best.
    offset = min((sample.arrived - sample.taken for sample in samples), default=0)
    return [round(sample.taken + offset, 6) for sample in samples]


def steady(events: Mapping[str, float], start: float, stop: float) -> tuple[float, float]:
    """Gives the steady part of a load that ran from `start` to `stop`."""
    return events.get("steady_start", start), events.get("steady_stop", stop)


def measured(taken: list[Sample], events: dict[str, float]) -> list[Sample]:
    """Keeps the samples between `measure_start` and `measure_stop`, or in the steady part of that."""
    start, stop = steady(events, events.get("measure_start", 0), events.get("measure_stop", math.inf))
    return [sample for sample, time in zip(taken, times(taken), strict=True) if start <= time <= stop]


def series(taken: Sequence[Sample]) -> Series:
    names = taken[0].counters if taken else ()
    return {"time_s": times(taken)} | {name: [sample.counters[name] for sample in taken] for name in names}
