"""The testbed's description, read from an ordinary Ansible inventory."""

import ipaddress
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from iommulab.hardware.architecture import Architecture
from iommulab.hardware.catalogue import ARCHITECTURES, DEFAULT_ARCHITECTURE
from iommulab.inventory import tuning
from iommulab.model import devices
from iommulab.model.own_kernels import OwnKernel
from iommulab.model.roles import ROLES
from iommulab.remote import ansible
from iommulab.support import debian, paths, text, values
from iommulab.support.errors import InputError, is_misspelt, unknown

CONTROLLER = "controller"  # as a value of iommulab_kernel_builder

# From the range that RFC 2544 sets aside for benchmarks. Pairs may share a switch, so each has a /24.
_DEFAULT_ADDRESSES = {
    "dut": ipaddress.IPv4Address("198.18.0.1"),
    "generator": ipaddress.IPv4Address("198.18.0.2"),
}


def _nic(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("YAML read the address as a number; put it in quotes")
    address = value.strip().lower()
    if re.fullmatch(r"[0-9a-f]{2}([:-][0-9a-f]{2}){5}", address):
        return address.replace("-", ":")
    if match := re.fullmatch(r"([0-9a-f]{4}:)?([0-9a-f]{2}:[0-9a-f]{2}\.[0-7])", address):
        return (match[1] or "0000:") + match[2]
    raise ValueError("it must be a MAC or PCI address, since interface names can change between boots")


def _disk(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("YAML read it as a number; put it in quotes")
    if re.fullmatch(r"([0-9a-f]{4,5}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]", address := value.strip().lower()):
        return address if address.count(":") == 2 else f"0000:{address}"
    if re.match(r"/|nvme\d", value.strip()):
        raise ValueError("it must be a PCI address or a serial number, since names can change between boots")
    return values.plain_word("_".join(value.strip().split(" ")))


def _address(value: object) -> str:
    if "/" not in str(value):
        raise ValueError("it must be an IPv4 address with its prefix length, such as 198.18.0.1/24")
    return str(ipaddress.IPv4Interface(str(value).strip()))


def _names(value: object) -> list[str]:
    names = value if isinstance(value, list) else str(value).replace(",", " ").split()
    return sorted({values.plain_word(name) for name in names})


def _command(value: object) -> list[str]:
    words = list(map(str, value)) if isinstance(value, list) else shlex.split(str(value))
    if not words or any("{{" in word for word in words):
        raise ValueError("it must be a command with its arguments; templates are not expanded")
    return words


_READERS: dict[str, Callable[[object], Any]] = {
    "iommulab_name": values.plain_word,
    "iommulab_testbed": values.one_of("qemu", "servers"),
    "iommulab_architecture": values.one_of(*ARCHITECTURES),
    "iommulab_link_rate": values.bit_rate,
    "iommulab_packages": _names,
    "iommulab_nic": _nic,
    "iommulab_disk": _disk,
    "iommulab_address": _address,
    "iommulab_pair": values.plain_word,
    "iommulab_reboot": values.switch,
    "iommulab_switch": values.switch,
    "iommulab_reboot_seconds": values.whole_number(1, 7200),
    "iommulab_boot_timeout_seconds": values.whole_number(30, 7200),
    "iommulab_power_cycle": _command,
    "iommulab_console_log": _command,
    "iommulab_counter": values.one_of("auto", "pcm-iio", "perf", "none"),
    "iommulab_tuning": values.switch,
    "iommulab_passthrough": values.switch,
    **tuning.READERS,
    "iommulab_qemu_nic": values.one_of("vmxnet3", "e1000e", "igb", "virtio-net"),
    "iommulab_qemu_disk_mib": values.whole_number(16, 4096),
    "iommulab_qemu_cpus": values.whole_number(1, 255),
    "iommulab_qemu_memory_mib": values.whole_number(256, 2**20),
    "iommulab_qemu_caching_mode": values.switch,
    "iommulab_qemu_link": values.one_of("auto", "tap", "socket"),
    "iommulab_qemu_accelerator": values.one_of("auto", "kvm", "tcg"),
    "iommulab_qemu_release": values.one_of(*debian.RELEASES),
    "iommulab_qemu_iommu": values.one_of("intel", "amd"),
    "iommulab_qemu_programs": lambda value: list(map(str, value if isinstance(value, list) else [value])),
    "iommulab_guest_memory_mib": values.whole_number(256, 2**20),
    "iommulab_kernel_source": str,
    "iommulab_kernel_config": str,
    "iommulab_kernel_modules": _names,
    "iommulab_kernel_builder": values.plain_word,
}
# Ansible ignores a misspelt one, and would connect somewhere else or as someone else.
_CONNECTION = [
    *(
        f"ansible_{ssh}{name}"
        for ssh in ("", "ssh_")
        for name in ("host", "port", "user", "private_key_file")
    ),
    *(f"ansible_{tool}_extra_args" for tool in ("ssh", "scp", "sftp")),
    *("ansible_ssh_common_args", "ansible_ssh_args", "ansible_ssh_pass", "ansible_private_key"),
]


@dataclass(frozen=True)
class InventoryHost:
    role: str
    name: str
    variables: Mapping[str, Any]
    pair_index: int = 0

    def get(self, key: str, default: Any = None) -> Any:
        """A checked `iommulab_` variable, by its name without the prefix."""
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

    def hosts_for(self, device: str) -> tuple[InventoryHost, ...]:
        return self.hosts if device == devices.NIC else (self.dut,)

    @property
    def architecture(self) -> Architecture:
        """The DUT's, as far as the inventory says."""
        return ARCHITECTURES[self.dut.get("architecture", DEFAULT_ARCHITECTURE.name)]

    def get(self, key: str, default: Any = None) -> Any:
        """A variable of the testbed as a whole, which either host may carry."""
        return self.dut.get(key, self.hosts[-1].get(key, default))

    def file(self, key: str) -> Path:
        """A variable that names a file or folder, relative to the inventory."""
        return self._existing(key, self.get(key)).resolve()

    def files(self, key: str) -> list[Path]:
        """A variable that lists files, each under the name that it was given."""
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
    """Read and check an inventory of one pair; the default is the QEMU pair."""
    first, *others = load_pairs(path)
    if others:
        raise InputError(f"{first.path}: it must hold one pair, found {len(others) + 1}")
    return first


def load_pairs(path: Path | None = None) -> list[Inventory]:
    path = _locate(path)
    listing = ansible.list_inventory(path)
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
    """The hosts of any inventory, which need not describe a testbed."""
    listing = ansible.list_inventory(path := _locate(path))
    variables = {name: listing["_meta"]["hostvars"].get(name, {}) for name in _members(listing, "all")}
    if not variables:
        raise InputError(f"{path}: it lists no host")
    if any(own.get("iommulab_testbed") == "qemu" for own in variables.values()):
        raise InputError(f"{path}: its guests exist only while a campaign or 'iommulab shell' runs")
    return [InventoryHost("", name, own) for name, own in variables.items()]


def _paired(
    path: Path, duts: list[InventoryHost], generators: list[InventoryHost]
) -> list[tuple[InventoryHost, ...]]:
    """By `iommulab_pair`, or else in the order in which they are listed."""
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
    for label, own in by_label.items():
        if tuple(host.role for host in own) != ROLES:
            found = ", ".join(host.name for host in own)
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
    return [_host(path, role, name, listing["_meta"]["hostvars"].get(name, {})) for name in names]


def _is_meant_to_stand_alone(listing: Mapping[str, Any]) -> bool:
    """Otherwise one of the other hosts may be its generator, in a group of another name."""
    duts, variables = _members(listing, "dut"), listing["_meta"]["hostvars"]
    has_disk = all("iommulab_disk" in variables.get(name, {}) for name in duts)
    has_empty_group = "generator" in listing["all"].get("children", ())
    return has_disk or has_empty_group or set(_members(listing, "all")) == set(duts)


def _host(path: Path, role: str, name: str, given: Mapping[str, Any]) -> InventoryHost:
    variables = dict(given)
    for key, value in variables.items():
        if key in _READERS:
            variables[key] = _checked(path, name, key, value)
        elif key.lower().startswith("iommu") or is_misspelt(key.lower(), _READERS, 0.9):
            raise unknown("variable", key, _READERS, f"{text.place(path, key)}: {name}")
        elif is_misspelt(key, _CONNECTION, 0.9):
            raise unknown("variable", key, _CONNECTION, f"{text.place(path, key)}: {name}")
    return InventoryHost(role, name, variables)


def _checked(path: Path, host: str, key: str, value: object) -> Any:
    read = _READERS[key]
    if value is None:
        raise InputError(f"{text.place(path, key)}: {host}: {key} has no value")
    if isinstance(value, str) and read not in (_command, str):
        value = re.sub(r"\s+[#;].*", "", value)  # under [group:vars], Ansible keeps a comment in the value
    try:
        return read(value)
    except ValueError as error:
        shown = "" if read is _command else f" is '{value}'"  # it can hold a password
        raise InputError(f"{text.place(path, key, value)}: {host}: {key}{shown}: {error}") from None
