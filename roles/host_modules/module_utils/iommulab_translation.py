"""Takes a NIC out of IOMMU translation without a reboot, and puts any device's mode back.

A group takes another type only while none of its devices has a driver.
"""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ansible.module_utils import iommulab_disks
from ansible.module_utils.iommulab_journal import Journal
from ansible.module_utils.iommulab_settings import read_file
from ansible.module_utils.iommulab_shell import HostError, ask, run

_ETHERNET, _BRIDGE = "0x0200", "0x06"


def stop(journal: Journal, device: Path, interface: str) -> bool:
    """Whether it translated. Raises HostError, with the reason alone, if it still does."""
    found = read_file(device / "iommu_group/type") or ""
    if not found.startswith("DMA"):
        return False
    if reason := next(_reasons_to_refuse(device, interface), None):
        raise HostError(reason)
    state = _state(device)
    journal.content.setdefault("translation", state)
    journal.save()
    _switch(device, "identity", state["drivers"])
    return True


def record(journal: Journal, device: Path) -> None:
    """Of a device that the controller is going to switch."""
    if (device / "iommu_group").exists():
        journal.content.setdefault("groups", {}).setdefault(device.name, _state(device))
        journal.save()


def restore(journal: Journal) -> None:
    for before in filter(
        None, [journal.content.get("translation"), *journal.content.get("groups", {}).values()]
    ):
        _switch(Path(before["device"]), before["type"], before["drivers"])


def _state(device: Path) -> dict[str, Any]:
    drivers = {str(member): str((member / "driver").resolve()) for member in _driven(device)}
    return {"device": str(device), "type": read_file(device / "iommu_group/type"), "drivers": drivers}


def _refuse_if_a_disk_in_use(device: Path) -> None:
    """Someone may have mounted it since a campaign was killed. Mounts, swap and volumes all hold it alone."""
    for namespace in device.glob("nvme/nvme*/nvme*n[0-9]*"):
        node = Path("/dev", re.sub(r"c\d+", "", namespace.name))
        try:
            os.close(os.open(node, os.O_RDONLY | os.O_EXCL))
        except OSError as error:
            raise HostError(f"the mode of {device.name}, since {node} is in use ({error.strerror})") from None


def _switch(device: Path, wanted: str, drivers: dict[str, str]) -> None:
    """Every device ends with its driver, also after an earlier switch that was cut off."""
    members = {Path(member): Path(driver) for member, driver in drivers.items()}
    try:
        if read_file(device / "iommu_group/type") != wanted:
            for member in members:
                _refuse_if_a_disk_in_use(member)
            for member in members:
                if (member / "driver").exists():
                    (member / "driver/unbind").write_text(member.name)
            (device / "iommu_group/type").write_text(wanted)
    except OSError as error:
        raise HostError(f"the IOMMU group of {device.name} does not become {wanted}: {error}") from None
    finally:
        for member, driver in members.items():
            if not (member / "driver").exists():
                (driver / "bind").write_text(member.name)
        iommulab_disks.await_namespace(device)
        ask("udevadm", "settle")  # it renames the interfaces


def _driven(device: Path) -> list[Path]:
    """The devices of its group that have a driver. A bridge's does no DMA, and may stay."""
    members = sorted(path.resolve() for path in (device / "iommu_group/devices").iterdir())
    return [m for m in members if (m / "driver").exists() and not _is_of_class(m, _BRIDGE)]


def _is_of_class(device: Path, prefix: str) -> bool:
    return (read_file(device / "class") or "").startswith(prefix)


def _reasons_to_refuse(device: Path, interface: str) -> Iterator[str]:
    """What unbinding the group's drivers would take from somebody."""
    for member in _driven(device):
        ports = [*member.glob("net/*"), *member.glob("virtio*/net/*")]
        if not _is_of_class(member, _ETHERNET) or not ports:
            yield f"{member.name} shares its IOMMU group"
        if read_file(member / "sriov_numvfs") not in (None, "0"):
            yield f"{member.name} has virtual functions"
        for port in ports:
            if upper := next(port.glob("upper_*"), None):
                yield f"{upper.name.removeprefix('upper_')} runs on {port.name}"
            if port.name != interface and _is_in_use(port.name):
                yield f"{port.name} shares its IOMMU group, and is in use"


def _is_in_use(interface: str) -> bool:
    (link,) = json.loads(run("ip", "-json", "address", "show", "dev", interface))
    return "UP" in link["flags"] or bool(link["addr_info"])
