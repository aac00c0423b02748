"""Turns IOTLB counts into metrics, and samples them from the IOMMU's own hardware counters."""

import functools
from contextlib import AbstractContextManager, nullcontext

from iommulab.instruments.samplers.base import Abilities, Pass, Sampler
from iommulab.instruments.samplers.iommu import probing
from iommulab.instruments.samplers.iommu.sampling import Counter, Sampling
from iommulab.model.execution import Execution
from iommulab.model.point import Variable, Variables
from iommulab.model.reading import IotlbCounts, Reading
from iommulab.support import values
from iommulab.support.errors import ToolError

VARIABLES = {"COUNT_IOTLB": Variable(values.on_or_off, needs_include=True)}
_MIB = 2**20
_KINDS = ("misses", "hits", "invalidations", "walk_reads")


def is_asked(variables: Variables) -> bool:
    return variables.get("COUNT_IOTLB") == "on"


def iotlb_metrics(counts: IotlbCounts, workload: Reading) -> Reading:
    """Turns IOTLB counts into metrics, for each MiB that the same pass moved."""
    totals = dict(counts.totals)
    huge, translations = totals.pop("huge_translations", None), totals["misses"] + totals.get("hits", 0)
    reading = Reading({f"iotlb_{kind}": total for kind, total in totals.items()})
    if huge is not None and translations:
        reading.metrics["huge_translations_percent"] = 100 * huge / translations
    payload = workload.metrics.get("payload_bytes")
    for kind, total in totals.items():
        if ios := workload.metrics.get("ios"):
            reading.metrics[f"iotlb_{kind}_per_io"] = total / ios
        if payload:
            reading.metrics[f"iotlb_{kind}_per_mib"] = total / (payload / _MIB)
        else:
            reading.unmeasured[f"iotlb_{kind}_per_mib"] = "the workload reports no payload_bytes"
    return reading


class HardwareCounter(Sampler[Sampling | None]):
    variables = VARIABLES

    @classmethod
    def applies(cls, variables: Variables, testbed: Abilities) -> bool:
        return is_asked(variables) and not testbed.simulates_iotlb

    def watch(self, variables: Variables) -> AbstractContextManager[Sampling | None]:
        if isinstance(self._counter_or_reason, Counter):
            return Sampling(self.machine.endpoint, self._counter_or_reason)
        return nullcontext()

    def read(self, taken: Sampling | None, done: Pass) -> Reading:
        if taken is None:
            return _unmeasured(str(self._counter_or_reason))
        done.raw["counter_output"] = taken.output
        done.proof |= taken.counter.proof()
        return of_hardware(taken, done.reading, done.execution, self.machine.translates)

    @functools.cached_property
    def _counter_or_reason(self) -> Counter | str:
        """Finds the counter that works on this boot, or why none does."""
        if self.machine.counter is None:
            return probing.NONE
        return probing.choose(self.machine.endpoint, self.machine.pci, self.machine.counter)


def _unmeasured(reason: str) -> Reading:
    return Reading(unmeasured={f"iotlb_{kind}_per_mib": reason for kind in _KINDS})


def of_hardware(sampling: Sampling, workload: Reading, execution: Execution, translates: bool) -> Reading:
    source = sampling.counter.source
    if not (payload := workload.metrics.get("payload_bytes")):
        return _unmeasured("the workload reports no payload_bytes to check the counts against")
    start, stop = (
        execution.began + execution.events.get(event, 0) for event in ("measure_start", "measure_stop")
    )
    try:
        counts = sampling.counts(payload, (start, stop))
    except ToolError as error:
        return _unmeasured(f"{source}: {error}")
    if translates and not counts.totals["misses"] + counts.totals.get("hits", 0):
        return _unmeasured(f"{source} counted no translation, though the device's traffic was translated")
    if counts.totals["misses"] > payload:
        return _unmeasured(f"{source} counted {counts.totals['misses']} misses, more than one for each byte")
    reading = iotlb_metrics(counts, workload)
    reading.series["iotlb"] = counts.series(execution.began)
    for kind in set(_KINDS) - counts.totals.keys():
        reading.unmeasured[f"iotlb_{kind}_per_mib"] = f"{source} does not count them here"
    return reading
