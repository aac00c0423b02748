"""Describes a machine's topology: the core and the package of each CPU."""

from collections.abc import Sequence
from dataclasses import dataclass

LISTING = "lscpu --parse=cpu,core,socket"
# On Arm, /proc/cpuinfo has neither a model's name nor the flag.
MODEL = (
    "sed -n '/^model name/{s/.*: //p;q}' /proc/cpuinfo | grep . || "
    "lscpu | sed -n '/^Model name/{s/.*: *//p;q}'"
)
IS_VIRTUAL = (
    "grep -ow -m1 hypervisor /proc/cpuinfo || grep -aso dummy-virt /proc/device-tree/compatible || "
    "systemd-detect-virt --vm 2>/dev/null | grep -vx none || true"
)


@dataclass(frozen=True)
class Cpu:
    number: int
    core: int  # shared by SMT siblings
    package: int


def parse(listing: str) -> list[Cpu]:
    rows = (line.split(",") for line in listing.splitlines() if line[:1].isdigit())
    return [Cpu(*(int(field or 0) for field in row)) for row in rows]


def plain(count: int, threads_per_core: int = 1, packages: int = 1) -> list[Cpu]:
    """Makes up CPUs, with SMT siblings next to each other."""
    return [Cpu(number, number // threads_per_core, number * packages // count) for number in range(count)]


def physical(cpus: Sequence[Cpu]) -> list[Cpu]:
    """Picks the first thread of each core, in the given order."""
    first: dict[tuple[int, int], Cpu] = {}
    for cpu in cpus:
        first.setdefault((cpu.package, cpu.core), cpu)
    return list(first.values())
