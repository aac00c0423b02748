"""Gives a device a new IOMMU domain with no reboot, which takes its driver away for a moment."""

from iommulab.hosts import facts
from iommulab.hosts.ssh import Endpoint
from iommulab.model.variants import Variant
from iommulab.support import shell_files

_PATIENCE_SECONDS = 300
_READ_AT_BOOT = "defer_in_caching_mode"


def obstacles(dut: Endpoint, pci: str) -> list[str]:
    """Says why the drivers of a device's IOMMU group must stay bound."""
    script = shell_files.call(__file__, "list_switch_obstacles.sh", pci)
    return dut.run(f"{facts.disk_functions()}\n{script}\ntrue", root=True).splitlines()


def switch(dut: Endpoint, pci: str, variant: Variant) -> None:
    parameters = [f"{name}={value}" for name, value in variant.report.items() if name != _READ_AT_BOOT]
    script = shell_files.call(__file__, "switch_domain.sh", pci, variant.group_type, *parameters)
    dut.run(script, root=True, timeout=_PATIENCE_SECONDS)
