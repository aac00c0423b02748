"""What iommulab must know of a processor architecture, and of its emulated IOMMU's trace."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar, Protocol

from iommulab.model.kernels import Kernel

EVERY_DOMAIN = b""


class Listener(Protocol):
    """Devices and domains are named as the trace names them."""

    def translated(self, device: bytes, domain: bytes, address: int, is_hit: bool, is_huge: bool) -> None: ...

    def commanded(self, domain: bytes) -> None:
        """One invalidation, whose effect follows."""

    def invalidated(self, domain: bytes, address: int, pages_order: int, only_leaves: bool) -> None: ...

    def flushed(self, domain: bytes) -> None: ...


class TraceFormat(ABC):
    """Reads one trace. What an event means can depend on the lines before it."""

    events: ClassVar[tuple[str, ...]]

    def __init__(self, listener: Listener) -> None:
        self._listener = listener

    @abstractmethod
    def feed(self, lines: bytes) -> None:
        """Takes whole lines."""


class Architecture(ABC):
    name: str  # as `uname -m` prints it
    debian_name: str
    serial_console: str
    iommu_vendors: Mapping[str, str]  # by a pattern of files that are there whatever the mode
    # The options of each boot parameter that choose a mode or page sizes, and so conflict with a variant's.
    mode_options: Mapping[str, frozenset[str]] = {}
    why_never_off = ""  # if a server cannot boot without its IOMMU
    why_no_hypervisor = ""
    kvm_flags = ""  # a pattern of the processor's flags, one of which KVM needs
    qemu: str  # the program
    qemu_package: str
    qemu_board: str
    counted_parameters: tuple[str, ...] = ()  # for the kernel of a guest whose instructions are counted
    traces: Mapping[str, type[TraceFormat]]  # by the IOMMU's vendor

    @abstractmethod
    def identify(self, vmlinuz: Path) -> Kernel:
        """Reads a kernel's release and build from its image. Raises ValueError for any other file."""

    @abstractmethod
    def qemu_machine(self, accelerator: str, runs_hypervisor: bool) -> list[str]:
        """QEMU's options for the board and the processor."""

    @abstractmethod
    def qemu_iommu(self, vendor: str, caching_mode: bool, is_off: bool) -> list[str]:
        """QEMU's options for the IOMMU of a machine whose variant may be `off`."""
