"""Checks what any campaign needs of a server, its test NIC and its test disk."""

import ipaddress
import re
from collections.abc import Iterator
from pathlib import Path

from iommulab.hosts import facts
from iommulab.hosts.facts import BOOT_ID
from iommulab.model.architectures import ARCHITECTURES
from iommulab.support import checks, text
from iommulab.support.checks import Check
from iommulab.testbeds.inventory import provision
from iommulab.testbeds.servers.server import Server, lock_owner

_SYSTEMS = ("debian 12", "debian 13", "ubuntu 22.04", "ubuntu 24.04")
_LEAST_FREE_MIB = 1024
_BEST_EFFORT = "a run installs those that it can; an experiment that needs another is not measurable"


def unreachable(server: Server, cause: Exception) -> Check:
    remedy = f"make 'ssh {server.endpoint.destination}' work without a prompt, its host key included"
    return Check(server.name, "SSH", "missing", str(cause), remedy)


def examine(server: Server, other: Server | None, link_bps: int | None) -> list[Check]:
    """Checks one server. `other` is its partner, or None for a DUT alone."""
    survey, name = server.survey, server.name

    def need(subject: str, passed: object, good: str, bad: str, remedy: str) -> Check:
        return Check(name, subject, "ok", good) if passed else Check(name, subject, "missing", bad, remedy)

    if unsupported := list(_unsupported(server)):
        return unsupported
    free_mib = int(survey["free_kib"]) >> 10
    found = [
        _own_machine(server, other),
        need("root", survey["sudo"], "available", "sudo fails", "allow this user sudo without a password"),
        need(
            "Python",
            survey["python"],
            survey["python"],
            "none, and Ansible needs it",
            "apt-get install python3",
        ),
        Check(name, "disk", "ok", f"{free_mib} MiB free")
        if free_mib >= _LEAST_FREE_MIB
        else Check(
            name, "disk", "note", f"{free_mib} MiB free in /var/lib", "free 1 GiB for tools and kernels"
        ),
    ]
    if server.listed.get("nic"):
        found += _of_link(server, link_bps) if other else [_of_idle_nic(server)]
    if server.listed.role == "dut" and server.listed.get("disk"):
        found.append(_of_disk(server))
    if survey["os"] not in _SYSTEMS:
        found.append(Check(name, "system", "note", survey["os"], f"prefer {', '.join(_SYSTEMS)}"))
    required = [*provision.required_packages(server.listed, not other), *counter_packages(server)]
    for subject, wanted, remedy in (
        ("tools", required, "a run installs them"),
        ("workloads", provision.workload_packages() if other else [], _BEST_EFFORT),
    ):
        if absent := survey.lacking(wanted):
            found.append(Check(name, subject, "note", f"no {', '.join(absent)}", remedy))
    if server.listed.role == "generator":
        found.append(checks.mutilate(name, bool(survey["mutilate"]), "copy it to /usr/local/bin there"))
    return found


def _unsupported(server: Server) -> Iterator[Check]:
    name, machine = server.name, server.survey["machine"]
    if machine not in ARCHITECTURES:
        yield Check(name, "architecture", "missing", machine, f"use {' or '.join(ARCHITECTURES)}")
    elif server.listed.role == "dut" and (listed := server.listed.get("architecture", machine)) != machine:
        yield Check(
            name, "architecture", "missing", f"{machine}, not {listed}", "correct iommulab_architecture"
        )
    if not {"debian", "ubuntu"} & set(server.survey["os_family"].split()):
        finding = f"{server.survey['os']}, whose packages and boot entries iommulab does not know"
        yield Check(
            name, "system", "missing", finding, f"use {', '.join(_SYSTEMS)}; 'iommulab audit' runs on any"
        )


def _own_machine(server: Server, other: Server | None) -> Check:
    name, boot = server.name, server.survey["boot_id"]
    is_controller = boot == text.read(Path(BOOT_ID)).strip()
    if other and (is_controller or boot == other.survey["boot_id"]):
        finding = "this is the controller" if is_controller else f"this is the same machine as {other.name}"
        return Check(
            name, "SSH", "missing", finding, "use three machines: a controller, a DUT and a generator"
        )
    if is_controller and server.listed.get("reboot"):
        remedy = "set iommulab_switch in place of iommulab_reboot, or run iommulab on another machine"
        return Check(name, "SSH", "missing", "this is the controller, which cannot reboot itself", remedy)
    return Check(
        name, "SSH", "ok", "this is the controller" if is_controller else server.endpoint.destination
    )


def translation(generator: Server, passes_through: bool) -> list[Check]:
    if not generator.nic or not generator.nic.group_type.startswith("DMA"):
        return []
    if passes_through:
        return [Check(generator.name, "IOMMU", "ok", "a campaign takes the test NIC out of translation")]
    finding = "translates, which can cap both sides of a comparison; each figure will say so"
    return [Check(generator.name, "IOMMU", "note", finding, "set iommulab_passthrough: true")]


def counter_packages(server: Server) -> list[str]:
    """Lists the packages that read a DUT's IOMMU counters. A guest has no such counters."""
    may_change = server.listed.get("reboot") or server.listed.get("switch")
    if server.listed.role != "dut" or server.survey["hypervisor"] or not may_change:
        return []
    perf = "linux-tools-generic" if server.survey["os"].startswith("ubuntu") else "linux-perf"
    return [perf, *(["pcm"] if server.survey.iommu_vendor == "intel" else [])]


def campaign(server: Server) -> Check:
    """Whether another campaign has the host."""
    if holder := server.survey["holder"]:
        return Check(server.name, "campaign", "missing", f"one of {holder} is running", "wait until it ends")
    if not (journal := server.survey.journal):
        return Check(server.name, "campaign", "ok", "none has this host")
    finding = f"one of {journal['owner']}, since {journal['since']}, has not put this host back"
    if journal["owner"] == lock_owner():
        return Check(server.name, "campaign", "note", finding, "iommulab restore, or the next run, does so")
    return Check(server.name, "campaign", "missing", finding, "if it is over, run iommulab restore")


def _of_disk(server: Server) -> Check:
    asked, disks = server.listed.get("disk"), server.survey.disks
    if not server.disk:
        choices = ", ".join(f"{disk.pci} ({disk.name}, serial {disk.serial})" for disk in disks)
        remedy = f"choose from {choices}" if disks else "it has no NVMe disk; leave out iommulab_disk"
        return Check(server.name, "test disk", "missing", f"no single disk is {asked}", remedy)
    if users := server.survey["disk_users"].splitlines():
        return Check(server.name, "test disk", "missing", users[0], "test a spare disk")
    return Check(
        server.name, "test disk", "ok", f"{server.disk.name} ({server.disk.model}), which is only read"
    )


def _of_idle_nic(server: Server) -> Check:
    """Checks the spare NIC of a DUT alone. It must have no address, which a switch would lose."""
    if unusable := _unusable(server):
        return unusable
    assert server.nic
    if address := dict(_addresses(server)).get(server.nic.name):
        return Check(
            server.name, "test NIC", "missing", f"{server.nic.name} has {address}", "test a spare NIC"
        )
    return Check(server.name, "test NIC", "ok", f"{server.nic.name}, which has no generator")


def _of_link(server: Server, link_bps: int | None) -> list[Check]:
    name, nic, address = server.name, server.nic, server.listed.address
    if unusable := _unusable(server):
        return [unusable]
    assert nic
    managers = " and ".join(server.survey["network_managers"].split())
    taking = f", which a campaign keeps {managers} away from" if managers else ""
    found = [Check(name, "test NIC", "ok", nic.name + taking)]
    for interface, assigned in _addresses(server):
        if interface != nic.name and ipaddress.IPv4Interface(assigned).network.overlaps(address.network):
            finding = f"{interface} has {assigned}, and could carry the traffic for {address.network}"
            found.append(Check(name, "link", "missing", finding, "give both hosts another iommulab_address"))
    rate = int(nic.speed_mbps) * 10**6
    if nic.carrier == "down":
        found.append(Check(name, "link", "note", "the interface is down", "a run brings it up and tries it"))
    elif nic.carrier != "1":
        found.append(
            Check(name, "link", "note", "no carrier", "check the cable, unless the other end is down")
        )
    elif rate <= 0 and not link_bps:
        found.append(Check(name, "link", "note", "the NIC reports no rate", "set iommulab_link_rate"))
    elif 0 < rate < (link_bps or 0):
        finding = f"{nic.speed_mbps} Mb/s, which is below iommulab_link_rate"
        found.append(Check(name, "link", "missing", finding, "correct the rate, or check the cable"))
    else:
        found.append(Check(name, "link", "ok", f"{nic.speed_mbps} Mb/s" if rate > 0 else "up"))
    return found


def _unusable(server: Server) -> Check | None:
    name, nic = server.name, server.nic
    if not nic:
        asked = server.listed.get("nic")
        sharing = server.survey.nics_at(asked)
        finding = f"{len(sharing)} interfaces have {asked}" if sharing else f"no {asked}"
        choices = ", ".join(
            f"{other.pci if sharing and other.mac == asked else other.mac} ({other.name})"
            for other in sharing or server.survey.nics
        )
        return Check(name, "test NIC", "missing", finding, f"choose from {choices}")
    if nic.name in server.survey["ssh_interfaces"].split():
        return Check(name, "test NIC", "missing", f"{nic.name} carries SSH", "test another NIC")
    if not facts.PLAIN_NAME.fullmatch(nic.name):
        return Check(name, "test NIC", "missing", f"no script can take the name {nic.name!r}", "rename it")
    return None


def _addresses(server: Server) -> list[tuple[str, str]]:
    return re.findall(r"^\d+: (\S+)\s+inet (\S+)", server.survey["addresses"], re.MULTILINE)
