"""Tells running totals from the counts of single intervals, whichever `perf stat -I` printed.

Linux's amd_iommu PMU adds its whole register on each read (perf_iommu_read), so that every interval shows
the total since the start. A kernel may mend that, and its release would not say so. The numbers do: totals
never fall, while the counts of intervals fall when the workload ends, if not before.
"""

import itertools
from collections.abc import Mapping, Sequence

from iommulab.support.errors import ToolError

# What perf printed for each event, interval by interval.
Columns = Mapping[str, Sequence[float]]

_TELLING_STEPS = 10


def by_interval(printed: Columns) -> Columns:
    """The first interval must lie before the workload, and the last after it."""
    steps = {event: _steps(column) for event, column in printed.items()}
    every_step = [step for own in steps.values() for step in own]
    if any(every_step) and min(every_step) >= 0:
        return {event: [0, *own] for event, own in steps.items()}
    if _was_cleared([sum(interval) for interval in zip(*printed.values(), strict=True)]):
        raise ToolError("its counts look like running totals, but were cleared on the way")
    return printed


def _steps(column: Sequence[float]) -> list[float]:
    return [later - earlier for earlier, later in itertools.pairwise(column)]


def _was_cleared(column: Sequence[float]) -> bool:
    """It nearly always rose, and stayed up after the workload. Another user of the PMU can cause that."""
    rose = [step > 0 for step in _steps(column) if step]
    return len(rose) >= _TELLING_STEPS and sum(rose) >= 0.9 * len(rose) and column[-1] > max(column) / 1000
