"""Writes an inventory from the manifest of a CloudLab experiment."""

import ipaddress
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from iommulab.support import text
from iommulab.support.errors import InputError, unknown

_NAMES = {"": "http://www.geni.net/resources/rspec/3"}
_SWITCH_MAC = "0" * 12


@dataclass(frozen=True)
class _Interface:
    mac: str
    address: str | None
    is_virtual: bool = False  # a VLAN on a NIC that the manifest does not name


@dataclass(frozen=True)
class _Node:
    name: str
    hardware: str
    logins: list[dict[str, str]]
    links: dict[str, _Interface]  # by the link's name; the control network is none of them


def inventory(
    manifest: Path, dut: str | None, generator: str | None, link: str | None = None, user: str | None = None
) -> dict[str, Any]:
    nodes = _servers(manifest)
    pair = _choose_pair(manifest, nodes, dut, generator)
    shared = [name for name in pair["dut"].links if name in pair["generator"].links]
    between = f"{pair['dut'].name} and {pair['generator'].name}"
    if not shared:
        raise InputError(f"{manifest}: {between} share no link")
    if link and link not in shared:
        raise unknown("link", link, shared, f"{manifest}: {between}")
    if not link:
        shared = [name for name in shared if not pair["dut"].links[name].is_virtual] or shared[:1]
    if not link and len(shared) > 1:
        raise InputError(
            f"{manifest}: {between} share several links; give --link, one of {', '.join(shared)}"
        )
    link = link or shared[0]
    if pair["dut"].links[link].is_virtual:
        raise InputError(
            f"{manifest}: the link {link} between {between} is tagged or multiplexed, so its MAC addresses "
            "are no NIC's; start an experiment with a plain link, as iommulab's profile.py does"
        )
    name = "-".join(["cloudlab", *dict.fromkeys(node.hardware for node in pair.values() if node.hardware)])
    groups = {role: {"hosts": {node.name: _host(node, link, user)}} for role, node in pair.items()}
    return {"all": {"vars": {"iommulab_name": name}}, **groups}


def _choose_pair(
    manifest: Path, nodes: dict[str, _Node], dut: str | None, generator: str | None
) -> dict[str, _Node]:
    for name in filter(None, (dut, generator)):
        if name not in nodes:
            raise unknown("server", name, nodes, str(manifest))
    if dut and dut == generator:
        raise InputError(f"{dut} cannot be both the DUT and the generator")
    # Named for its role, or else the only choice that is left.
    rest = [name for name in nodes if name not in (dut, generator)]
    chosen = {"dut": dut, "generator": generator}
    for role in chosen:
        if not chosen[role] and role in rest:
            chosen[role] = rest.pop(rest.index(role))
    open_roles = [role for role, name in chosen.items() if not name]
    if open_roles and len(open_roles) != len(rest):
        choices = ", ".join(f"{node.name} ({node.hardware})" for node in nodes.values())
        raise InputError(f"{manifest}: name two servers with --dut and --generator; it has {choices}")
    return {role: nodes[name or rest.pop(0)] for role, name in chosen.items()}


def _host(node: _Node, link: str, user: str | None) -> dict[str, Any]:
    # A manifest lists every member of the project, and does not say whose it is.
    users = list(dict.fromkeys(login["username"] for login in node.logins if "username" in login))
    if user and users and user not in users:
        raise unknown("user", user, users, node.name)
    interface, login = node.links[link], node.logins[0]
    variables = {
        "ansible_host": login["hostname"],
        "ansible_port": None if login.get("port", "22") == "22" else int(login["port"]),
        "ansible_user": user or (users[0] if len(users) == 1 else None),
        "iommulab_nic": interface.mac,
        "iommulab_address": interface.address,
    }
    return {name: value for name, value in variables.items() if value}


def _servers(manifest: Path) -> dict[str, _Node]:
    """Reads the nodes that one can log in to, and that have a NIC on some link."""
    try:
        root = ElementTree.fromstring(re.sub(r"^\s*<\?xml.*?\?>", "", text.read(manifest)).strip())
    except ElementTree.ParseError as error:
        raise InputError(f"{manifest} is not XML: {error}") from None
    link_of = {
        reference.get("client_id"): link
        for link in root.iterfind("link", _NAMES)
        for reference in link.iterfind("interface_ref", _NAMES)
    }
    nodes = {}
    for element in root.iterfind("node", _NAMES):
        name = element.get("client_id", "")
        if element.find("sliver_type[@name='emulab-blockstore']", _NAMES) is not None:
            continue  # a dataset, though it has a login and a link
        links = {
            link.get("client_id", ""): _interface(interface, link, f"{manifest}: {name}")
            for interface in element.iterfind("interface", _NAMES)
            if (link := link_of.get(interface.get("client_id"))) is not None
            and interface.get("mac_address", _SWITCH_MAC) != _SWITCH_MAC
        }
        logins = [login.attrib for login in element.iterfind("services/login[@hostname]", _NAMES)]
        # The type that was asked for may be left open; vnode has the one that was given.
        types = [child.get("hardware_type") for child in element.iterfind("{*}vnode")]
        types += [child.get("name") for child in element.iterfind("hardware_type", _NAMES)]
        if links and logins:
            nodes[name] = _Node(name, next(filter(None, types), ""), logins, links)
    # Not by its type: the portal's manifests can say "request" too.
    if len(nodes) < 2:
        raise InputError(
            f"{manifest} is no manifest of two linked servers; copy it once the experiment is ready"
        )
    return nodes


def _interface(element: ElementTree.Element, link: ElementTree.Element, place: str) -> _Interface:
    digits = element.get("mac_address", "").replace(":", "").lower()
    if not re.fullmatch(r"[0-9a-f]{12}", digits):
        raise InputError(f"{place}: '{digits}' is no MAC address")
    mac, ip = ":".join(re.findall("..", digits)), element.find("ip[@address]", _NAMES)
    # Not by `vlantag`: every link has one, for the switch alone.
    kinds = ("vlan_tagging", "link_multiplexing")
    is_virtual = any(link.find(f"{{*}}{kind}[@enabled='true']") is not None for kind in kinds)
    if ip is None:
        return _Interface(mac, None, is_virtual)
    try:
        address = ipaddress.IPv4Interface(f"{ip.get('address')}/{ip.get('netmask', 24)}")
    except ValueError as error:
        raise InputError(f"{place}: {error}") from None
    return _Interface(mac, str(address), is_virtual)
