"""Describes x86-64 and 64-bit Arm: their kernels' images, QEMU's options, and their IOMMUs' traces."""

import gzip
import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar, Protocol

from iommulab.model.kernels import Kernel

EVERY_DOMAIN = b""
_SMMU_EVENT = re.compile(
    rb"smmu_iotlb_lookup_(?P<lookup>hit|miss) .*?asid=(?P<looked_in>\d+)"
    rb"|smmu_iotlb_insert .*?addr=0x(?P<inserted>\w+) .*?level=(?P<level>\d)"
    rb"|smmuv3_translate_success .*?sid=0x(?P<device>\w+) iova=0x(?P<iova>\w+)"
    rb"|smmuv3_cmdq_opcode <--- SMMU_CMD_TLBI_(?P<command>\w+)"
    rb"|smmuv3_(?:s1_)?range_inval .*?asid=(?P<asid>\d+) addr=0x(?P<address>\w+) "
    rb".*?num_pages=0x(?P<pages>\w+) .*?leaf=(?P<leaf>\d)"
    rb"|smmuv3_cmdq_tlbi_nh_asid asid=(?P<flushed>\d+)"
)
_HUGE_SHIFT, _LAST_LEVEL = 21, b"3"
_ARM_MAGIC_AT, _ARM_MAGIC = 0x38, b"ARM\x64"
# An earlier copy of the banner has no build number.
_BANNER = re.compile(rb"Linux version (\S+) \([^\n\0]*?\) (#\d[^\n\0]*)")
_VTD_EVENT = re.compile(
    rb"vtd_iotlb_page_(hit|update) IOTLB page \w+ sid 0x(\w+) iova 0x(\w+) slpte 0x(\w+) domain 0x(\w+)"
    rb"|vtd_inv_desc_iotlb_(?:global|\w+ .*?domain 0x(\w+)(?: addr 0x(\w+) mask 0x(\w+))?)"
    rb"|vtd_inv_desc invalidate desc type iotlb high 0x(\w+)"
)
_HUGE_PAGE = 1 << 7  # in an entry. The trace does not say at which level, so 1 GiB passes for 2 MiB
_ONLY_LEAVES = 1 << 6  # in a descriptor: the hint that no upper level has changed
_X86_MAGIC_AT, _X86_MAGIC = 0x202, b"HdrS"
# The least that DPDK runs on.
_EMULATED_CPU = "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt"


class Listener(Protocol):
    """Receives the events of a trace. Devices and domains are named as the trace names them."""

    def translated(self, device: bytes, domain: bytes, address: int, is_hit: bool, is_huge: bool) -> None: ...

    def commanded(self, domain: bytes) -> None:
        """Notes one invalidation command, whose effect follows."""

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
        """Gives QEMU's options for the board and the processor."""

    @abstractmethod
    def qemu_iommu(self, vendor: str, caching_mode: bool, is_off: bool) -> list[str]:
        """Gives QEMU's options for the IOMMU of a machine whose variant may be `off`."""


class SmmuTrace(TraceFormat):
    """Reads an SMMU's trace, where a lookup names the domain, and the next translation the device."""

    events = (
        *("smmu_iotlb_lookup_*", "smmu_iotlb_insert", "smmuv3_translate_success"),
        *("smmuv3_cmdq_opcode", "smmuv3_*range_inval", "smmuv3_cmdq_tlbi_nh_asid"),
    )

    def __init__(self, listener: Listener) -> None:
        super().__init__(listener)
        self._lookup: re.Match[bytes] | None = None
        self._huge_frames: set[int] = set()
        self._is_new_command = False  # QEMU splits one into ranges of a power of two

    def feed(self, lines: bytes) -> None:
        listener = self._listener
        for event in _SMMU_EVENT.finditer(lines):
            if event["lookup"]:
                self._lookup = event
            elif event["device"] and self._lookup:
                address, is_hit = int(event["iova"], 16), self._lookup["lookup"] == b"hit"
                is_huge = address >> _HUGE_SHIFT in self._huge_frames
                listener.translated(event["device"], self._lookup["looked_in"], address, is_hit, is_huge)
            elif event["inserted"]:
                note = self._huge_frames.discard if event["level"] == _LAST_LEVEL else self._huge_frames.add
                note(int(event["inserted"], 16) >> _HUGE_SHIFT)
            elif event["command"]:
                self._is_new_command = True
                if event["command"].endswith(b"_ALL"):
                    self._flush(EVERY_DOMAIN)
            elif event["asid"]:
                self._invalidate(event)
            elif event["flushed"]:
                self._flush(event["flushed"])

    def _invalidate(self, event: re.Match[bytes]) -> None:
        if self._is_new_command:
            self._listener.commanded(event["asid"])
        self._is_new_command = False
        order = int(event["pages"], 16).bit_length() - 1
        self._listener.invalidated(event["asid"], int(event["address"], 16), order, event["leaf"] == b"1")

    def _flush(self, domain: bytes) -> None:
        self._listener.commanded(domain)
        self._listener.flushed(domain)


class Arm(Architecture):
    name = "aarch64"
    debian_name = "arm64"
    serial_console = "ttyAMA0"
    iommu_vendors = {"/sys/class/iommu/smmu3.*": "arm"}
    why_never_off = "Linux has no parameter that turns an SMMU off; passthrough is the nearest"
    why_no_hypervisor = "iommulab runs KVM and Xen only on x86"
    qemu = "qemu-system-aarch64"
    qemu_package = "qemu-system-arm"
    qemu_board = "virt"
    traces = {"arm": SmmuTrace}

    def identify(self, vmlinuz: Path) -> Kernel:
        content = vmlinuz.read_bytes()
        # Debian ships the image as it is, and Ubuntu and the kernel's own packages compress it.
        image = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
        banner = _BANNER.search(image)
        if not image.startswith(_ARM_MAGIC, _ARM_MAGIC_AT) or not banner:
            raise ValueError("it is no kernel for arm64")
        return Kernel(hashlib.sha256(content).hexdigest()[:16], banner[1].decode(), banner[2].decode())

    def qemu_machine(self, accelerator: str, runs_hypervisor: bool) -> list[str]:
        # A later core would sign its pointers, which is slow to emulate.
        controller, cpu = ("host", "host") if accelerator == "kvm" else ("3", "cortex-a57")
        return ["-machine", f"{self.qemu_board},gic-version={controller}", "-accel", accelerator, "-cpu", cpu]

    def qemu_iommu(self, vendor: str, caching_mode: bool, is_off: bool) -> list[str]:
        return [] if is_off else ["-machine", "iommu=smmuv3"]


class VtdTrace(TraceFormat):
    events = ("vtd_iotlb_page_hit", "vtd_iotlb_page_update", "vtd_inv_desc", "vtd_inv_desc_iotlb_*")

    def __init__(self, listener: Listener) -> None:
        super().__init__(listener)
        self._only_leaves = False  # of the next invalidation

    def feed(self, lines: bytes) -> None:
        listener = self._listener
        for outcome, device, iova, entry, domain, target, address, mask, descriptor in _VTD_EVENT.findall(
            lines
        ):
            if device:
                is_huge = bool(int(entry, 16) & _HUGE_PAGE)
                listener.translated(device, domain, int(iova, 16), outcome == b"hit", is_huge)
            elif descriptor:
                self._only_leaves = bool(int(descriptor, 16) & _ONLY_LEAVES)
            else:
                listener.commanded(target)
                if address:
                    listener.invalidated(target, int(address, 16), int(mask, 16), self._only_leaves)
                else:
                    listener.flushed(target)


class X86(Architecture):
    name = "x86_64"
    debian_name = "amd64"
    serial_console = "ttyS0"
    iommu_vendors = {"/sys/firmware/acpi/tables/DMAR": "intel", "/sys/firmware/acpi/tables/IVRS": "amd"}
    # The others, such as igfx_off, may be what lets a machine boot.
    mode_options = {
        "intel_iommu": frozenset({"on", "off", "strict", "pt", "sp_off"}),
        "amd_iommu": frozenset({"on", "off", "pt", "fullflush", "force_isolation", "nohugepages"}),
    }
    kvm_flags = "vmx|svm"
    qemu = "qemu-system-x86_64"
    qemu_package = "qemu-system-x86"
    qemu_board = "q35"
    # Calibrating that timer spins for a tenth of the guest's second, which takes four real ones.
    counted_parameters = ("noapictimer",)
    traces = {"intel": VtdTrace}

    def identify(self, vmlinuz: Path) -> Kernel:
        content = vmlinuz.read_bytes()
        if not content.startswith(_X86_MAGIC, _X86_MAGIC_AT):
            raise ValueError("it is no kernel for x86")
        # The boot protocol: offset 0x20e points, less 0x200, at "release (builder) #build".
        start = int.from_bytes(content[0x20E:0x210], "little") + 0x200
        banner = content[start : content.index(b"\0", start)].decode()
        release, build = banner.split()[0], banner[banner.index("#") :]
        return Kernel(hashlib.sha256(content).hexdigest()[:16], release, build)

    def qemu_machine(self, accelerator: str, runs_hypervisor: bool) -> list[str]:
        board, cpu = f"{self.qemu_board},sata=off,smbus=off", _EMULATED_CPU
        if accelerator == "kvm":
            # Interrupt remapping under KVM needs the I/O APIC in QEMU.
            board, cpu = f"{board},kernel-irqchip=split", "host"
        elif runs_hypervisor:
            cpu += ",+svm,+npt"
        return ["-machine", board, "-accel", accelerator, "-cpu", cpu]

    def qemu_iommu(self, vendor: str, caching_mode: bool, is_off: bool) -> list[str]:
        if vendor == "amd":
            return ["-device", "amd-iommu,intremap=off"]
        return [
            "-device",
            f"intel-iommu,intremap=on,aw-bits=48,caching-mode={'on' if caching_mode else 'off'}",
        ]


ARCHITECTURES: dict[str, Architecture] = {architecture.name: architecture for architecture in (X86(), Arm())}
DEFAULT_ARCHITECTURE = ARCHITECTURES[X86.name]
