"""Reads a host's facts on this boot: its kernel, its CPUs and the device under test."""

import re
from dataclasses import dataclass
from typing import Any

from iommulab.hosts.ssh import Endpoint
from iommulab.model import cpus, devices
from iommulab.model.cpus import Cpu
from iommulab.model.devices import Device
from iommulab.parsers import ethtool, pci_config
from iommulab.support import paths, shell_files, text
from iommulab.support.errors import LabError
from iommulab_analysis.catalogue import drivers

# Written by the link role.
LINK_SCRIPT = "/usr/local/sbin/iommulab-link-up"
_BOUND_DRIVER = "cd -P $device/driver && echo ${PWD##*/}"
# A NIC's names go into scripts as they are, the user's too, and Linux allows one such as $(id).
PLAIN_NAME = re.compile(r"\w[\w.:+@-]*", re.ASCII)

BOOT_ID = "/proc/sys/kernel/random/boot_id"
# What tells one boot from another. A server's survey asks the same.
ABOUT_BOOT = {
    "release": "uname -r",
    "build": "uname -v",
    "command_line": "cat /proc/cmdline",
    "boot_id": f"cat {BOOT_ID}",
    "cpu": cpus.MODEL,
}
_ABOUT_HOST = {
    "hostname": "uname -n",
    "os": '. /etc/os-release; echo "$PRETTY_NAME"',
    "online_cpus": "cat /sys/devices/system/cpu/online",
    "near_cpus": "cat $device/local_cpulist 2>/dev/null || true",
    "numa_node": "cat $device/numa_node 2>/dev/null || true",
    "pci_config": "od -An -v -tx1 $device/config 2>/dev/null || true",
    "init_on_alloc": "dmesg | sed -n 's/.*mem auto-init:.*heap alloc:\\([a-z]*\\).*/\\1/p'",
    "topology": f"{cpus.LISTING} 2>/dev/null || true",
    "pci": "echo ${device##*/}",
    "pci_id": "cat $device/vendor $device/device 2>/dev/null || true",  # none for a paravirtual NIC
    # It fails on a name that it does not know, and gives a version for a package that was removed.
    "packages": "dpkg-query -W -f '${Package} ${Version} ${db:Status-Status}\\n' $packages || true",
}
_ABOUT_DEVICE = {
    devices.NIC: {
        "interface": "echo $nic",
        "address": f"grep -m1 ^address= {LINK_SCRIPT} || true",
        "channels": "ethtool -l $nic 2>/dev/null || true",
        "mac": "cat /sys/class/net/$nic/address",
        "carrier": "cat /sys/class/net/$nic/carrier",
        "speed_mbps": "cat /sys/class/net/$nic/speed 2>/dev/null || true",
        "versions": "ethtool -i $nic",
        "rings": "ethtool -g $nic 2>/dev/null || true",
    },
    devices.IDLE_NIC: {"interface": "echo $nic", "driver": _BOUND_DRIVER},
    devices.DISK: {
        "interface": "echo $disk",
        "driver": _BOUND_DRIVER,
        "model": "cat $device/nvme/*/model",
        "firmware-version": "cat $device/nvme/*/firmware_rev",
    },
}
_LINK_TRAINING_SECONDS = 60  # a 100G link can take half of this to train


def disk_functions() -> str:
    return shell_files.program(__file__, "find_disk.sh")


def nic_functions() -> str:
    return text.read(paths.shipped("roles/host_modules/files/find-nic"))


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
    numa_node: int | None = None  # the device's
    ats: bool | None = None  # whether the device has a TLB of its own in use
    init_on_alloc: bool | None = None  # whether the kernel zeroes each page that it allocates

    @property
    def device(self) -> Device:
        driver = drivers.named(self.driver.get("driver", ""))
        if self.device_kind == devices.NIC:
            return devices.Nic(self.pci, driver, self.interface, self.mac)
        if self.device_kind == devices.DISK:
            return devices.Disk(self.pci, driver, self.interface)
        return Device(self.pci, driver)

    @property
    def cpus(self) -> list[Cpu]:
        """Lists the online CPUs. One whose topology is unknown counts as a core of its own."""
        known = {cpu.number: cpu for cpu in cpus.parse(self.topology.replace(" ", "\n"))}
        return [known.get(number, Cpu(number, -1 - number, 0)) for number in self.online_cpus]


def cpu_list(listing: str) -> list[int]:
    """Expands a CPU list such as `0-2,8`."""
    ranges = (part.split("-") for part in listing.strip().split(",") if part)
    return [cpu for ends in ranges for cpu in range(int(ends[0]), int(ends[-1]) + 1)]


def cpu_listing(cpus: list[int]) -> str:
    return ",".join(map(str, cpus))


def read(host: Endpoint, packages: list[str], kind: str = devices.NIC, address: str = "") -> HostFacts:
    """Makes the device under test ready, and describes the host."""
    first = f"packages='{' '.join(packages)}'\n{_enter(kind, address)}"
    found = host.query(ABOUT_BOOT | _ABOUT_HOST | _ABOUT_DEVICE[kind], root=True, first=first)
    for name in found.keys() & {"interface", "pci", "mac"}:
        if not PLAIN_NAME.fullmatch(found[name]):
            raise LabError(
                f"the test device's {name} on {host.name} is {found[name]!r}, which no script can take"
            )
    if found.get("carrier") == "0":
        raise LabError(f"{found['interface']} on {host.name} has no carrier after {_LINK_TRAINING_SECONDS} s")
    fields: dict[str, Any] = {
        name: found[name] for name in (*ABOUT_BOOT, "hostname", "os", "interface", "pci")
    }
    driver: dict[str, str] = {
        key: found[key] for key in ("driver", "model", "firmware-version") if key in found
    }
    driver.update(re.findall(r"^(driver|version|firmware-version): (.+)", found.get("versions", ""), re.M))
    speed, ip = found.get("speed_mbps", ""), re.search(r"\d+(\.\d+){3}", found.get("address", ""))
    most_queues = ethtool.channels(found.get("channels", ""))[0]
    return HostFacts(
        driver=driver,
        mac=found.get("mac", ""),
        link_bps=int(speed) * 10**6 if speed.isdigit() else None,
        rings=ethtool.rings(found.get("rings", ""))[1],
        most_queues=most_queues.get("combined") or most_queues.get("rx") or 1,
        address=ip[0] if ip else "",
        topology=" ".join(re.findall(r"^\d\S*", found["topology"], re.MULTILINE)),
        online_cpus=cpu_list(found["online_cpus"]),
        near_cpus=cpu_list(found["near_cpus"]),
        pci_id=":".join(word.removeprefix("0x") for word in found["pci_id"].split()),
        packages=dict(re.findall(r"^(\S+) (\S+) installed$", found["packages"], re.MULTILINE)),
        device_kind=kind,
        numa_node=int(found["numa_node"]) if found["numa_node"].isdigit() else None,
        ats=pci_config.has_ats_on(found["pci_config"]),
        init_on_alloc={"on": True, "off": False}.get(found["init_on_alloc"]),
        **fields,
    )


def _enter(kind: str, address: str) -> str:
    """Gives commands that make the device ready, and set $device to its folder."""
    if kind == devices.DISK:
        return f"{disk_functions()}\n{shell_files.call(__file__, 'enter_disk.sh', address)}"
    if kind == devices.IDLE_NIC:
        return f"{nic_functions()}\n{shell_files.call(__file__, 'enter_idle_nic.sh', address)}"
    entering = shell_files.call(__file__, "enter_nic.sh", LINK_SCRIPT)  # which knows the address
    # A NIC reports no rate while its link trains.
    waiting = shell_files.program(devices.__file__, "await_carrier.sh")
    return f'{entering}\nset -- "$nic" {_LINK_TRAINING_SECONDS}\n{waiting}'


def neighbour_mac(address: object, asker: Endpoint, interface: str) -> str | None:
    """Finds the MAC that answers for an address. It uses ARP, which passes every firewall."""
    script = shell_files.call(__file__, "find_neighbour.sh", address, interface, _LINK_TRAINING_SECONDS)
    answer = asker.run(script, root=True).split()
    return answer[answer.index("lladdr") + 1] if answer else None
