"""What the hypervisor and its guest must each say of themselves."""

from typing import Any

from iommulab.model.variants import BootConfig
from iommulab.remote.ssh import Endpoint
from iommulab.support.errors import MismatchError
from iommulab.virt import xen
from iommulab.virt.placement import Placement

_CACHING_MODE_BIT = 1 << 7


def viommu(config: BootConfig, address_bits: int) -> dict[str, Any] | None:
    """The properties of QEMU's device."""
    if config.variant.group_type == "none":
        return None
    properties = {"caching-mode": True, "aw-bits": address_bits, "sidecore": config.has_poller}
    return properties | ({"sidecore-sleep-us": config.sidecore_sleep_us} if config.has_poller else {})


def of_host(config: BootConfig, placed: Placement, boot_id: str, address_bits: int) -> dict[str, Any]:
    expected: dict[str, Any] = {"boot_id": boot_id, "hypervisor": config.hypervisor}
    expected["guest_cpus"] = [[cpu] for cpu in placed.guest]
    if config.hypervisor == "xen":
        return expected | {
            "dom0_iommu": xen.DOM0_IOMMU[config.variant.name][1],
            "dom0_cpus": [[cpu] for cpu in range(config.cores)],
            "nic_is_bridged": config.has_guest,
        }
    device = viommu(config, address_bits)
    return expected | {
        "iommu_group_type": config.machine.variant.group_type,
        "nic_driver": "vfio-pci",
        "nic_is_assigned": True,
        "poller_cpus": [[cpu] for cpu in placed.poller],
        "viommu": device and device | ({"sidecore-shared": True} if config.has_poller else {}),
    }


def of_dut(dut: Endpoint, config: BootConfig) -> dict[str, Any]:
    """Raises MismatchError unless the system that NPF reaches is the setting's."""
    answers = dut.query(
        {
            "xen": "cat /sys/hypervisor/type 2>/dev/null || true",
            "clocks": "cat /sys/devices/system/clocksource/clocksource0/available_clocksource",
            "vif": "[ ! -e /sys/bus/xen/devices/vif-0 ] || echo guest",
            "capabilities": "cat /sys/class/iommu/*/intel-iommu/cap 2>/dev/null || true",
        }
    )
    found = {
        "hypervisor": answers["xen"] or ("kvm" if "kvm-clock" in answers["clocks"] else "none"),
        "has_paravirtual_nic": bool(answers["vif"]),
        "caching_mode": [bool(int(word, 16) & _CACHING_MODE_BIT) for word in answers["capabilities"].split()],
    }
    expected = {
        "hypervisor": config.hypervisor,
        "has_paravirtual_nic": config.setting == "xen-domu",
        "caching_mode": [True] if config.hypervisor == "kvm" and config.variant.group_type != "none" else [],
    }
    for key, asked in expected.items():
        if found[key] != asked:
            raise MismatchError(f"{key.replace('_', ' ')} as {dut.name} sees it", asked, found[key])
    return found
