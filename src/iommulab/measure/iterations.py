"""A run that repeats its workload, with nothing restarted in between."""

from collections.abc import Sequence

from iommulab.model.reading import Reading
from iommulab_analysis import metrics


def combine(readings: Sequence[Reading]) -> Reading:
    """Combines each metric as it is declared. The series `iterations` keeps the values one by one."""
    last = readings[-1]
    names = list(dict.fromkeys(name for reading in readings for name in reading.metrics))
    combined = Reading(tools=last.tools)
    for name in names:
        found = [reading.metrics[name] for reading in readings if name in reading.metrics]
        combined.metrics[name] = metrics.named(name).combine(found)
    combined.unmeasured = {name: why for name, why in last.unmeasured.items() if name not in names}
    combined.series["iterations"] = {"iteration": list(range(1, len(readings) + 1))} | {
        name: [reading.metrics.get(name) for reading in readings] for name in names
    }
    return combined
