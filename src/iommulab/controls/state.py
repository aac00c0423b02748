"""What can change on a host between two runs, read from the host itself."""

import json
from dataclasses import dataclass, field
from typing import Any

from iommulab.controls import cores
from iommulab.hosts import interrupts, queues
from iommulab.hosts.facts import HostFacts, cpu_list, cpu_listing
from iommulab.hosts.queues import Queues
from iommulab.parsers import ethtool, page_pool_report, tc
from iommulab.remote.shell import Shell
from iommulab.virt.placement import Cpu

# The features behind each offload variable. `on` takes one that is on, or else the first that the NIC has.
# `off` clears all. virtio-net and bnxt merge received frames under the name rx-gro-hw.
OFFLOAD_FEATURES = {"LRO": ("large-receive-offload", "rx-gro-hw"), "TSO": ("tcp-segmentation-offload",)}

LAB_FOLDER = "/sys/kernel/debug/iommu_lab"


@dataclass(frozen=True)
class State:
    boot_id: str
    group_type: str
    lab_report: dict[str, str]  # the designs and parameters in force; empty in mainline's modes
    counting: bool | None  # None on a kernel without the counters
    has_carrier: bool
    rx_ring: int | None
    largest_rx_ring: int | None
    mtu: int
    mtu_range: tuple[int, int]
    features: dict[str, dict[str, bool]]
    cpus: list[int]
    interrupts: dict[int, list[int]]
    effective_interrupts: dict[int, list[int]]
    kernel_warnings: list[str]
    has_xdp: bool
    page_pool: page_pool_report.Report | None  # None on a kernel that has none
    dropper: tc.Dropper | None
    received_bytes: int
    tcp: dict[str, int]
    topology: list[Cpu] = field(default_factory=list)  # of `cpus`
    queues: Queues = field(default_factory=Queues)
    interrupt_names: dict[int, str] = field(default_factory=dict)
    queue_of_interrupt: dict[int, int] = field(default_factory=dict)
    address: str | None = None  # the test address, while the NIC has it

    def proof(self) -> dict[str, Any]:
        names = (name for names in OFFLOAD_FEATURES.values() for name in names if name in self.features)
        return {
            "mtu": self.mtu,
            "rx_ring": self.rx_ring,
            "features": {name: self.features[name]["on"] for name in names},
            "cpus": self.cpus,
            "xdp": self.has_xdp,
            "page_pool_pages": self.page_pool.counters["pages_in_use"] if self.page_pool else None,
            "drop_one_in": self.dropper.one_in if self.dropper else None,
            "interrupts": {str(irq): cpus for irq, cpus in self.effective_interrupts.items()},
            "physical_cores": len(cores.physical(self.topology)),
            "packages": sorted({cpu.package for cpu in self.topology}),
            "queues": self.queues.count,
            "rss_queues": self.queues.rss,
            "queue_of_interrupt": {str(irq): queue for irq, queue in self.queue_of_interrupt.items()},
            "queue_senders": {str(queue): cpus for queue, cpus in self.queues.senders.items() if cpus},
            "address": self.address,
        }


def enter_lab_domain(facts: HostFacts) -> str:
    """A command that changes to the folder of the NIC's domain, or fails where the lab kernel has none."""
    group = f"/sys/bus/pci/devices/{facts.pci}/iommu_group"
    return f"{{ cd -P {group} && cd {LAB_FOLDER}/${{PWD##*/}}; }} 2>/dev/null"


def read(shell: Shell, facts: HostFacts, cpus: list[int], first: str = "") -> State:
    """The state after the commands in `first`. Scripts are to be confined to `cpus`."""
    nic, device = facts.interface, f"/sys/bus/pci/devices/{facts.pci}"
    group, pools = f"{device}/iommu_group", f"/sys/kernel/debug/page_pool_lab/{facts.pci}"
    # Builtins where they will do: each fork costs tens of milliseconds under emulation.
    found = shell.query(
        {
            "boot_id": "show /proc/sys/kernel/random/boot_id",
            "group": f"if [ -e {group} ]; then show {group}/type; else echo none; fi",
            "lab": f"{enter_lab_domain(facts)} && cat variant || true",
            "counting": f"[ ! -e {LAB_FOLDER}/counting ] || show {LAB_FOLDER}/counting",
            "rings": f"ethtool -g {nic} 2>/dev/null || true",
            "link": f"ip -json -details -statistics address show dev {nic}",
            "page_pool": f"[ ! -e {LAB_FOLDER} ] || {{ echo reports; cat {pools} 2>/dev/null || true; }}",
            "dropper": f"tc -statistics filter show {tc.place(nic)} 2>/dev/null || true",
            "tcp": 'while read -r key values; do [ $key != Tcp: ] || echo "$values"; done </proc/net/snmp',
            "features": f"ethtool -k {nic}",
            "cpus": f"taskset -c {cpu_listing(cpus)} grep Cpus_allowed_list /proc/self/status",
            "interrupts": interrupts.listing(nic, facts.pci),
            **(queues.questions(nic) if facts.most_queues > 1 else {}),
            "warnings": "dmesg --level emerg,alert,crit,err,warn",
        },
        first=f'show() {{ read -r line <"$1"; echo "$line"; }}\n{first}',
    )
    link = json.loads(found["link"])[0]
    vectors = [line.split(maxsplit=3) for line in found["interrupts"].splitlines()]
    names = {int(irq): name for irq, _, _, name in vectors}
    own_queues = Queues()
    if "channels" in found:
        own_queues = queues.parse(found["channels"], found["rss"], found["senders"])
    confined = cpu_list(found["cpus"].split()[-1])
    addresses = [entry.get("local") for entry in link["addr_info"]]
    largest_rings, rings = ethtool.rings(found["rings"])
    tcp_names, tcp_counts = (line.split() for line in found["tcp"].splitlines())
    return State(
        boot_id=found["boot_id"],
        group_type=found["group"],
        lab_report=dict(line.split() for line in found["lab"].splitlines()),
        counting=found["counting"] == "1" if found["counting"] else None,
        rx_ring=rings.get("rx"),
        largest_rx_ring=largest_rings.get("rx"),
        has_carrier="LOWER_UP" in link["flags"],
        mtu=link["mtu"],
        mtu_range=(link.get("min_mtu") or 68, link.get("max_mtu") or 65535),
        features=ethtool.features(found["features"]),
        cpus=confined,
        interrupts={int(irq): cpu_list(allowed) for irq, allowed, _, _ in vectors},
        effective_interrupts={int(irq): cpu_list(effective) for irq, _, effective, _ in vectors},
        kernel_warnings=found["warnings"].splitlines(),
        has_xdp="xdp" in link,
        page_pool=page_pool_report.parse(found["page_pool"]) if found["page_pool"] else None,
        dropper=tc.parse(found["dropper"]),
        received_bytes=link["stats64"]["rx"]["bytes"],
        tcp=dict(zip(tcp_names, map(int, tcp_counts), strict=True)),
        topology=[cpu for cpu in facts.cpus if cpu.number in confined],
        queues=own_queues,
        interrupt_names=names,
        queue_of_interrupt=interrupts.queues_served(names, nic, own_queues.count),
        address=facts.address if facts.address in addresses else None,
    )
