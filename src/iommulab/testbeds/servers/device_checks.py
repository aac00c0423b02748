"""What a campaign needs of a server's test NIC and test disk."""

import ipaddress
import re

from iommulab.hosts import facts
from iommulab.support.checks import Check
from iommulab.testbeds.servers.server import Server


def of_disk(server: Server) -> Check:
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


def of_idle_nic(server: Server) -> Check:
    """A DUT alone does not take its NIC over, so a switch would lose any address."""
    if unusable := _unusable(server):
        return unusable
    assert server.nic
    if address := dict(_addresses(server)).get(server.nic.name):
        return Check(
            server.name, "test NIC", "missing", f"{server.nic.name} has {address}", "test a spare NIC"
        )
    return Check(server.name, "test NIC", "ok", f"{server.nic.name}, which has no generator")


def of_link(server: Server, link_bps: int | None) -> list[Check]:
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
