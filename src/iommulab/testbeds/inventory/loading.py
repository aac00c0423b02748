"""Reads the testbed's description from an ordinary Ansible inventory."""

import ipaddress
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from iommulab.hosts import ansible
from iommulab.model import devices
from iommulab.model.architectures import ARCHITECTURES, DEFAULT_ARCHITECTURE, Architecture
from iommulab.model.kernels import OwnKernel
from iommulab.model.roles import ROLES
from iommulab.support import paths
from iommulab.support.errors import InputError, is_misspelt, unknown
from iommulab.testbeds.inventory import files, resolving, variables

CONTROLLER = "controller"  # as a value of iommulab_kernel_builder

# From the range that RFC 2544 sets aside for benchmarks. Pairs may share a switch, so each has a /24.
_DEFAULT_ADDRESSES = {
    "dut": ipaddress.IPv4Address("198.18.0.1"),
    "generator": ipaddress.IPv4Address("198.18.0.2"),
}


@dataclass(frozen=True)
class InventoryHost:
    role: str
    name: str
    variables: Mapping[str, Any]
    pair_index: int = 0

    def get(self, key: str, default: Any = None) -> Any:
        """Gives a checked `iommulab_` variable, by its name without the prefix."""
        return self.variables.get(f"iommulab_{key}", default)

    @property
    def is_controller(self) -> bool:
        return bool(self.variables.get("ansible_connection") == "local")

    @property
    def address(self) -> ipaddress.IPv4Interface:
        default = f"{_DEFAULT_ADDRESSES[self.role] + 256 * self.pair_index}/24"
        return ipaddress.IPv4Interface(self.get("address", default))


@dataclass(frozen=True)
class Inventory:
    """One pair of an inventory, or one DUT alone."""

    path: Path
    dut: InventoryHost
    generator: InventoryHost | None
    label: str = ""  # tells it from the inventory's other pairs, if there are any
    own_kernels: Mapping[str, OwnKernel] = field(default_factory=dict)  # from the command line

    @property
    def hosts(self) -> tuple[InventoryHost, ...]:
        return (self.dut, self.generator) if self.generator else (self.dut,)

    def numbered(self, index: int) -> "Inventory":
        """Gives it as one of several pairs that are all like it."""
        dut, *generator = (replace(host, pair_index=index) for host in self.hosts)
        return replace(self, dut=dut, generator=next(iter(generator), None), label=f"pair {index + 1}")

    def with_variable(self, key: str, value: object) -> "Inventory":
        return replace(
            self, dut=replace(self.dut, variables={**self.dut.variables, f"iommulab_{key}": value})
        )

    def hosts_for(self, device: str) -> tuple[InventoryHost, ...]:
        return self.hosts if device == devices.NIC else (self.dut,)

    @property
    def architecture(self) -> Architecture:
        """Gives the DUT's architecture, as far as the inventory says."""
        return ARCHITECTURES[self.dut.get("architecture", DEFAULT_ARCHITECTURE.name)]

    def get(self, key: str, default: Any = None) -> Any:
        """Gives a variable of the testbed as a whole, which either host may carry."""
        return self.dut.get(key, self.hosts[-1].get(key, default))

    def kernel(self, name: str) -> OwnKernel:
        """Describes a kernel by its name: one of the user's, or else ours with nothing added."""
        return self.own_kernels.get(name, OwnKernel(base=name))

    def file(self, key: str) -> Path:
        """Gives the file or folder that a variable names, relative to the inventory."""
        return self._existing(key, self.get(key)).resolve()

    def files(self, key: str) -> list[Path]:
        """Gives the files that a variable lists, each under the name that it was given."""
        files = [self._existing(key, name) for name in self.get(key, ())]
        if folder := next((file for file in files if file.is_dir()), None):
            raise InputError(f"{self.path}: iommulab_{key}: {folder} is a folder")
        return files

    def _existing(self, key: str, name: str) -> Path:
        path = (self.path.parent / Path(name).expanduser()).absolute()
        if not path.exists():
            raise InputError(f"{self.path}: iommulab_{key}: there is no {path}")
        return path


def load(path: Path | None = None) -> Inventory:
    """Reads and checks an inventory of one pair. The default is the QEMU pair."""
    first, *others = load_pairs(path)
    if others:
        raise InputError(f"{first.path}: it must hold one pair, found {len(others) + 1}")
    return first


def load_pairs(path: Path | None = None) -> list[Inventory]:
    path = _locate(path)
    listing = _listing(path, ROLES)
    duts, generators = (_hosts(path, listing, role) for role in ROLES)
    if both := {host.name for host in duts} & {host.name for host in generators}:
        raise InputError(f"{path}: {min(both)} cannot be both the DUT and the generator")
    pairs, known = [], [*_members(listing, "all"), CONTROLLER]
    for index, hosts in enumerate(_paired(path, duts, generators)):
        dut, *others = (replace(host, pair_index=index) for host in hosts)
        generator = next(iter(others), None)
        if generator and (
            dut.address.network != generator.address.network or dut.address.ip == generator.address.ip
        ):
            raise InputError(
                f"{path}: iommulab_address must give two addresses of one network, "
                f"not {dut.address} and {generator.address}"
            )
        pairs.append(Inventory(path, dut, generator, dut.get("pair", dut.name) if len(duts) > 1 else ""))
        if (builder := pairs[-1].get("kernel_builder")) and builder not in known:
            raise unknown("host", builder, known, f"{path}: iommulab_kernel_builder")
    return pairs


def every_host(path: Path) -> list[InventoryHost]:
    """Lists the hosts of any inventory, which need not describe a testbed."""
    listing = _listing(path := _locate(path), ["all"])
    by_name = {name: listing["_meta"]["hostvars"].get(name, {}) for name in _members(listing, "all")}
    if not by_name:
        raise InputError(f"{path}: it lists no host")
    if any(host_variables.get("iommulab_testbed") == "qemu" for host_variables in by_name.values()):
        raise InputError(f"{path}: its guests exist only while a campaign or 'iommulab shell' runs")
    return [InventoryHost("", name, host_variables) for name, host_variables in by_name.items()]


def _paired(
    path: Path, duts: list[InventoryHost], generators: list[InventoryHost]
) -> list[tuple[InventoryHost, ...]]:
    """Pairs the hosts by `iommulab_pair`, or else in the order in which they are listed."""
    if not generators:
        return [(dut,) for dut in duts]
    hosts = [*duts, *generators]
    if not any(host.get("pair") for host in hosts):
        if len(duts) != len(generators):
            found = " and ".join(", ".join(host.name for host in group) for group in (duts, generators))
            raise InputError(f"{path}: each DUT needs a generator of its own, found {found}")
        return list(zip(duts, generators, strict=True))
    by_label = defaultdict(list)
    for host in hosts:
        if not host.get("pair"):
            raise InputError(f"{path}: {host.name} needs iommulab_pair, since other hosts have it")
        by_label[host.get("pair")].append(host)
    for label, members in by_label.items():
        if tuple(host.role for host in members) != ROLES:
            found = ", ".join(host.name for host in members)
            raise InputError(f"{path}: the pair '{label}' must be one DUT and one generator, found {found}")
    return [(dut, generator) for dut, generator in by_label.values()]


def _locate(path: Path | None) -> Path:
    if path is not None and path.exists():
        return path
    shipped = {file.stem: file for file in paths.shipped("inventories").glob("qemu*.yml")}
    name = str(path or "qemu")
    if name not in shipped:
        nearby = [str(file) for file in Path(name).parent.glob("*") if file.suffix == Path(name).suffix != ""]
        raise InputError(f"no inventory at {path}: {unknown('name', name, [*shipped, *nearby])}")
    return shipped[name]


def _listing(path: Path, groups: Sequence[str]) -> dict[str, Any]:
    """Lists the inventory, with the variables of these groups' hosts resolved."""
    files.check_sizes(path)
    listing = ansible.list_inventory(path)
    given, names = (
        listing["_meta"]["hostvars"],
        {name for group in groups for name in _members(listing, group)},
    )
    resolving.resolve(path, {name: given[name] for name in names & given.keys()})
    return listing


def _members(listing: Mapping[str, Any], group: str) -> list[str]:
    entry = listing.get(group, {})
    below = (name for child in entry.get("children", ()) for name in _members(listing, child))
    return list(dict.fromkeys([*entry.get("hosts", ()), *below]))


def _hosts(path: Path, listing: Mapping[str, Any], role: str) -> list[InventoryHost]:
    if not (names := _members(listing, role)):
        others = [group for group in listing if group not in ("_meta", "all", "ungrouped", *ROLES)]
        if misspelt := next((group for group in others if is_misspelt(group.lower(), [role], 0.6)), None):
            raise unknown("group", misspelt, [role], str(path))
        if role == "generator" and _is_meant_to_stand_alone(listing):
            return []
        groups = ", ".join(group for group in listing if group in (*others, *ROLES))
        raise InputError(
            f"{path}: the group '{role}' must hold one host or more, "
            f"found none (its groups: {groups or 'none'})"
        )
    given = listing["_meta"]["hostvars"]
    return [InventoryHost(role, name, variables.checked(path, name, given.get(name, {}))) for name in names]


def _is_meant_to_stand_alone(listing: Mapping[str, Any]) -> bool:
    """Whether the DUT is meant to have no generator, which could else be in a group of another name."""
    duts, given = _members(listing, "dut"), listing["_meta"]["hostvars"]
    has_disk = all("iommulab_disk" in given.get(name, {}) for name in duts)
    has_empty_group = "generator" in listing["all"].get("children", ())
    return has_disk or has_empty_group or set(_members(listing, "all")) == set(duts)
