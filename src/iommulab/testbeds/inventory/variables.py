"""Reads an inventory's `iommulab_` variables, and refuses misspelt names."""

import ipaddress
import logging
import re
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from iommulab.hosts import debian
from iommulab.model.architectures import ARCHITECTURES
from iommulab.support import credentials, values
from iommulab.support.errors import InputError, is_misspelt, unknown
from iommulab.testbeds.inventory import files, tuning

_log = logging.getLogger(__name__)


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
    if not words:
        raise ValueError("it must be a command with its arguments")
    return words


READERS: dict[str, Callable[[object], Any]] = {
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
    "iommulab_qemu_pairs": values.whole_number(1, 255),
    "iommulab_qemu_cpus": values.whole_number(1, 255),
    "iommulab_qemu_memory_mib": values.whole_number(256, 2**20),
    "iommulab_qemu_caching_mode": values.switch,
    "iommulab_qemu_release": values.one_of(*debian.RELEASES),
    "iommulab_qemu_iommu": values.one_of("intel", "amd"),
    "iommulab_qemu_programs": lambda value: list(map(str, value if isinstance(value, list) else [value])),
    "iommulab_qemu_clock_mhz": values.whole_number(100, 30_000),
    "iommulab_qemu_step_ns": values.whole_number(1, 10**6),
    "iommulab_qemu_iotlb_entries": values.whole_number(1, 2**20),
    "iommulab_qemu_walk_cache_entries": values.whole_number(1, 2**20),
    "iommulab_qemu_walk_read_ns": values.whole_number(0, 10**6),
    "iommulab_qemu_invalidation_ns": values.whole_number(0, 10**6),
    "iommulab_qemu_frame_ns": values.whole_number(0, 10**6),
    "iommulab_qemu_link_latency_ns": values.whole_number(100, 10**6),
    "iommulab_qemu_nic_buffer_kib": values.whole_number(128, 2**20),
    "iommulab_qemu_disk_latency_ns": values.whole_number(1, 10**9),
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
    *("ansible_ssh_private_key", "ansible_ssh_password"),
]


def checked(inventory: Path, host: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Checks a host's variables, and gives each of ours its one spelling."""
    for key in given.keys() - READERS.keys():
        _check_name(inventory, host, key)
    return {
        key: _read(inventory, host, key, value) if key in READERS else value for key, value in given.items()
    }


def _check_name(inventory: Path, host: str, key: str) -> None:
    if re.match(r"iommu_(?!lab)", key):
        # Other playbooks have such names.
        if (ours := key.replace("iommu_", "iommulab_", 1)) in READERS:
            _log.warning(f"{files.place(inventory, host, key)}: {host}: iommulab reads {ours}, and not {key}")
    elif re.match(r"iommu_?lab", key.lower()) or is_misspelt(key.lower(), READERS, 0.9):
        raise unknown("variable", key, READERS, f"{files.place(inventory, host, key)}: {host}")
    elif is_misspelt(key, _CONNECTION, 0.9):
        raise unknown("variable", key, _CONNECTION, f"{files.place(inventory, host, key)}: {host}")


def _read(inventory: Path, host: str, key: str, value: object) -> Any:
    read = READERS[key]
    if value is None:
        raise InputError(f"{files.place(inventory, host, key)}: {host}: {key} has no value")
    if isinstance(value, str) and read not in (_command, str):
        value = re.sub(r"\s+[#;].*", "", value)  # under [group:vars], Ansible keeps a comment in the value
    try:
        return read(value)
    except ValueError as error:
        shown = "" if read is _command else f" is '{value}'"  # it can hold a password
        message = f"{files.place(inventory, host, key, value)}: {host}: {key}{shown}: {error}"
        raise InputError(credentials.hide(message)) from None
