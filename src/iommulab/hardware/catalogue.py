"""The architectures that iommulab knows."""

from iommulab.hardware.architecture import Architecture
from iommulab.hardware.x86 import X86

ARCHITECTURES: tuple[Architecture, ...] = (X86(),)
DEFAULT_ARCHITECTURE = ARCHITECTURES[0]
