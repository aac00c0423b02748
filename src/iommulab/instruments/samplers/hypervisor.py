"""Samples the counters of the hypervisor beneath the DUT: exits, the host's maps and the sidecore's time."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

from iommulab.instruments.samplers.base import Abilities, Pass, Sampler
from iommulab.model.execution import Execution
from iommulab.model.point import Variables
from iommulab.model.reading import TOO_SHORT, Reading
from iommulab.parsers import samples
from iommulab.parsers.samples import Sample
from iommulab.support import clock
from iommulab.testbeds.config import setting_of

_LONGEST_PERIOD_SECONDS, _FEWEST_PERIODS = 0.5, 4
_MIB = 2**20
# Only the test NIC causes these, so the whole pass can be set against its payload.
_OF_THE_NIC = ("host_maps", "host_unmaps", "iommu_register_traps")


class HypervisorCounters(Sampler[list[Sample]]):
    @classmethod
    def applies(cls, variables: Variables, testbed: Abilities) -> bool:
        return setting_of(variables).hypervisor is not None

    def watch(self, variables: Variables) -> AbstractContextManager[list[Sample]]:
        hypervisor, now = self.machine.hypervisor, self.machine.clock
        assert hypervisor
        period = min(_LONGEST_PERIOD_SECONDS, float(variables.get("DURATION", math.inf)) / _FEWEST_PERIODS)
        return clock.sampling(lambda: hypervisor.sample(now), period, now)

    def read(self, taken: list[Sample], done: Pass) -> Reading:
        add(done.reading, taken, done.execution)  # in place, since it replaces one of the DUT's metrics
        return Reading()


def add(reading: Reading, sampled: Sequence[Sample], execution: Execution) -> None:
    """Adds the hypervisor's metrics to a reading. `cpu_percent` becomes its own, of all of Xen's domains."""
    taken = [replace(sample, arrived=sample.arrived - execution.began) for sample in sampled]
    has_idle_time = "idle_ns" in taken[0].counters
    first, last = taken[0].counters, taken[-1].counters
    reading.series["hypervisor"] = samples.series(taken)
    for name in (name for name in _OF_THE_NIC if name in first):
        total = last[name] - first[name]
        reading.add({name: total})
        if payload := reading.metrics.get("payload_bytes"):
            reading.add({f"{name}_per_mib": total / (payload / _MIB)})
    if has_idle_time and "cpu_percent" in reading.metrics:
        reading.add({"domain_cpu_percent": reading.metrics.pop("cpu_percent")})
    inside = samples.measured(taken, execution.events)
    if len(inside) < 2:
        reading.unmeasured["cpu_percent" if has_idle_time else "vm_exits_per_s"] = TOO_SHORT
        return
    seconds = inside[-1].taken - inside[0].taken
    rates = {
        name: (count - inside[0].counters[name]) / seconds for name, count in inside[-1].counters.items()
    }
    reading.add({f"{name}_per_s": rates[name] for name in (*_OF_THE_NIC, "vm_exits") if name in rates})
    if "vm_exits" in rates and (throughput := reading.metrics.get("throughput_bps")):
        reading.add({"vm_exits_per_mib": rates["vm_exits"] / (throughput / 8 / _MIB)})
    if "sidecore_busy_ns" in rates:
        useful, asleep = (rates[f"sidecore_{state}_ns"] / 1e7 for state in ("busy", "asleep"))
        reading.add({"sidecore_useful_percent": useful, "sidecore_asleep_percent": asleep})
        reading.add({"sidecore_idle_percent": 100 - useful})
    if has_idle_time:
        reading.unmeasured.pop("cpu_percent", None)
        reading.add({"cpu_percent": 100 - rates["idle_ns"] / 1e7 / first["cpus"]})
