"""Reads what a server is and has, without changing it."""

import fnmatch
import json
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from iommulab.hosts import facts
from iommulab.hosts.ssh import Endpoint
from iommulab.model import cpus, devices
from iommulab.model.architectures import ARCHITECTURES
from iommulab.support import shell_files
from iommulab.support.errors import LabError

LOCK = "/run/iommulab.lock"
_VENDORS = {
    files: vendor
    for architecture in ARCHITECTURES.values()
    for files, vendor in architecture.iommu_vendors.items()
}
# As the user who logs in, since sudo drops SSH's variables and may not work at all.
_AS_USER = {
    "uid": "id -u",
    "sudo": "[ $(id -u) = 0 ] || sudo -n true 2>/dev/null && echo yes || true",
    "os": '. /etc/os-release; echo "$ID $VERSION_ID"',
    "os_family": '. /etc/os-release; echo "$ID $ID_LIKE"',
    "machine": "uname -m",
    "python": "command -v python3 || true",
    "mutilate": "command -v mutilate || true",
    "packages": "dpkg-query --show --showformat='${Package} ${db:Status-Status}\\n' 2>/dev/null || true",
    **facts.ABOUT_BOOT,
    "cores": "getconf _NPROCESSORS_ONLN",
    "topology": cpus.LISTING,
    "memory_kib": "sed -n 's/^MemTotal: *\\([0-9]*\\).*/\\1/p' /proc/meminfo",
    "hypervisor": cpus.IS_VIRTUAL,
    "virtualisation": "grep -owE -m1 'vmx|svm' /proc/cpuinfo || true",
    "iommu_tables": f"ls -d {' '.join(_VENDORS)} 2>/dev/null | sed 's|.*/||'",
    "watchdog": "ls -d /dev/watchdog 2>/dev/null || true",
    "systemd": "[ ! -d /run/systemd/system ] || systemctl --version",
    "cpufreq": "ls -d /sys/devices/system/cpu/cpufreq/policy0 2>/dev/null || true",
    "network_managers": "for name in systemd-networkd NetworkManager; do "
    "! systemctl is-active --quiet $name 2>/dev/null || echo $name; done",
    "addresses": "ip -o -4 address show || true",
    "free_kib": "df --output=avail /var/lib | tail -n 1",
    "ssh_interfaces": shell_files.call(__file__, "list_ssh_interfaces.sh"),
    "nics": shell_files.call(__file__, "list_nics.sh"),
    "disks": shell_files.call(__file__, "list_disks.sh"),
}
_AS_ROOT = {
    "journal": "cat /var/lib/iommulab/journal.json 2>/dev/null || true",
    "holder": f"[ ! -e {LOCK} ] || flock --nonblock {LOCK} true || grep . {LOCK} || echo someone",
}


@dataclass(frozen=True)
class Nic:
    name: str
    mac: str
    pci: str
    group_type: str
    model: str
    carrier: str  # 1, 0, or down while the interface is
    speed_mbps: str
    driver: str


@dataclass(frozen=True)
class Disk:
    name: str
    serial: str
    pci: str
    group_type: str
    model: str


@dataclass(frozen=True)
class Survey:
    found: dict[str, str]

    def __getitem__(self, name: str) -> str:
        return self.found.get(name, "")

    @property
    def nics(self) -> list[Nic]:
        return [Nic(*row) for row in map(str.split, self["nics"].splitlines()) if len(row) == 8]

    def nics_at(self, address: str) -> list[Nic]:
        return [nic for nic in self.nics if address in (nic.mac, nic.pci)]

    def nic(self, address: str) -> Nic | None:
        """Finds the one NIC at a MAC or PCI address, or None if there is none or several."""
        found = self.nics_at(address)
        return found[0] if len(found) == 1 else None

    @property
    def disks(self) -> list[Disk]:
        return [Disk(*line.split(" ", 4)) for line in self["disks"].splitlines()]

    def disk(self, address: str) -> Disk | None:
        """Finds the one disk with a PCI address or serial number."""
        found = [disk for disk in self.disks if address in (disk.pci, disk.serial)]
        return found[0] if len(found) == 1 else None

    def device(self, kind: str, address: str) -> Nic | Disk | None:
        return self.disk(address) if kind == devices.DISK else self.nic(address)

    def lacking(self, packages: Iterable[str]) -> list[str]:
        installed = self["packages"].splitlines()
        return [package for package in packages if f"{package} installed" not in installed]

    @property
    def iommu_vendor(self) -> str | None:
        """Names the vendor by the firmware's tables, which are there whether or not the kernel uses them."""
        found = self["iommu_tables"].splitlines()
        return next(
            (vendor for files, vendor in _VENDORS.items() if fnmatch.filter(found, Path(files).name)), None
        )

    @property
    def systemd_version(self) -> int:
        return int(match[1]) if (match := re.match(r"systemd (\d+)", self["systemd"])) else 0

    @property
    def journal(self) -> dict[str, Any]:
        """Gives the journal of a campaign that has changed the host, and not put it back yet."""
        try:
            return dict(json.loads(self["journal"] or "{}"))
        except ValueError as error:
            raise LabError(f"/var/lib/iommulab/journal.json is damaged: {error}") from None


def as_user(endpoint: Endpoint) -> dict[str, str]:
    return endpoint.query(_AS_USER, first=f"{facts.nic_functions()}\n{facts.disk_functions()}")


def as_root(endpoint: Endpoint, disk: str) -> dict[str, str]:
    """Asks what only root can see. `disk` is the address of the test disk, if there is one."""
    of_disk = {"disk_users": f"! find_disk {shlex.quote(disk)} || list_disk_users $device"} if disk else {}
    return endpoint.query(_AS_ROOT | of_disk, root=True, first=facts.disk_functions())
