"""What a host is on this boot, read from the host itself."""

import re
from dataclasses import dataclass

from iommulab.hardware import cpus, drivers
from iommulab.hardware.cpus import Cpu
from iommulab.hardware.nic import Nic
from iommulab.hosts import queues
from iommulab.parsers import ethtool
from iommulab.remote.ssh import Endpoint
from iommulab.support import shell_files
from iommulab.support.errors import LabError

# Written by the link role.
LINK_SCRIPT = "/usr/local/sbin/iommulab-link-up"
# A NIC's names go into scripts as they are, the user's too, and Linux allows one such as $(id).
PLAIN_NAME = re.compile(r"\w[\w.:+@-]*", re.ASCII)

_COMMANDS = {
    "interface": "echo $nic",
    "release": "uname -r",
    "build": "uname -v",
    "command_line": "cat /proc/cmdline",
    "boot_id": "cat /proc/sys/kernel/random/boot_id",
    "os": '. /etc/os-release; echo "$PRETTY_NAME"',
    "cpu": "sed -n '/^model name/{s/.*: //p;q}' /proc/cpuinfo",
    "online_cpus": "cat /sys/devices/system/cpu/online",
    "near_cpus": "cat $device/local_cpulist 2>/dev/null || true",
    "topology": f"{cpus.LISTING} 2>/dev/null || true",
    "address": f"grep -m1 ^address= {LINK_SCRIPT} || true",
    "channels": "ethtool -l $nic 2>/dev/null || true",
    "pci": "echo ${device##*/}",
    "pci_id": "cat $device/vendor $device/device 2>/dev/null || true",  # none for a paravirtual NIC
    "mac": "cat /sys/class/net/$nic/address",
    "speed_mbps": "cat /sys/class/net/$nic/speed 2>/dev/null || true",
    "driver": "ethtool -i $nic",
    "rings": "ethtool -g $nic 2>/dev/null || true",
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
    near_cpus: list[int]  # those of the NIC's NUMA node
    interface: str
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

    @property
    def device(self) -> Nic:
        return Nic(self.pci, drivers.named(self.driver.get("driver", "")), self.interface, self.mac)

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


def read(host: Endpoint, packages: list[str]) -> HostFacts:
    """Bring the test link up, and describe the host."""
    enter_nic = shell_files.call(__file__, "enter_nic.sh", LINK_SCRIPT)
    found = host.query(_COMMANDS, root=True, first=f"packages='{' '.join(packages)}'\n{enter_nic}")
    for name in ("interface", "pci", "mac"):
        if not PLAIN_NAME.fullmatch(found[name]):
            raise LabError(
                f"the test NIC's {name} on {host.name} is {found[name]!r}, which no script can take"
            )
    speed = found.pop("speed_mbps")
    driver = dict(re.findall(r"^(driver|version|firmware-version): (.+)", found.pop("driver"), re.MULTILINE))
    address = re.search(r"\d+(\.\d+){3}", found.pop("address"))
    return HostFacts(
        topology=" ".join(re.findall(r"^\d\S*", found.pop("topology"), re.MULTILINE)),
        most_queues=queues.most(found.pop("channels")),
        address=address[0] if address else "",
        online_cpus=cpu_list(found.pop("online_cpus")),
        near_cpus=cpu_list(found.pop("near_cpus")),
        pci_id=":".join(word.removeprefix("0x") for word in found.pop("pci_id").split()),
        link_bps=int(speed) * 10**6 if speed.isdigit() else None,
        driver=driver,
        rings=ethtool.rings(found.pop("rings"))[1],
        packages=dict(re.findall(r"^(\S+) (\S+) installed$", found.pop("packages"), re.MULTILINE)),
        **found,
    )
