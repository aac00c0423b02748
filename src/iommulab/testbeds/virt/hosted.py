"""Defines a setting that has a hypervisor beneath the DUT: how it shares the CPUs, and how it is proved."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from iommulab.hosts.ssh import Endpoint
from iommulab.model.cpus import Cpu, physical
from iommulab.model.point import Variables
from iommulab.support.errors import MismatchError, NotMeasurableError
from iommulab.testbeds.config import BootConfig, Setting

_CACHING_MODE_BIT = 1 << 7


@dataclass(frozen=True)
class Placement:
    guest: list[int]
    poller: list[int]
    others: list[int]

    @classmethod
    def of(cls, guest: Sequence[Cpu], poller: Sequence[Cpu] = (), others: Sequence[Cpu] = ()) -> "Placement":
        return cls(*([cpu.number for cpu in cpus] for cpus in (guest, poller, others)))


def without(cpus: Sequence[Cpu], taken: Sequence[Cpu]) -> list[Cpu]:
    """Keeps the CPUs that share no core with a taken one."""
    cores = {(cpu.package, cpu.core) for cpu in taken}
    return [cpu for cpu in cpus if (cpu.package, cpu.core) not in cores]


def too_few(cpus: Sequence[Cpu], needs: str) -> NotMeasurableError:
    return NotMeasurableError(f"the DUT has {len(physical(cpus))} cores, and this needs {needs}")


@dataclass(frozen=True)
class Offer:
    """Says what the machine can give a guest."""

    cpus: list[Cpu]
    address_bits: int = 48  # the most that an emulated IOMMU may have


class Hosted(Setting, ABC):
    """Describes what the `guest_start` role starts, and what the host must then report."""

    hypervisor: str
    has_guest = True

    def configure(self, config: BootConfig, variables: Variables) -> BootConfig:
        return replace(config, cores=int(variables.get("CORES", 1)))

    @abstractmethod
    def identity(self) -> list[object]:
        """Identifies what runs beneath the DUT. When this changes, every point is new."""

    @abstractmethod
    def offer(self, host: Endpoint, pci: str) -> Offer:
        """Asks a machine that has booted as a host."""

    @abstractmethod
    def place(self, config: BootConfig, cpus: Sequence[Cpu], near_nic: Collection[int]) -> Placement:
        """Shares out the machine's CPUs. Raises NotMeasurableError if they are too few."""

    @abstractmethod
    def guest_nic(self, machine_mac: str) -> str:
        """Gives the PCI or MAC address by which the guest finds its test NIC."""

    def emulated_iommu(self, config: BootConfig, address_bits: int) -> dict[str, Any] | None:
        """Gives the properties of the guest's IOMMU, if it has one."""
        return None

    @abstractmethod
    def expected_of_host(self, config: BootConfig, placed: Placement, address_bits: int) -> dict[str, Any]:
        """Gives what the host must report, beside its boot, its hypervisor and the guest's CPUs."""

    @abstractmethod
    def expected_of_dut(self, config: BootConfig) -> dict[str, Any]:
        """Gives what the DUT must find of `has_paravirtual_nic` and `caching_mode`."""

    def variant_found(self, host_state: Mapping[str, Any]) -> str | None:
        """Names the variant in force, where only the host can tell."""
        return None


def rules_of(config: BootConfig) -> Hosted:
    assert isinstance(config.rules, Hosted), f"{config.setting} has no hypervisor"
    return config.rules


def place(config: BootConfig, cpus: Sequence[Cpu], near_nic: Collection[int] = ()) -> Placement:
    return rules_of(config).place(config, cpus, near_nic)


def expected_host_state(
    config: BootConfig, placed: Placement, boot_id: str, address_bits: int
) -> dict[str, Any]:
    """Gives all that the machine must report."""
    guest_cpus = [[cpu] for cpu in placed.guest]
    common = {"boot_id": boot_id, "hypervisor": config.hypervisor, "guest_cpus": guest_cpus}
    return common | rules_of(config).expected_of_host(config, placed, address_bits)


def prove_dut(dut: Endpoint, config: BootConfig) -> dict[str, Any]:
    """Raises MismatchError unless the system that NPF reaches is the setting's."""
    answers = dut.query(
        {
            "xen": "cat /sys/hypervisor/type 2>/dev/null || true",
            "clocks": "cat /sys/devices/system/clocksource/clocksource0/available_clocksource",
            "vif": "[ ! -e /sys/bus/xen/devices/vif-0 ] || echo guest",
            "capabilities": "cat /sys/class/iommu/*/intel-iommu/cap 2>/dev/null || true",
        }
    )
    found = {
        "hypervisor": answers["xen"] or ("kvm" if "kvm-clock" in answers["clocks"] else "none"),
        "has_paravirtual_nic": bool(answers["vif"]),
        "caching_mode": [bool(int(word, 16) & _CACHING_MODE_BIT) for word in answers["capabilities"].split()],
    }
    expected = {"hypervisor": config.hypervisor} | rules_of(config).expected_of_dut(config)
    for key, asked in expected.items():
        if found[key] != asked:
            raise MismatchError(f"{key.replace('_', ' ')} as {dut.name} sees it", asked, found[key])
    return found
