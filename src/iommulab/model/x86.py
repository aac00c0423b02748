"""x86-64, with Intel's IOMMU or AMD's."""

import hashlib
import re
from pathlib import Path

from iommulab.model.architecture import Architecture, Listener, TraceFormat
from iommulab.model.kernels import Kernel

_EVENT = re.compile(
    rb"vtd_iotlb_page_(hit|update) IOTLB page \w+ sid 0x(\w+) iova 0x(\w+) slpte 0x(\w+) domain 0x(\w+)"
    rb"|vtd_inv_desc_iotlb_(?:global|\w+ .*?domain 0x(\w+)(?: addr 0x(\w+) mask 0x(\w+))?)"
    rb"|vtd_inv_desc invalidate desc type iotlb high 0x(\w+)"
)
_HUGE_PAGE = 1 << 7  # in an entry. The trace does not say at which level, so 1 GiB passes for 2 MiB
_ONLY_LEAVES = 1 << 6  # in a descriptor: the hint that no upper level has changed
_MAGIC_AT, _MAGIC = 0x202, b"HdrS"
# The least that DPDK runs on.
_EMULATED_CPU = "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt"


class VtdTrace(TraceFormat):
    events = ("vtd_iotlb_page_hit", "vtd_iotlb_page_update", "vtd_inv_desc", "vtd_inv_desc_iotlb_*")

    def __init__(self, listener: Listener) -> None:
        super().__init__(listener)
        self._only_leaves = False  # of the next invalidation

    def feed(self, lines: bytes) -> None:
        listener = self._listener
        for outcome, device, iova, entry, domain, target, address, mask, descriptor in _EVENT.findall(lines):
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
        if not content.startswith(_MAGIC, _MAGIC_AT):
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
