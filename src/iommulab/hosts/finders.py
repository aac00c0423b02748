"""How each kind of device is found on a host, and what it adds to the host's facts."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from iommulab.hosts import queues
from iommulab.model import devices
from iommulab.model.devices import Device, Disk, Nic
from iommulab.parsers import ethtool
from iommulab.support import paths, shell_files, text
from iommulab_analysis.catalogue import drivers

# Written by the link role.
LINK_SCRIPT = "/usr/local/sbin/iommulab-link-up"
_BOUND_DRIVER = "cd -P $device/driver && echo ${PWD##*/}"


def disk_functions() -> str:
    return shell_files.program(__file__, "find_disk.sh")


def nic_functions() -> str:
    return text.read(paths.shipped("roles/host_modules/files/find-nic"))


class Finder(ABC):
    questions: ClassVar[Mapping[str, str]]  # `interface` is the device's name, and goes into scripts

    @abstractmethod
    def enter(self, address: str) -> str:
        """Commands that make the device ready, and set $device to its folder."""

    def facts(self, found: Mapping[str, str]) -> dict[str, Any]:
        """Fields of `HostFacts`."""
        return {"driver": {"driver": found["driver"]}, "mac": "", "link_bps": None, "rings": {}}

    @abstractmethod
    def device(self, pci: str, driver: drivers.Driver, name: str, mac: str) -> Device: ...


class NicFinder(Finder):
    questions = {
        "interface": "echo $nic",
        "address": f"grep -m1 ^address= {LINK_SCRIPT} || true",
        "channels": "ethtool -l $nic 2>/dev/null || true",
        "mac": "cat /sys/class/net/$nic/address",
        "speed_mbps": "cat /sys/class/net/$nic/speed 2>/dev/null || true",
        "driver": "ethtool -i $nic",
        "rings": "ethtool -g $nic 2>/dev/null || true",
    }

    def enter(self, address: str) -> str:
        return shell_files.call(__file__, "enter_nic.sh", LINK_SCRIPT)  # which knows the address

    def facts(self, found: Mapping[str, str]) -> dict[str, Any]:
        speed, address = found["speed_mbps"], re.search(r"\d+(\.\d+){3}", found["address"])
        return {
            "driver": dict(re.findall(r"^(driver|version|firmware-version): (.+)", found["driver"], re.M)),
            "mac": found["mac"],
            "link_bps": int(speed) * 10**6 if speed.isdigit() else None,
            "rings": ethtool.rings(found["rings"])[1],
            "most_queues": queues.most(found["channels"]),
            "address": address[0] if address else "",
        }

    def device(self, pci: str, driver: drivers.Driver, name: str, mac: str) -> Device:
        return Nic(pci, driver, name, mac)


class IdleNicFinder(Finder):
    questions = {"interface": "echo $nic", "driver": _BOUND_DRIVER}

    def enter(self, address: str) -> str:
        return f"{nic_functions()}\n{shell_files.call(__file__, 'enter_idle_nic.sh', address)}"

    def device(self, pci: str, driver: drivers.Driver, name: str, mac: str) -> Device:
        return Device(pci, driver)


class DiskFinder(Finder):
    questions = {
        "interface": "echo $disk",
        "driver": _BOUND_DRIVER,
        "model": "cat $device/nvme/*/model",
        "firmware": "cat $device/nvme/*/firmware_rev",
    }

    def enter(self, address: str) -> str:
        return f"{disk_functions()}\n{shell_files.call(__file__, 'enter_disk.sh', address)}"

    def facts(self, found: Mapping[str, str]) -> dict[str, Any]:
        driver = {"driver": found["driver"], "model": found["model"], "firmware-version": found["firmware"]}
        return super().facts(found) | {"driver": driver}

    def device(self, pci: str, driver: drivers.Driver, name: str, mac: str) -> Device:
        return Disk(pci, driver, name)


FINDERS: dict[str, Finder] = {
    devices.NIC: NicFinder(),
    devices.IDLE_NIC: IdleNicFinder(),
    devices.DISK: DiskFinder(),
}
