"""Counts IOTLB events in an emulator's trace. Tracing slows the DUT, so it has a pass of its own."""

from collections.abc import Iterator
from contextlib import contextmanager

from iommulab.instruments.samplers import iotlb
from iommulab.instruments.samplers.base import Abilities, Pass, Sampler
from iommulab.model.point import Variable, Variables
from iommulab.model.reading import IotlbCounts, Reading
from iommulab.support import values
from iommulab.testbeds.config import BootConfig
from iommulab.testbeds.qemu import iotlb_replay, walk_replay

_ENTRIES = Variable(values.whole_number(1, 65536))


class IotlbTrace(Sampler[tuple[IotlbCounts, dict[str, int]]]):
    variables = {
        **iotlb.VARIABLES,
        "IOTLB_ENTRIES": _ENTRIES,
        "WALK_CACHE_ENTRIES": _ENTRIES,
        "TRACE_WHILE_COUNTING": Variable(values.on_or_off),
    }
    own_pass = "traced"

    @classmethod
    def applies(cls, variables: Variables, testbed: Abilities) -> bool:
        return iotlb.is_asked(variables) and testbed.traces_iotlb

    @classmethod
    def pass_for(cls, config: BootConfig, variables: Variables) -> str:
        """A trace with no line in it slows nothing, and a count of instructions hardly minds a slow DUT."""
        is_silent = config.variant.group_type in ("none", "identity") and not config.hypervisor
        is_shared = config.is_counted and variables.get("TRACE_WHILE_COUNTING") == "on"
        return "" if is_silent or is_shared else cls.own_pass

    @contextmanager
    def watch(self, variables: Variables) -> Iterator[tuple[IotlbCounts, dict[str, int]]]:
        assert self.machine.trace_iotlb
        entries = int(variables.get("IOTLB_ENTRIES", iotlb_replay.DEFAULT_ENTRIES))
        above = int(variables.get("WALK_CACHE_ENTRIES", walk_replay.DEFAULT_ENTRIES))
        with self.machine.trace_iotlb(self.machine.pci, entries, above) as counts:
            yield counts, {"iotlb_replay_entries": entries, "walk_cache_entries": above}

    def read(self, taken: tuple[IotlbCounts, dict[str, int]], done: Pass) -> Reading:
        counts, sizes = taken
        done.proof |= {"iotlb_source": counts.source, **sizes}
        reading = iotlb.iotlb_metrics(counts, done.reading)
        reading.series["iotlb"] = counts.series(done.execution.began)
        if payload := done.reading.metrics.get("payload_bytes"):
            reading.metrics["traced_payload_bytes"] = payload
        return reading
