"""Chooses the CPUs that a point's scripts run on, by CORES and PACKAGES."""

from collections.abc import Collection, Sequence
from typing import Any

from iommulab.hosts.facts import cpu_list, cpu_listing
from iommulab.instruments.controls.base import Answers, Comparisons, Control, Host
from iommulab.model.cpus import Cpu, physical
from iommulab.model.devices import Device
from iommulab.model.point import Variable, Variables
from iommulab.support import values
from iommulab.support.errors import NotMeasurableError


class Cores(Control[list[int], list[int]]):
    name = "cpus"
    variables = {
        "CORES": Variable(values.whole_number(1, 8192), also_for=("dut",)),
        "PACKAGES": Variable(values.whole_number(1, 64)),
    }
    device_kind = Device

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.wanted = host.facts.online_cpus  # for the first read-back

    def want(self, variables: Variables) -> list[int]:
        facts = self.host.facts
        if "CORES" in variables or "PACKAGES" in variables:
            return choose(variables, facts.cpus, facts.near_cpus, self.host.shell.name)
        near = [cpu for cpu in facts.online_cpus if cpu in facts.near_cpus]
        return near if near and self.host.stays_near else facts.online_cpus

    def questions(self) -> dict[str, str]:
        return {"cpus": f"taskset -c {cpu_listing(self.wanted)} grep Cpus_allowed_list /proc/self/status"}

    def parse(self, answers: Answers) -> list[int]:
        return cpu_list(answers["cpus"].split()[-1])

    def comparisons(self) -> Comparisons:
        yield "cores", self.wanted, self.found

    def proof(self) -> dict[str, Any]:
        topology = [cpu for cpu in self.host.facts.cpus if cpu.number in self.found]
        return {
            "cpus": self.found,
            "physical_cores": len(physical(topology)),
            "packages": sorted({cpu.package for cpu in topology}),
        }

    def settle(self) -> list[str]:
        # Each script confines itself, so there is nothing to change but the read-back.
        return [] if self.found == self.wanted else ["true"]


def choose(variables: Variables, cpus: Sequence[Cpu], near_nic: Collection[int], host: str) -> list[int]:
    """Picks the CPUs: those near the NIC first, but no SMT sibling while any physical core is free."""
    ranked = sorted(cpus, key=lambda cpu: cpu.number not in near_nic)
    cores = physical(ranked)
    if "PACKAGES" in variables:
        chosen = _over_packages(variables, cores, host)
    else:
        count, firsts = int(variables["CORES"]), set(cores)
        if count > len(cpus):
            raise NotMeasurableError(f"{host} has {len(cpus)} cores")
        chosen = [*cores, *(cpu for cpu in ranked if cpu not in firsts)][:count]
    return sorted(cpu.number for cpu in chosen)


def _over_packages(variables: Variables, cores: Sequence[Cpu], host: str) -> list[Cpu]:
    """Takes one core from each package in turn, so that their shares differ by one at most."""
    packages: dict[int, list[Cpu]] = {}
    for core in cores:
        packages.setdefault(core.package, []).append(core)
    # Also for a single core, or a sweep would leave one point and no curve.
    asked = int(variables["PACKAGES"])
    if asked > len(packages):
        raise NotMeasurableError(
            f"{host} has {len(packages)} of the {asked} CPU packages that this needs; "
            f"--set PACKAGES={len(packages)} measures without them"
        )
    used = list(packages.values())[:asked]
    dealt = [core for turn in zip(*used, strict=False) for core in turn]
    count = int(variables.get("CORES", len(dealt)))
    if count > len(dealt):
        raise NotMeasurableError(f"{host} has {len(dealt)} physical cores for PACKAGES={asked}")
    return dealt[:count]
