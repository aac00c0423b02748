"""64-bit Arm, with SMMUv3."""

import gzip
import hashlib
import re
from pathlib import Path

from iommulab.model.architecture import EVERY_DOMAIN, Architecture, Listener, TraceFormat
from iommulab.model.kernels import Kernel

_EVENT = re.compile(
    rb"smmu_iotlb_lookup_(?P<lookup>hit|miss) .*?asid=(?P<looked_in>\d+)"
    rb"|smmu_iotlb_insert .*?addr=0x(?P<inserted>\w+) .*?level=(?P<level>\d)"
    rb"|smmuv3_translate_success .*?sid=0x(?P<device>\w+) iova=0x(?P<iova>\w+)"
    rb"|smmuv3_cmdq_opcode <--- SMMU_CMD_TLBI_(?P<command>\w+)"
    rb"|smmuv3_(?:s1_)?range_inval .*?asid=(?P<asid>\d+) addr=0x(?P<address>\w+) "
    rb".*?num_pages=0x(?P<pages>\w+) .*?leaf=(?P<leaf>\d)"
    rb"|smmuv3_cmdq_tlbi_nh_asid asid=(?P<flushed>\d+)"
)
_HUGE_SHIFT, _LAST_LEVEL = 21, b"3"
_MAGIC_AT, _MAGIC = 0x38, b"ARM\x64"
# An earlier copy of the banner has no build number.
_BANNER = re.compile(rb"Linux version (\S+) \([^\n\0]*?\) (#\d[^\n\0]*)")


class SmmuTrace(TraceFormat):
    """A lookup names only the domain, and the translation that follows it only the device."""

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
        for event in _EVENT.finditer(lines):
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
        if not image.startswith(_MAGIC, _MAGIC_AT) or not banner:
            raise ValueError("it is no kernel for arm64")
        return Kernel(hashlib.sha256(content).hexdigest()[:16], banner[1].decode(), banner[2].decode())

    def qemu_machine(self, accelerator: str, runs_hypervisor: bool) -> list[str]:
        # A later core would sign its pointers, which is slow to emulate.
        controller, cpu = ("host", "host") if accelerator == "kvm" else ("3", "cortex-a57")
        return ["-machine", f"{self.qemu_board},gic-version={controller}", "-accel", accelerator, "-cpu", cpu]

    def qemu_iommu(self, vendor: str, caching_mode: bool, is_off: bool) -> list[str]:
        return [] if is_off else ["-machine", "iommu=smmuv3"]
