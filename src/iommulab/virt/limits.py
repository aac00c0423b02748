"""What a setting rules out, known without asking a host."""

from collections.abc import Sequence

from iommulab.hardware.cpus import Cpu
from iommulab.model.point import Variables
from iommulab.support.errors import NotMeasurableError
from iommulab.virt import hosted
from iommulab.virt.base import boot_config


def obstacle(variables: Variables, cpus: Sequence[Cpu]) -> str | None:
    """`cpus` is empty while the machine is unknown."""
    config = boot_config(variables)
    reason = config.rules.obstacle(config, variables)
    if not reason and config.hypervisor and cpus:
        try:
            hosted.place(config, cpus)
        except NotMeasurableError as error:
            return str(error)
    return reason
