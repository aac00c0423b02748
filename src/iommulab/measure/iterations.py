"""A run that repeats its workload, with nothing restarted in between."""

import statistics
from collections.abc import Sequence

from iommulab.model.reading import Reading

_LEVELS = ("page_table_pages", "iommu_pages", "stale_window_s")


def combine(readings: Sequence[Reading]) -> Reading:
    """Each metric's mean, or its greatest where it is a peak. The series `iterations` has them one by one."""
    last = readings[-1]
    names = list(dict.fromkeys(name for reading in readings for name in reading.metrics))
    combined = Reading(tools=last.tools)
    for name in names:
        found = [reading.metrics[name] for reading in readings if name in reading.metrics]
        combined.metrics[name] = max(found) if "peak" in name or name in _LEVELS else statistics.fmean(found)
    combined.unmeasured = {name: why for name, why in last.unmeasured.items() if name not in names}
    combined.series["iterations"] = {"iteration": list(range(1, len(readings) + 1))} | {
        name: [reading.metrics.get(name) for reading in readings] for name in names
    }
    return combined
