"""Says why a point cannot be measured on a machine, whatever the kind of testbed."""

from collections.abc import Container, Sequence

from iommulab.model import devices
from iommulab.model.architectures import Architecture
from iommulab.model.cpus import Cpu
from iommulab.model.point import Variables
from iommulab.support.errors import InputError, NotMeasurableError
from iommulab.testbeds.config import BootConfig
from iommulab.testbeds.virt import hosted


def of_machine(
    config: BootConfig, present: Container[str], architecture: Architecture, vendor: str | None
) -> str | None:
    """Goes by the kinds of device that are `present`, and the IOMMU's `vendor` if that is known."""
    if config.device not in present:
        return devices.WHY_ABSENT[config.device]
    if config.device != devices.NIC and config.hypervisor:
        return f"SETTING={config.setting} takes a NIC and a generator"
    if config.device != devices.NIC and (
        config.variant.has_huge_pages or config.variant.buffers == "batched"
    ):
        return f"VARIANT={config.variant.name} changes only a NIC's buffers"
    if ("INVALIDATION_HINT", "off") in config.variant.tunables and vendor not in (None, "intel"):
        return "only Intel's IOMMU driver can go without its invalidation hint"
    if config.hypervisor and architecture.why_no_hypervisor:
        return architecture.why_no_hypervisor
    try:
        if vendor:
            config.machine.variant.check_vendor(vendor)
    except InputError as error:
        return str(error)
    return None


def of_setting(config: BootConfig, variables: Variables, cpus: Sequence[Cpu]) -> str | None:
    """Goes by the setting, and by the machine's `cpus` once those are known."""
    reason = config.rules.obstacle(config, variables)
    if not reason and config.hypervisor and cpus:
        try:
            hosted.place(config, cpus)
        except NotMeasurableError as error:
            return str(error)
    return reason
