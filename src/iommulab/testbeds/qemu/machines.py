"""Turns the emulated machines that an inventory asks for into QEMU's options."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path

from iommulab.model import devices
from iommulab.model.architectures import Architecture
from iommulab.model.point import Variables
from iommulab.parsers import exposure
from iommulab.support.errors import InputError
from iommulab.testbeds.config import Shape, setting_of
from iommulab.testbeds.inventory.loading import Inventory
from iommulab.testbeds.qemu.simulation import VARIABLES, Simulation

MACS = {"dut": "52:54:00:10:00:01", "generator": "52:54:00:10:00:02"}
# With any other options, QEMU's main thread would send the frames, by the wall clock.
_VIRTIO_NET = "virtio-net-pci,ioeventfd=off,tx=timer,x-txtimer=0"
_DUT_NICS = {
    "vmxnet3": "vmxnet3,x-queues={queues}",
    "e1000e": "e1000e",
    "igb": "igb",
    # Without these options, virtio bypasses the IOMMU.
    "virtio-net": f"{_VIRTIO_NET},disable-legacy=on,iommu_platform=on",
}
DISK_SERIAL, _DISK_SLOT = "iommulab", "11"
_DEFAULT_CPUS = {"dut": 2, "generator": 1}
_USUAL_LINK_BPS = 25_000_000_000
MOST_CORES = 16  # that a point can ask for, and vmxnet3's queues
_MIB_PER_CORE = 128  # at least, for its rings and sockets


@dataclass(frozen=True)
class Machines:
    architecture: Architecture
    nic: str
    iommu_vendor: str
    caching_mode: bool
    cpus: dict[str, int]  # by role
    memory_mib: dict[str, int]
    disk_mib: int
    packages: int = 1  # of the DUT
    queues: int = 1
    link_bps: int = _USUAL_LINK_BPS
    simulation: Simulation = field(default_factory=Simulation)

    @classmethod
    def of(cls, inventory: Inventory, architecture: Architecture) -> "Machines":
        cpus = {host.role: host.get("qemu_cpus", _DEFAULT_CPUS[host.role]) for host in inventory.hosts}
        return cls(
            architecture=architecture,
            nic=inventory.get("qemu_nic", "vmxnet3"),
            iommu_vendor=_iommu_vendor(inventory, architecture),
            disk_mib=inventory.get("qemu_disk_mib", 64),
            caching_mode=inventory.get("qemu_caching_mode", False),
            cpus=cpus,
            queues=min(cpus["dut"], MOST_CORES),
            memory_mib={host.role: host.get("qemu_memory_mib", 1024) for host in inventory.hosts},
            link_bps=inventory.get("link_rate", _USUAL_LINK_BPS),
            simulation=Simulation.of(inventory),
        )

    def shape_of(self, variables: Variables) -> Shape:
        """Gives what a point needs beyond these machines."""
        packages = int(variables.get("PACKAGES", 1))
        cpus = max(_cpus_needed(variables), self.cpus["dut"])
        asked = {"cpus": packages * math.ceil(cpus / packages), "packages": packages}
        if devices.of(variables) == devices.NIC:
            asked |= self._shape_of_nic(variables)
        asked |= {name.lower(): int(variables[name]) for name in VARIABLES if name in variables}
        usual = vars(self) | vars(self.simulation) | {"cpus": self.cpus["dut"]}
        return tuple((name, value) for name, value in asked.items() if value != usual[name])

    def _shape_of_nic(self, variables: Variables) -> dict[str, int]:
        asked = {}
        if self.nic == "vmxnet3":  # its driver cannot change the number of queues
            queues = variables.get("QUEUES", "cores")
            if queues == "cores":
                queues = variables.get("CORES", self.cpus["dut"])
            asked["queues"] = min(int(queues), MOST_CORES)
        if "PACE_GBPS" in variables:
            asked["link_bps"] = math.ceil(float(variables["PACE_GBPS"]) * 1e9)
        return asked

    def shaped(self, shape: Shape) -> "Machines":
        asked = dict(shape)
        cpus = asked.get("cpus", self.cpus["dut"])
        constants = {name: value for name, value in shape if name.upper() in VARIABLES}
        grown_mib = _MIB_PER_CORE * min(cpus, MOST_CORES) if "cpus" in asked else 0
        return replace(
            self,
            cpus=self.cpus | {"dut": cpus},
            memory_mib=self.memory_mib | {"dut": max(self.memory_mib["dut"], grown_mib)},
            packages=asked.get("packages", self.packages),
            queues=asked.get("queues", self.queues),
            link_bps=asked.get("link_bps", self.link_bps),
            simulation=replace(self.simulation, **constants),
        )

    @property
    def dut_nic_pci(self) -> str:
        return f"0000:00:{self._dut_nic_slot}.0"

    def pci_of(self, device: str) -> str:
        return self.dut_nic_pci if device == devices.NIC else f"0000:00:{_DISK_SLOT}.0"

    @property
    def _dut_nic_slot(self) -> str:
        # igb's virtual functions lie 16 slots further on, and QEMU wants them on the same bus.
        return "08" if self.nic == "igb" else "10"

    def generator(self, link: int) -> list[str]:
        return [
            *self.architecture.qemu_machine(runs_hypervisor=False),
            *self._size("generator"),
            *self._test_nic("generator", f"{_VIRTIO_NET},speed={self.link_bps // 10**6}", link),
        ]

    def dut(self, is_off: bool, guest_memory_mib: int = 0) -> list[str]:
        """Gives the DUT's options, but for its test device. With memory for a guest, it is a host."""
        if guest_memory_mib:
            extra_devices = ["-drive", "file=image/root.img,format=raw,if=virtio,readonly=on"]
        else:
            extra_devices = [
                "-device",
                f"edu,addr={exposure.PCI_SLOT},dma_mask={2**64 - 1}",
            ]  # for the self-test
        timed = self.architecture.timed_iommus.get(self.iommu_vendor)
        iommu = self.architecture.qemu_iommu(self.iommu_vendor, self.caching_mode, is_off)
        return [
            *self.architecture.qemu_machine(runs_hypervisor=bool(guest_memory_mib)),
            *self._size("dut", 3 * guest_memory_mib),
            *iommu,
            *(self.simulation.iommu(timed) if timed and iommu else ()),
            *extra_devices,
        ]

    def dut_nic(self, link: int) -> list[str]:
        device = _DUT_NICS[self.nic].format(queues=self.queues)
        return self._test_nic("dut", f"{device},addr={self._dut_nic_slot}", link)

    def dut_disk(self, file: Path) -> list[str]:
        """Gives the test disk's options. The file lies in the guest's folder."""
        return [
            *("-drive", f"file={file.name},format=raw,if=none,id=test"),
            *("-device", f"nvme,drive=test,serial={DISK_SERIAL},addr={_DISK_SLOT}"),
            *self.simulation.disk(),
        ]

    def _test_nic(self, role: str, device: str, link: int) -> list[str]:
        return [
            *self.simulation.link(role, link, self.link_bps),
            *("-device", f"{device},netdev=test,mac={MACS[role]},romfile="),
        ]

    def _size(self, role: str, extra_mib: int = 0) -> list[str]:
        packages = self.packages if role == "dut" else 1
        return ["-smp", f"{self.cpus[role]},sockets={packages}", "-m", str(self.memory_mib[role] + extra_mib)]


def _cpus_needed(variables: Variables) -> int:
    """The samplers take a core beside a point's. A hypervisor's sidecore or dom0 takes as many again."""
    cores = int(variables.get("CORES", 0))
    return 2 * max(cores, 1) if setting_of(variables).hypervisor else cores + 1


def _iommu_vendor(inventory: Inventory, architecture: Architecture) -> str:
    known = list(architecture.iommu_vendors.values())
    if (vendor := inventory.get("qemu_iommu", known[0])) not in known:
        raise InputError(f"{inventory.path}: iommulab_qemu_iommu: {architecture.name} has no {vendor} IOMMU")
    return str(vendor)
