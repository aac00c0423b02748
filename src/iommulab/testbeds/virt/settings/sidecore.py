"""SETTING=sidecore: as samecore, but another core emulates the guest's IOMMU, by polling its registers."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from iommulab.model.cpus import Cpu
from iommulab.model.point import Variable, Variables
from iommulab.support import values
from iommulab.support.errors import NotMeasurableError
from iommulab.testbeds.config import BootConfig
from iommulab.testbeds.virt.placement import Placement, too_few, without
from iommulab.testbeds.virt.settings.kvm import Samecore, best_cores
from iommulab_analysis.store.records import Value


def _number_or_distance(value: object) -> Value:
    if str(value).strip().isdigit():
        return values.whole_number(0, 8191)(value)
    return values.one_of("near", "far")(value)


class Sidecore(Samecore):
    name = "sidecore"
    has_poller = True
    why_not_counted = "a sidecore polls, so its instructions follow the clock and not the work"
    variables = {
        "SIDECORE_CPU": Variable(_number_or_distance),
        "SIDECORE_SLEEP_US": Variable(values.whole_number(0, 1_000_000)),
    }
    defaults = {**Samecore.defaults, "SIDECORE_CPU": "near", "SIDECORE_SLEEP_US": 0}

    def configure(self, config: BootConfig, variables: Variables) -> BootConfig:
        given = {**self.defaults, **variables}
        return replace(
            super().configure(config, variables),
            sidecore_cpu=given["SIDECORE_CPU"],
            sidecore_sleep_us=int(given["SIDECORE_SLEEP_US"]),
        )

    def place(self, config: BootConfig, cpus: Sequence[Cpu], near_nic: Collection[int]) -> Placement:
        if not config.has_poller:
            return super().place(config, cpus, near_nic)
        named = [cpu for cpu in cpus if cpu.number == config.sidecore_cpu]
        cores = without(best_cores(cpus, near_nic), named)
        if len(cores) + len(named) <= config.cores:
            raise too_few(cpus, f"{config.cores} for the guest and 1 for the sidecore")
        guest = cores[: config.cores]
        poller = named or [_choose_poller(config.sidecore_cpu, guest, cores[config.cores :])]
        # On a machine with no core to spare, the host's work is kept off the guest at least.
        return Placement.of(guest, poller, without(cpus, [*guest, *poller]) or poller)


def _choose_poller(asked: Value, guest: Sequence[Cpu], free: Sequence[Cpu]) -> Cpu:
    if isinstance(asked, int):
        raise NotMeasurableError(f"the DUT has no CPU {asked}")
    guest_packages = {cpu.package for cpu in guest}
    for cpu in free:
        distance = "near" if cpu.package in guest_packages else "far"
        if distance == asked:
            return cpu
    if asked == "near":
        raise NotMeasurableError("the guest's CPU package has no core left for the sidecore")
    raise NotMeasurableError("the DUT has no second CPU package for the sidecore")


SETTINGS = (Sidecore(),)
