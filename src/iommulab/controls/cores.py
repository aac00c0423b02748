"""CORES and PACKAGES: which of a host's CPUs a point gets."""

from collections.abc import Collection, Sequence

from iommulab.model.variables import Variables
from iommulab.support.errors import NotMeasurableError
from iommulab.virt.placement import Cpu


def physical(cpus: Sequence[Cpu]) -> list[Cpu]:
    """The first thread of each core, in the given order."""
    first: dict[tuple[int, int], Cpu] = {}
    for cpu in cpus:
        first.setdefault((cpu.package, cpu.core), cpu)
    return list(first.values())


def choose(variables: Variables, cpus: Sequence[Cpu], near_nic: Collection[int], host: str) -> list[int]:
    """Those near the NIC first, but no SMT sibling while any physical core is free."""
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
    """One core from each package in turn, so that their shares differ by one at most."""
    packages: dict[int, list[Cpu]] = {}
    for core in cores:
        packages.setdefault(core.package, []).append(core)
    # Also for a single core, or a sweep would leave one point and no curve.
    if (asked := int(variables["PACKAGES"])) > len(packages):
        raise NotMeasurableError(
            f"{host} has {len(packages)} of the {asked} CPU packages that this needs; "
            f"--set PACKAGES={len(packages)} measures without them"
        )
    used = list(packages.values())[:asked]
    dealt = [core for turn in zip(*used, strict=False) for core in turn]
    if (count := int(variables.get("CORES", len(dealt)))) > len(dealt):
        raise NotMeasurableError(f"{host} has {len(dealt)} physical cores for PACKAGES={asked}")
    return dealt[:count]
