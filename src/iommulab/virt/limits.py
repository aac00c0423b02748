"""What a setting rules out, known without asking a host."""

from collections.abc import Sequence

from iommulab.model.variables import Variables, boot_config
from iommulab.support.errors import NotMeasurableError
from iommulab.virt import placement, xen

# With the value that asks for nothing.
_NOT_THROUGH_DOM0 = {"LRO": "off", "PAGE_POOL": "off", "DROP_PERCENT": 0}


def obstacle(variables: Variables, cpus: Sequence[placement.Cpu]) -> str | None:
    """`cpus` is empty while the machine is unknown."""
    config = boot_config(variables)
    if not config.hypervisor:
        return None
    if config.hypervisor == "xen" and (reason := _under_xen(variables)):
        return reason
    may_defer = config.kernel not in ("distro", "stock") and variables.get("DEFER_IN_CACHING_MODE") != "off"
    if config.hypervisor == "kvm" and config.variant.group_type == "DMA-FQ" and not may_defer:
        return "under caching mode Linux defers nothing; that takes KERNEL=lab and DEFER_IN_CACHING_MODE"
    try:
        if cpus:
            placement.place(config, cpus)
    except NotMeasurableError as error:
        return str(error)
    return None


def _under_xen(variables: Variables) -> str | None:
    if variables["VARIANT"] not in xen.DOM0_IOMMU:
        return f"Xen drives the IOMMU itself, and has only {', '.join(xen.DOM0_IOMMU)}"
    if variables.get("NIC_DRIVER") == "vfio-pci":
        return "Xen's domains have no VFIO"
    if variables["SETTING"] == "xen-dom0":
        return None if variables["KERNEL"] == "distro" else "dom0 runs the distribution's kernel"
    for name, nothing in _NOT_THROUGH_DOM0.items():
        if variables.get(name, nothing) != nothing:
            return f"{name} does not reach through dom0's bridge"
    return None
