"""What a host is on this boot, read from the host itself."""

import re
from dataclasses import dataclass
from typing import Any

from iommulab.hosts.finders import FINDERS
from iommulab.hosts.finders import LINK_SCRIPT as LINK_SCRIPT
from iommulab.hosts.ssh import Endpoint
from iommulab.model import cpus, devices
from iommulab.model.cpus import Cpu
from iommulab.model.devices import Device
from iommulab.support.errors import LabError
from iommulab_analysis.catalogue import drivers

# A NIC's names go into scripts as they are, the user's too, and Linux allows one such as $(id).
PLAIN_NAME = re.compile(r"\w[\w.:+@-]*", re.ASCII)

_COMMANDS = {
    "hostname": "uname -n",
    "release": "uname -r",
    "build": "uname -v",
    "command_line": "cat /proc/cmdline",
    "boot_id": "cat /proc/sys/kernel/random/boot_id",
    "os": '. /etc/os-release; echo "$PRETTY_NAME"',
    "cpu": cpus.MODEL,
    "online_cpus": "cat /sys/devices/system/cpu/online",
    "near_cpus": "cat $device/local_cpulist 2>/dev/null || true",
    "topology": f"{cpus.LISTING} 2>/dev/null || true",
    "pci": "echo ${device##*/}",
    "pci_id": "cat $device/vendor $device/device 2>/dev/null || true",  # none for a paravirtual NIC
    # It fails on a name that it does not know, and gives a version for a package that was removed.
    "packages": "dpkg-query -W -f '${Package} ${Version} ${db:Status-Status}\\n' $packages || true",
}


@dataclass(frozen=True)
class HostFacts:
    release: str
    build: str
    command_line: str
    boot_id: str
    os: str
    cpu: str
    online_cpus: list[int]
    near_cpus: list[int]  # those of the device's NUMA node
    interface: str  # or the disk's name
    mac: str
    pci: str
    pci_id: str
    link_bps: int | None
    driver: dict[str, str]
    rings: dict[str, int]
    packages: dict[str, str]
    topology: str = ""  # CPU,core,package for each CPU, parted by blanks
    most_queues: int = 1
    address: str = ""  # the one that LINK_SCRIPT gives the NIC, without its prefix
    device_kind: str = devices.NIC
    hostname: str = ""  # tools print it, and an anonymous bundle must know what to leave out

    @property
    def device(self) -> Device:
        driver = drivers.named(self.driver.get("driver", ""))
        return FINDERS[self.device_kind].device(self.pci, driver, self.interface, self.mac)

    @property
    def cpus(self) -> list[Cpu]:
        """The online ones. One whose place is unknown counts as a core of its own."""
        known = {cpu.number: cpu for cpu in cpus.parse(self.topology.replace(" ", "\n"))}
        return [known.get(number, Cpu(number, -1 - number, 0)) for number in self.online_cpus]


def cpu_list(listing: str) -> list[int]:
    """Expand the kernel's `0-2,8`."""
    ranges = (part.split("-") for part in listing.strip().split(",") if part)
    return [cpu for ends in ranges for cpu in range(int(ends[0]), int(ends[-1]) + 1)]


def cpu_listing(cpus: list[int]) -> str:
    return ",".join(map(str, cpus))


def read(host: Endpoint, packages: list[str], kind: str = devices.NIC, address: str = "") -> HostFacts:
    """Makes the device under test ready, and describes the host."""
    finder = FINDERS[kind]
    first = f"packages='{' '.join(packages)}'\n{finder.enter(address)}"
    found = host.query({**_COMMANDS, **finder.questions}, root=True, first=first)
    for name in found.keys() & {"interface", "pci", "mac"}:
        if not PLAIN_NAME.fullmatch(found[name]):
            raise LabError(
                f"the test device's {name} on {host.name} is {found[name]!r}, which no script can take"
            )
    plain = ("hostname", "release", "build", "command_line", "boot_id", "os", "cpu", "interface", "pci")
    fields: dict[str, Any] = {name: found[name] for name in plain} | finder.facts(found)
    return HostFacts(
        topology=" ".join(re.findall(r"^\d\S*", found["topology"], re.MULTILINE)),
        online_cpus=cpu_list(found["online_cpus"]),
        near_cpus=cpu_list(found["near_cpus"]),
        pci_id=":".join(word.removeprefix("0x") for word in found["pci_id"].split()),
        packages=dict(re.findall(r"^(\S+) (\S+) installed$", found["packages"], re.MULTILINE)),
        device_kind=kind,
        **fields,
    )
