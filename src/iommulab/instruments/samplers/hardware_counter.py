"""IOTLB counts from the IOMMU's own counters, which cost the DUT next to nothing."""

import functools
from contextlib import AbstractContextManager, nullcontext

from iommulab.instruments.samplers import iotlb
from iommulab.instruments.samplers.base import Abilities, Pass, Sampler
from iommulab.instruments.samplers.iommu import probing
from iommulab.instruments.samplers.iommu.counter import Counter
from iommulab.instruments.samplers.iommu.sampling import Sampling
from iommulab.model.point import Variables
from iommulab.model.reading import Reading
from iommulab.support.errors import ToolError

_KINDS = ("misses", "hits", "invalidations", "walk_reads")


class HardwareCounter(Sampler[Sampling | None]):
    variables = iotlb.VARIABLES

    @classmethod
    def applies(cls, variables: Variables, testbed: Abilities) -> bool:
        return iotlb.is_asked(variables) and not testbed.traces_iotlb

    def watch(self, variables: Variables) -> AbstractContextManager[Sampling | None]:
        if isinstance(self._counter_or_reason, Counter):
            return Sampling(self.machine.endpoint, self._counter_or_reason)
        return nullcontext()

    def read(self, taken: Sampling | None, done: Pass) -> Reading:
        if taken is None:
            return empty(str(self._counter_or_reason))
        done.raw["counter_output"] = taken.output
        done.proof |= taken.counter.proof()
        return of(taken, done.reading, done.execution.began, self.machine.translates)

    @functools.cached_property
    def _counter_or_reason(self) -> Counter | str:
        """The counter that works on this boot, or why none does."""
        if self.machine.counter is None:
            return probing.NONE
        return probing.choose(self.machine.endpoint, self.machine.pci, self.machine.counter)


def empty(reason: str) -> Reading:
    return Reading(unmeasured={f"iotlb_{kind}_per_mib": reason for kind in _KINDS})


def of(sampling: Sampling, workload: Reading, began: float, translates: bool) -> Reading:
    source = sampling.counter.source
    if not (payload := workload.metrics.get("payload_bytes")):
        return empty("the workload reports no payload_bytes to check the counts against")
    try:
        counts = sampling.counts(payload)
    except ToolError as error:
        return empty(f"{source}: {error}")
    if translates and not counts.totals["misses"] + counts.totals.get("hits", 0):
        return empty(f"{source} counted no translation, though the device's traffic was translated")
    if counts.totals["misses"] > payload:
        return empty(f"{source} counted {counts.totals['misses']} misses, more than one for each byte")
    reading = iotlb.iotlb_metrics(counts, workload)
    reading.series["iotlb"] = counts.series(began)
    for kind in set(_KINDS) - counts.totals.keys():
        reading.unmeasured[f"iotlb_{kind}_per_mib"] = f"{source} does not count them here"
    return reading
