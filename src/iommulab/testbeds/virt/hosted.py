"""A setting in which a hypervisor runs beneath the DUT."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from iommulab.hosts.ssh import Endpoint
from iommulab.model.cpus import Cpu
from iommulab.model.point import Variables
from iommulab.testbeds.config import BootConfig, Setting
from iommulab.testbeds.virt.placement import Placement


@dataclass(frozen=True)
class Offer:
    """What the machine can give a guest."""

    cpus: list[Cpu]
    address_bits: int = 48  # the most that an emulated IOMMU may have


class Hosted(Setting, ABC):
    """The `guest_start` role starts what these methods describe, and the host's word is held against them."""

    hypervisor: str
    has_guest = True

    def configure(self, config: BootConfig, variables: Variables) -> BootConfig:
        return replace(config, cores=int(variables.get("CORES", 1)))

    @abstractmethod
    def identity(self) -> list[object]:
        """What runs beneath the DUT. When this changes, every point is new."""

    @abstractmethod
    def offer(self, host: Endpoint, pci: str) -> Offer:
        """Asks a machine that has booted as a host."""

    @abstractmethod
    def place(self, config: BootConfig, cpus: Sequence[Cpu], near_nic: Collection[int]) -> Placement:
        """Shares out the machine's CPUs. Raises NotMeasurableError if they are too few."""

    @abstractmethod
    def guest_nic(self, machine_mac: str) -> str:
        """The PCI or MAC address by which the guest finds its test NIC."""

    def emulated_iommu(self, config: BootConfig, address_bits: int) -> dict[str, Any] | None:
        """The properties of the guest's IOMMU, if it has one."""
        return None

    @abstractmethod
    def expected_of_host(self, config: BootConfig, placed: Placement, address_bits: int) -> dict[str, Any]:
        """What the host must report, beside its boot, its hypervisor and the guest's CPUs."""

    @abstractmethod
    def expected_of_dut(self, config: BootConfig) -> dict[str, Any]:
        """What the DUT must find of `has_paravirtual_nic` and `caching_mode`."""

    def variant_found(self, host_state: Mapping[str, Any]) -> str | None:
        """The variant in force, where only the host can tell."""
        return None


def rules_of(config: BootConfig) -> Hosted:
    assert isinstance(config.rules, Hosted), f"{config.setting} has no hypervisor"
    return config.rules


def place(config: BootConfig, cpus: Sequence[Cpu], near_nic: Collection[int] = ()) -> Placement:
    return rules_of(config).place(config, cpus, near_nic)
