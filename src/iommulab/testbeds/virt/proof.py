"""What the hypervisor and its guest must each say of themselves."""

from typing import Any

from iommulab.hosts.ssh import Endpoint
from iommulab.support.errors import MismatchError
from iommulab.testbeds.config import BootConfig
from iommulab.testbeds.virt.hosted import rules_of
from iommulab.testbeds.virt.placement import Placement

_CACHING_MODE_BIT = 1 << 7


def of_host(config: BootConfig, placed: Placement, boot_id: str, address_bits: int) -> dict[str, Any]:
    """What the machine must report."""
    guest_cpus = [[cpu] for cpu in placed.guest]
    common = {"boot_id": boot_id, "hypervisor": config.hypervisor, "guest_cpus": guest_cpus}
    return common | rules_of(config).expected_of_host(config, placed, address_bits)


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
    expected = {"hypervisor": config.hypervisor} | rules_of(config).expected_of_dut(config)
    for key, asked in expected.items():
        if found[key] != asked:
            raise MismatchError(f"{key.replace('_', ' ')} as {dut.name} sees it", asked, found[key])
    return found
