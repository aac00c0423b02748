"""The pair of guests as a testbed."""

import logging
import os
import platform
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from iommulab.builds.guest_image import Image
from iommulab.builds.kernel import KernelBuild
from iommulab.inventory.loading import Inventory
from iommulab.model import kernel_identity
from iommulab.model.kernel_identity import Kernel
from iommulab.model.variables import Variables
from iommulab.model.variants import CURRENT, BootConfig
from iommulab.parsers import exposure
from iommulab.remote.ssh import Endpoint
from iommulab.support import cache, text
from iommulab.support.checks import Check
from iommulab.support.errors import InputError, LabError
from iommulab.testbeds.base import IotlbCounts, Testbed
from iommulab.testbeds.qemu import accelerator, link, needs, trace
from iommulab.testbeds.qemu.guest import Guest
from iommulab.virt import limits, placement, xen

_log = logging.getLogger(__name__)

_DUT_NICS = {
    "vmxnet3": "vmxnet3",
    "e1000e": "e1000e",
    # Without these options, virtio bypasses the IOMMU.
    "virtio-net": "virtio-net-pci,disable-legacy=on,iommu_platform=on",
}
_MACS = {"dut": "52:54:00:10:00:01", "generator": "52:54:00:10:00:02"}
# The least that DPDK runs on.
_TCG_CPU = "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt"
_DEFAULT_CPUS = {"dut": 2, "generator": 1}
# An emulated link has no rate of its own. RATE is a share of this one. Under TCG at MTU 1,500, a DUT keeps
# up with about half of it.
_NOMINAL_LINK_BPS = 600_000_000


class QemuTestbed(Testbed):
    emulated = True  # under KVM too: the IOMMU and the NIC are still software
    default_scale = "quick"
    boot_seconds = 10
    run_overhead_seconds = 1.6
    guest_boot_seconds = 20
    guest_run_overhead_seconds = 2
    guest_disk = "/dev/vdb"
    measures_before_building = True

    def __init__(self, inventory: Inventory) -> None:
        super().__init__(inventory)
        self._nic = inventory.get("qemu_nic", "vmxnet3")
        self._vendor = inventory.get("qemu_iommu", "intel")
        self.traces_iotlb = self._vendor == "intel"
        self._caching_mode = inventory.get("qemu_caching_mode", False)
        self._cpus = {host.role: host.get("qemu_cpus", _DEFAULT_CPUS[host.role]) for host in inventory.hosts}
        self._memory_mib = {host.role: host.get("qemu_memory_mib", 1024) for host in inventory.hosts}
        self.guest_memory_mib = inventory.get("guest_memory_mib", 512)
        self._image = Image.of(inventory)
        self.programs = inventory.files("qemu_programs")
        self._link: link.Link | None = None
        self._undo = ExitStack()
        self._kernels: dict[str, tuple[Path, Kernel]] = {}
        self.name = inventory.get("name", f"qemu-{self._nic}{'-amd' if self._vendor == 'amd' else ''}")

    def check_bootable(self, config: BootConfig) -> None:
        if not config.hypervisor:
            config.variant.check_vendor(self._vendor)

    def obstacle(self, variables: Variables) -> str | None:
        if int(variables.get("CORES", 1)) > self._cpus["dut"]:
            return f"the DUT has {self._cpus['dut']} cores"
        if int(variables.get("CORES", 1)) > (real := len(os.sched_getaffinity(0))):
            return f"the DUT's cores are emulated on {real} real ones"
        if variables.get("SETTING", "native") != "native" and self._vendor != "intel":
            return "QEMU's AMD IOMMU cannot serve a hypervisor"
        if reason := limits.obstacle(variables, placement.plain(self._cpus["dut"])):
            return reason
        offloads = [name for name in ("LRO", "TSO") if variables.get(name) == "on"]
        if offloads and self._cable().kind == "socket":
            return (
                f"{offloads[0]} needs TAP, and the guests are linked by a socket ({self._cable().why_no_tap})"
            )
        return None

    def pending_builds(self, kernels: Sequence[str]) -> list[str]:
        image = [] if self._image.folder.exists() else [f"the Debian {self._image.release} guest image"]
        return image + [
            f"the {name} kernel" for name in kernels if not KernelBuild(name, self.inventory).is_built()
        ]

    def build_kernel(self, name: str, scratch: Path, install: bool = False) -> Path:
        if install:
            raise InputError("a QEMU guest needs no installed kernel; leave out --install")
        folder = KernelBuild(name, self.inventory).build(scratch)
        self._kernels[name] = folder, kernel_identity.of_image(folder / "vmlinuz")
        return folder

    def guest_kernel(self, name: str, scratch: Path) -> Path:
        return self.build_kernel(name, scratch)

    def guest_image(self, scratch: Path) -> Path:
        return self._image.folder

    def checks(self, scratch: Path) -> list[Check]:
        return needs.checks(self._image, self.inventory)

    def open(self, scratch: Path) -> None:
        self._qemu_version = accelerator.version()
        if self._cable().kind == "socket":
            _log.info(f"linking the guests by a socket, without offloads: {self._cable().why_no_tap}")
        self._image.build(scratch)
        distro = self._image.folder, kernel_identity.of_image(self._image.folder / "vmlinuz")
        self._kernels |= {"distro": distro, CURRENT: distro}
        asked = self.inventory.get("qemu_accelerator", "auto")
        self._accelerator = accelerator.choose(asked, self._image.folder / "vmlinuz")
        self._trace_fifo = scratch / "trace"
        self._trace = self._undo.enter_context(closing(trace.TraceReader(self._trace_fifo)))
        self._guests = {}
        for host in self.inventory.hosts:
            self._guests[host.role] = Guest(host.role, host.name, scratch / host.role, self._image.folder)
            self._undo.callback(self._guests[host.role].stop)

    def describe(self) -> dict[str, Any]:
        return self.hardware() | ({"pair": self.inventory.label} if self.inventory.label else {})

    def hardware(self) -> dict[str, Any]:
        return {
            "kind": "qemu",
            "qemu": self._qemu_version,
            "accelerator": self._accelerator,
            "host_cpu": _host_cpu(),
            "host_cores": os.cpu_count(),
            "nic": self._nic,
            "link": self._cable().kind,
            "link_bps": self.inventory.get("link_rate", _NOMINAL_LINK_BPS),
            "iommu": self._vendor,
            "caching_mode": self._caching_mode,
            "cpus": self._cpus,
            "memory_mib": self._memory_mib,
            "image": self._image.folder.name,
        } | {f"program {file.name}": cache.sha256(file)[:16] for file in self.programs}

    def kernel(self, config: BootConfig) -> Kernel:
        return self._kernels[config.kernel][1]

    def nic_address(self, role: str) -> str:
        return _MACS[role]

    def boot(self, config: BootConfig) -> dict[str, Endpoint]:
        dut, generator, links = self._guests["dut"], self._guests["generator"], self._cable().descriptors
        under = xen.parameters(config, self.guest_memory_mib) if config.hypervisor == "xen" else ()
        kernel, machine = self._kernels[config.kernel][0], self._machine("dut", bool(config.hypervisor))
        dut.flush_disk()
        dut.start(machine, kernel, config.variant.parameters, links["dut"], under)
        if not generator.is_up():
            generator.start(self._machine("generator"), self._image.folder, (), links["generator"])
            generator.connect()
        dut.connect()
        return {role: guest.endpoint for role, guest in self._guests.items()}

    def is_steady(self) -> bool:
        return all(guest.is_up() for guest in self._guests.values())

    def last_words(self) -> str:
        return "; ".join(filter(None, (guest.last_words() for guest in self._guests.values())))

    def monitor(self, *commands: str) -> str:
        """Run commands in the human monitor of the DUT's QEMU."""
        return self._guests["dut"].monitor(*commands)

    @contextmanager
    def trace_iotlb(self, pci_address: str, replay_entries: int) -> Iterator[IotlbCounts]:
        counts = IotlbCounts("qemu-trace")
        dut = self._guests["dut"]
        self._trace.begin(trace.source_id(pci_address), replay_entries)
        # A QEMU without these events would otherwise seem to translate nothing.
        if refusal := dut.monitor(*(f"trace-event {event} on" for event in trace.EVENTS)).strip():
            raise LabError(f"QEMU cannot trace its IOMMU: {refusal}")
        try:
            yield counts
        finally:
            if dut.is_up():
                dut.monitor(*(f"trace-event {event} off" for event in trace.EVENTS))
            self._trace.end(counts)

    def close(self) -> None:
        self._undo.close()
        self._link = None

    def _cable(self) -> link.Link:
        if self._link is None:
            self._link = self._undo.enter_context(
                closing(link.create(self.inventory.get("qemu_link", "auto")))
            )
        return self._link

    def _machine(self, role: str, is_host: bool = False) -> list[str]:
        kvm = self._accelerator == "kvm"
        cpu = "host" if kvm else _TCG_CPU + ",+svm,+npt" * is_host
        memory_mib = self._memory_mib[role] + 3 * self.guest_memory_mib * is_host
        # fmt: off
        options = [
            # Interrupt remapping under KVM needs the I/O APIC in QEMU.
            "-machine", "q35,sata=off,smbus=off" + (",kernel-irqchip=split" if kvm else ""),
            "-accel", self._accelerator, "-cpu", cpu,
            "-smp", str(self._cpus[role]), "-m", str(memory_mib),
            "-netdev", f"{self._cable().kind},id=test,fd={self._cable().descriptors[role]}",
        ]
        # fmt: on
        nic = "virtio-net-pci"
        if role == "dut":
            nic = _DUT_NICS[self._nic]
            iommu = f"intel-iommu,intremap=on,aw-bits=48,caching-mode={'on' if self._caching_mode else 'off'}"
            options += [
                "-device",
                iommu if self._vendor == "intel" else "amd-iommu,intremap=off",
                "-D",
                str(self._trace_fifo),
            ]
        if role == "dut" and not is_host:
            options += ["-device", f"edu,addr={exposure.PCI_SLOT},dma_mask={2**64 - 1}"]  # for the self-test
        if is_host:
            options += ["-drive", "file=image/root.img,format=raw,if=virtio,readonly=on"]
        return [*options, "-device", f"{nic},netdev=test,mac={_MACS[role]},romfile="]


def _host_cpu() -> str:
    for line in text.read(Path("/proc/cpuinfo")).splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()
