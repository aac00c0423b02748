"""The architectures that iommulab knows."""

from iommulab.model.architecture import Architecture
from iommulab.model.arm import Arm
from iommulab.model.x86 import X86

ARCHITECTURES: dict[str, Architecture] = {architecture.name: architecture for architecture in (X86(), Arm())}
DEFAULT_ARCHITECTURE = ARCHITECTURES[X86.name]
