"""Which of the machine's CPUs run the guest, the sidecore and everything else."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from iommulab.model.variants import BootConfig
from iommulab.support.errors import NotMeasurableError

LISTING = "lscpu --parse=cpu,core,socket"


@dataclass(frozen=True)
class Cpu:
    number: int
    core: int  # shared by SMT siblings
    package: int


@dataclass(frozen=True)
class Placement:
    guest: list[int]
    poller: list[int]
    others: list[int]


def parse(listing: str) -> list[Cpu]:
    rows = (line.split(",") for line in listing.splitlines() if line[:1].isdigit())
    return [Cpu(*(int(field or 0) for field in row)) for row in rows]


def plain(count: int, threads_per_core: int = 1) -> list[Cpu]:
    """One package, with siblings next to each other."""
    return [Cpu(number, number // threads_per_core, 0) for number in range(count)]


def place(config: BootConfig, cpus: Sequence[Cpu], near_nic: Collection[int] = ()) -> Placement:
    """Each gets a core of its own, with no sibling beside it. CPU 0 has chores, so it is taken last."""
    if config.hypervisor == "xen":
        return _beside_dom0(config, cpus)
    ranked = sorted(cpus, key=lambda cpu: (cpu.number not in near_nic, cpu.core == cpus[0].core))
    named = [cpu for cpu in cpus if config.has_poller and cpu.number == config.sidecore_cpu]
    cores = _cores(_without(ranked, named))
    guest, poller = cores[: config.cores], []
    if len(cores) + len(named) < config.cores + config.has_poller:
        needs = f"{config.cores} for the guest" + " and 1 for the sidecore" * config.has_poller
        raise NotMeasurableError(f"the DUT has {len(_cores(cpus))} cores, and this needs {needs}")
    if config.has_poller:
        poller = named or [_poller(config, guest, _without(cores, guest))]
    # On a machine with no core to spare, the host's work is kept off the guest at least.
    others = _without(cpus, [*guest, *poller]) or poller or guest
    return Placement(*([cpu.number for cpu in own] for own in (guest, poller, others)))


def _poller(config: BootConfig, guest: Sequence[Cpu], free: Sequence[Cpu]) -> Cpu:
    if isinstance(config.sidecore_cpu, int):
        raise NotMeasurableError(f"the DUT has no CPU {config.sidecore_cpu}")
    is_near, packages = config.sidecore_cpu == "near", {cpu.package for cpu in guest}
    for cpu in free:
        if (cpu.package in packages) == is_near:
            return cpu
    raise NotMeasurableError(
        "the guest's CPU package has no core left for the sidecore"
        if is_near
        else "the DUT has no second CPU package for the sidecore"
    )


def _beside_dom0(config: BootConfig, cpus: Sequence[Cpu]) -> Placement:
    """Xen pins dom0 to the first CPUs. Nothing else is pinned within dom0."""
    guest = _cores(_without(cpus, cpus[: config.cores]))[: config.cores] if config.has_guest else []
    if len(cpus) < config.cores or len(guest) < config.cores * config.has_guest:
        needs = f"{config.cores} for dom0" + f" and {config.cores} for the guest" * config.has_guest
        raise NotMeasurableError(f"the DUT has {len(_cores(cpus))} cores, and this needs {needs}")
    return Placement([cpu.number for cpu in guest], [], [])


def _cores(cpus: Sequence[Cpu]) -> list[Cpu]:
    first: dict[tuple[int, int], Cpu] = {}
    for cpu in cpus:
        first.setdefault((cpu.package, cpu.core), cpu)
    return list(first.values())


def _without(cpus: Sequence[Cpu], taken: Sequence[Cpu]) -> list[Cpu]:
    cores = {(cpu.package, cpu.core) for cpu in taken}
    return [cpu for cpu in cpus if (cpu.package, cpu.core) not in cores]
