"""The architectures that iommulab knows."""

from iommulab.hardware.architecture import Architecture
from iommulab.hardware.arm import Arm
from iommulab.hardware.x86 import X86

ARCHITECTURES: dict[str, Architecture] = {own.name: own for own in (X86(), Arm())}
DEFAULT_ARCHITECTURE = ARCHITECTURES[X86.name]
