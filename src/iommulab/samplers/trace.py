"""IOTLB counts from an emulator's trace. Tracing slows the DUT, so it has a pass of its own."""

from collections.abc import Iterator
from contextlib import contextmanager

from iommulab.counters.iotlb_replay import DEFAULT_ENTRIES
from iommulab.model.point import Variable, Variables
from iommulab.model.reading import IotlbCounts, Reading
from iommulab.samplers import iotlb
from iommulab.samplers.base import Abilities, Pass, Sampler
from iommulab.support import values


class IotlbTrace(Sampler[tuple[IotlbCounts, int]]):
    variables = {**iotlb.VARIABLES, "IOTLB_ENTRIES": Variable(values.whole_number(1, 65536))}
    own_pass = "traced"

    @classmethod
    def applies(cls, variables: Variables, testbed: Abilities) -> bool:
        return iotlb.is_asked(variables) and testbed.traces_iotlb

    @contextmanager
    def watch(self, variables: Variables) -> Iterator[tuple[IotlbCounts, int]]:
        assert self.machine.trace_iotlb
        entries = int(variables.get("IOTLB_ENTRIES", DEFAULT_ENTRIES))
        with self.machine.trace_iotlb(self.machine.pci, entries) as counts:
            yield counts, entries

    def read(self, taken: tuple[IotlbCounts, int], done: Pass) -> Reading:
        counts, entries = taken
        done.proof |= {"iotlb_source": counts.source, "iotlb_replay_entries": entries}
        reading = iotlb.iotlb_metrics(counts, done.reading)
        reading.series["iotlb"] = counts.series(done.execution.began)
        if payload := done.reading.metrics.get("payload_bytes"):
            reading.metrics["traced_payload_bytes"] = payload
        return reading
