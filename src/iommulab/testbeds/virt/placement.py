"""Which of the machine's CPUs run the guest, the sidecore and everything else."""

from collections.abc import Sequence
from dataclasses import dataclass

from iommulab.model.cpus import Cpu, physical
from iommulab.support.errors import NotMeasurableError


@dataclass(frozen=True)
class Placement:
    guest: list[int]
    poller: list[int]
    others: list[int]

    @classmethod
    def of(cls, guest: Sequence[Cpu], poller: Sequence[Cpu] = (), others: Sequence[Cpu] = ()) -> "Placement":
        return cls(*([cpu.number for cpu in cpus] for cpus in (guest, poller, others)))


def without(cpus: Sequence[Cpu], taken: Sequence[Cpu]) -> list[Cpu]:
    """Those that share no core with a taken one."""
    cores = {(cpu.package, cpu.core) for cpu in taken}
    return [cpu for cpu in cpus if (cpu.package, cpu.core) not in cores]


def too_few(cpus: Sequence[Cpu], needs: str) -> NotMeasurableError:
    return NotMeasurableError(f"the DUT has {len(physical(cpus))} cores, and this needs {needs}")
