"""What iommulab must know of a processor architecture."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from iommulab.model.kernel_identity import Kernel


@dataclass(frozen=True)
class TraceFormat:
    """How QEMU reports what an emulated IOMMU does."""

    events: tuple[str, ...]
    # A translation fills its first five groups: hit or update, device, address, page table entry and domain.
    # An invalidation fills the next three, as far as it has them: domain, address and order of pages.
    # The last group is the descriptor of the invalidation that follows.
    pattern: re.Pattern[bytes]
    huge_page_bit: int  # in a page table's entry
    leaves_only_bit: int  # in that descriptor: the hint that no upper level has changed


class Architecture(ABC):
    name: str  # as `uname -m` prints it
    serial_console: str
    iommu_vendors: Mapping[str, str]  # by the ACPI table that describes the IOMMU
    # The options of each boot parameter that choose a mode or page sizes, and so conflict with a variant's.
    mode_options: Mapping[str, frozenset[str]]
    qemu: str  # the program
    qemu_board: str
    counted_parameters: tuple[str, ...] = ()  # for the kernel of a guest whose instructions are counted
    traces: Mapping[str, TraceFormat]  # by the IOMMU's vendor

    @abstractmethod
    def identify(self, vmlinuz: Path) -> Kernel:
        """Reads a kernel's release and build from its image."""

    @abstractmethod
    def qemu_machine(self, accelerator: str, runs_hypervisor: bool) -> list[str]:
        """QEMU's options for the board and the processor."""

    @abstractmethod
    def qemu_iommu(self, vendor: str, caching_mode: bool) -> str:
        """QEMU's device for an IOMMU, with its properties."""
