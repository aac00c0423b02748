"""Describes the PCI functions under test, and TEST_DEVICE, which says which of them a point tests."""

import re
from dataclasses import dataclass

from iommulab.model.point import Variables
from iommulab.support import shell_files
from iommulab_analysis.catalogue.drivers import Driver

NAME = "TEST_DEVICE"
NIC = "nic"  # with a generator at the other end of its link
DISK = "disk"
IDLE_NIC = "idle-nic"  # of a DUT alone. It carries nothing, and only lends its IOMMU domain
KINDS = (NIC, DISK, IDLE_NIC)

WHY_ABSENT = {
    NIC: "it needs a generator",
    DISK: "it needs a disk (iommulab_disk, or iommulab_qemu_disk_mib)",
    IDLE_NIC: "it needs a DUT alone with iommulab_nic",
}
LAB_FOLDER = "/sys/kernel/debug/iommu_lab"
_CARRIER_SECONDS = 30


def of(variables: Variables) -> str:
    return str(variables.get(NAME, NIC))


@dataclass(frozen=True)
class Device:
    """A PCI function under test. Its methods give commands for the host's root shell."""

    pci: str
    driver: Driver

    @property
    def group_folder(self) -> str:
        return f"/sys/bus/pci/devices/{self.pci}/iommu_group"

    def enter_lab_domain(self) -> str:
        """Changes to the folder of the device's domain, or fails where the lab kernel has none."""
        return f"{{ cd -P {self.group_folder} && cd {LAB_FOLDER}/${{PWD##*/}}; }} 2>/dev/null"

    def names_in_log(self) -> list[str]:
        """Lists the names by which the kernel's messages call it."""
        return [self.pci]

    def await_ready(self) -> str:
        """Waits until the device works again after a change."""
        return "true"

    def for_scripts(self) -> dict[str, str]:
        """Gives the names by which an experiment's scripts find it, as NIC 0 of its host."""
        return {"ifname": "", "mac": "", "pci": self.pci}

    def script_variables(self) -> dict[str, str]:
        return {}


@dataclass(frozen=True)
class Nic(Device):
    interface: str
    mac: str

    def names_in_log(self) -> list[str]:
        return [self.pci, self.interface]

    def await_ready(self) -> str:
        return shell_files.call(__file__, "await_carrier.sh", self.interface, _CARRIER_SECONDS)

    def for_scripts(self) -> dict[str, str]:
        return {"ifname": self.interface, "mac": self.mac, "pci": self.pci}

    def show_link(self) -> str:
        """Prints what `parsers.ip_link` reads."""
        return f"ip -json -details -statistics address show dev {self.interface}"

    def restart(self) -> list[str]:
        return [f"ip link set dev {self.interface} {state}" for state in ("down", "up")]


@dataclass(frozen=True)
class Disk(Device):
    name: str  # in /sys/block. Under multipath, it is that of this controller's path

    def names_in_log(self) -> list[str]:
        # The controller of nvme0n1 is nvme0, and that of the path nvme0c1n1 is nvme1.
        return [self.pci, re.sub(r"(?:\d+c)?(\d+)n\d+$", r"\1", self.name)]

    def script_variables(self) -> dict[str, str]:
        # A path such as nvme0c1n1 has no node of its own, and is read through nvme0n1.
        return {
            "DISK": f"/dev/{re.sub(r'c[0-9]+', '', self.name)}",
            "DISK_STATISTICS": f"/sys/block/{self.name}/stat",
        }
