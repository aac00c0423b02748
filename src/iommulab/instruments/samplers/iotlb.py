"""What all sources of IOTLB counts share."""

from iommulab.model.point import Variable, Variables
from iommulab.model.reading import IotlbCounts, Reading
from iommulab.support import values

VARIABLES = {"COUNT_IOTLB": Variable(values.on_or_off, needs_include=True)}
_MIB = 2**20


def is_asked(variables: Variables) -> bool:
    return variables.get("COUNT_IOTLB") == "on"


def iotlb_metrics(counts: IotlbCounts, traced: Reading) -> Reading:
    """Counts for each MiB that the traced pass itself moved."""
    totals = dict(counts.totals)
    huge, translations = totals.pop("huge_translations", None), totals["misses"] + totals.get("hits", 0)
    reading = Reading({f"iotlb_{kind}": total for kind, total in totals.items()})
    if huge is not None and translations:
        reading.metrics["huge_translations_percent"] = 100 * huge / translations
    payload = traced.metrics.get("payload_bytes")
    for kind, total in totals.items():
        if ios := traced.metrics.get("ios"):
            reading.metrics[f"iotlb_{kind}_per_io"] = total / ios
        if payload:
            reading.metrics[f"iotlb_{kind}_per_mib"] = total / (payload / _MIB)
        else:
            reading.unmeasured[f"iotlb_{kind}_per_mib"] = "the workload reports no payload_bytes"
    if sizes := counts.replay_misses:
        reading.series["replay"] = {"entries": list(sizes), "misses": list(sizes.values())}
    return reading
