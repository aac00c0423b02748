"""Describes x86-64 and 64-bit Arm: their kernels' images, and QEMU's options."""

import gzip
import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path

from iommulab.model.kernels import Kernel

_ARM_MAGIC_AT, _ARM_MAGIC = 0x38, b"ARM\x64"
# An earlier copy of the banner has no build number.
_BANNER = re.compile(rb"Linux version (\S+) \([^\n\0]*?\) (#\d[^\n\0]*)")
_X86_MAGIC_AT, _X86_MAGIC = 0x202, b"HdrS"
# The least that DPDK runs on. The last two spare Linux a second of spinning for entropy, and a calibration on
# each further core.
_EMULATED_CPU = "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+rdrand,+invtsc"


class Architecture(ABC):
    name: str  # as `uname -m` prints it
    debian_name: str
    serial_console: str
    iommu_vendors: Mapping[str, str]  # by a pattern of files that are there whatever the mode
    # The options of each boot parameter that choose a mode or page sizes, and so conflict with a variant's.
    mode_options: Mapping[str, frozenset[str]] = {}
    why_never_off = ""  # if a server cannot boot without its IOMMU
    why_no_hypervisor = ""
    timed_iommus: Mapping[str, str]  # QEMU's names of those that take time there, by vendor

    @abstractmethod
    def identify(self, vmlinuz: Path) -> Kernel:
        """Reads a kernel's release and build from its image. Raises ValueError for any other file."""

    @abstractmethod
    def qemu_machine(self, runs_hypervisor: bool) -> list[str]:
        """Gives QEMU's options for the board and the processor."""

    @abstractmethod
    def qemu_iommu(self, vendor: str, caching_mode: bool, is_off: bool) -> list[str]:
        """Gives QEMU's options for the IOMMU of a machine whose variant may be `off`."""

    def clock_parameters(self, mhz: int) -> list[str]:
        """Tells Linux the rate of a simulated clock, where it would spin to find it."""
        return []


class Arm(Architecture):
    name = "aarch64"
    debian_name = "arm64"
    serial_console = "ttyAMA0"
    iommu_vendors = {"/sys/class/iommu/smmu3.*": "arm"}
    why_never_off = "Linux has no parameter that turns an SMMU off; passthrough is the nearest"
    why_no_hypervisor = "iommulab runs KVM and Xen only on x86"
    timed_iommus = {"arm": "arm-smmuv3"}

    def identify(self, vmlinuz: Path) -> Kernel:
        content = vmlinuz.read_bytes()
        # Debian ships the image as it is, and Ubuntu and the kernel's own packages compress it.
        image = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
        banner = _BANNER.search(image)
        if not image.startswith(_ARM_MAGIC, _ARM_MAGIC_AT) or not banner:
            raise ValueError("it is no kernel for arm64")
        return Kernel(hashlib.sha256(content).hexdigest()[:16], banner[1].decode(), banner[2].decode())

    def qemu_machine(self, runs_hypervisor: bool) -> list[str]:
        # A later core would sign its pointers, which is slow to emulate.
        return ["-machine", "virt,gic-version=3", "-cpu", "cortex-a57"]

    def qemu_iommu(self, vendor: str, caching_mode: bool, is_off: bool) -> list[str]:
        return [] if is_off else ["-machine", "iommu=smmuv3"]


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
    timed_iommus = {"intel": "intel-iommu"}

    def identify(self, vmlinuz: Path) -> Kernel:
        content = vmlinuz.read_bytes()
        if not content.startswith(_X86_MAGIC, _X86_MAGIC_AT):
            raise ValueError("it is no kernel for x86")
        # The boot protocol: offset 0x20e points, less 0x200, at "release (builder) #build".
        start = int.from_bytes(content[0x20E:0x210], "little") + 0x200
        banner = content[start : content.index(b"\0", start)].decode()
        release, build = banner.split()[0], banner[banner.index("#") :]
        return Kernel(hashlib.sha256(content).hexdigest()[:16], release, build)

    def qemu_machine(self, runs_hypervisor: bool) -> list[str]:
        cpu = f"{_EMULATED_CPU},+svm,+npt" if runs_hypervisor else _EMULATED_CPU
        return ["-machine", "q35,sata=off,smbus=off", "-cpu", cpu]

    def clock_parameters(self, mhz: int) -> list[str]:
        return [f"tsc_early_khz={1000 * mhz}", "tsc=reliable"]

    def qemu_iommu(self, vendor: str, caching_mode: bool, is_off: bool) -> list[str]:
        if vendor == "amd":
            return ["-device", "amd-iommu,intremap=off"]
        return [
            "-device",
            f"intel-iommu,intremap=on,aw-bits=48,caching-mode={'on' if caching_mode else 'off'}",
        ]


ARCHITECTURES: dict[str, Architecture] = {architecture.name: architecture for architecture in (X86(), Arm())}
DEFAULT_ARCHITECTURE = ARCHITECTURES[X86.name]
