"""A run's hardware counts as metrics, or the reason why it has none."""

from iommulab.counters.sampling import Sampling
from iommulab.measure import judge
from iommulab.support.errors import ToolError

_KINDS = ("misses", "hits", "invalidations")


def empty(reason: str) -> judge.Reading:
    return judge.Reading(unmeasured={f"iotlb_{kind}_per_mib": reason for kind in _KINDS})


def of(sampling: Sampling, workload: judge.Reading, began: float, translates: bool) -> judge.Reading:
    source = sampling.counter.source
    if not (payload := workload.metrics.get("payload_bytes")):
        return empty("the workload reports no payload_bytes to check the counts against")
    try:
        counts = sampling.counts(payload)
    except ToolError as error:
        return empty(f"{source}: {error}")
    if translates and not counts.totals["misses"] + counts.totals.get("hits", 0):
        return empty(f"{source} counted no translation, though the NIC's traffic was translated")
    if counts.totals["misses"] > payload:
        return empty(f"{source} counted {counts.totals['misses']} misses, more than one for each byte")
    reading = judge.iotlb_metrics(counts, workload)
    reading.series["iotlb"] = counts.series(began)
    for kind in set(_KINDS) - counts.totals.keys():
        reading.unmeasured[f"iotlb_{kind}_per_mib"] = f"{source} does not count them here"
    return reading
