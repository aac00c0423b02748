"""A testbed that is open, and so can build, boot and be measured on."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from iommulab.model.kernel_identity import Kernel
from iommulab.model.point import Variables
from iommulab.model.reading import Effort, IotlbCounts
from iommulab.remote.ssh import Endpoint
from iommulab.testbeds.unopened import Testbed
from iommulab.virt.base import BootConfig

# Counts one device's IOTLB events while its context lasts. It takes the PCI address, and the entries of the
# replayed IOTLB and of each cache above it.
Tracer = Callable[[str, int, int], AbstractContextManager[IotlbCounts]]


class Builds(ABC):
    """What is built for one pair. Each method builds unless the result is cached, and returns its folder."""

    @abstractmethod
    def pending(self, kernels: Sequence[str]) -> list[str]:
        """What is still to be built to boot these kernels."""

    @abstractmethod
    def kernel(self, name: str) -> Path:
        """A kernel for the DUT's machine."""

    @abstractmethod
    def guest_kernel(self, name: str) -> Path:
        """A kernel for a guest of that machine."""

    @abstractmethod
    def guest_image(self) -> Path:
        """The image that such a guest boots."""

    def beside_measurements(self, config: BootConfig) -> Callable[[], None] | None:
        """A function that builds what a configuration lacks, if that may run while the pair measures."""
        return None


class OpenTestbed(ABC):
    """A pair that can boot. Only `Testbed.open` makes one."""

    emulated: bool
    builds: Builds

    def __init__(self, unopened: Testbed) -> None:
        self.unopened, self.inventory = unopened, unopened.inventory
        self.name = unopened.name  # as its runs are stored
        self.architecture = unopened.architecture

    def obstacle(self, variables: Variables) -> str | None:
        """Why a point cannot be measured here, by all that is known of the hosts before a boot."""
        return self.unopened.obstacle(variables)

    def claim(self, configs: Sequence[BootConfig]) -> None:  # noqa: B027
        """Takes the hosts for a campaign of these boots, or refuses before anything is changed."""

    def rehearse(self, points: Sequence[Variables]) -> None:  # noqa: B027
        """Proves what a night of these points depends on, unless that is done."""

    def fault(self, variables: Variables) -> str | None:
        """Why a point would fail, as `rehearse` found. Unlike an obstacle, the user can mend it."""
        return None

    @abstractmethod
    def hardware(self) -> dict[str, Any]:
        """What two pairs must share to stand in for each other."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """The facts that make this testbed what it is. Change one and every point is new."""

    @abstractmethod
    def kernel(self, config: BootConfig) -> Kernel:
        """The kernel that the DUT's machine must come up on. It is built first if need be."""

    @abstractmethod
    def boot(self, config: BootConfig) -> dict[str, Endpoint]:
        """Brings the DUT's machine up in a configuration, and returns the hosts by role."""

    @abstractmethod
    def prepare(self, endpoints: Mapping[str, Endpoint]) -> dict[str, dict[str, str]]:
        """Makes hosts that have just booted ready to measure, and returns their tuning by role."""

    def prepare_after_switch(self, endpoints: Mapping[str, Endpoint]) -> dict[str, dict[str, str]]:
        """As `prepare`, once the DUT's test device has been taken from its driver and given back."""
        return self.prepare(endpoints)

    @abstractmethod
    def is_steady(self) -> bool:
        """Whether both hosts are still as `boot` left them, as far as their connections show."""

    def last_words(self) -> str:
        """What a host that has died left on its console, where the testbed can see that."""
        return ""

    def console(self) -> str:
        """The end of the DUT's console, where the testbed can see that."""
        return ""

    def tracer(self) -> Tracer | None:
        """The emulator's count of IOTLB events, or None unless the testbed `traces_iotlb`."""
        return None

    def effort_at_rest(self, patience_seconds: float) -> Effort | None:
        """Waits for a counted DUT to have nothing to do. None if it stays busy."""
        return None

    @abstractmethod
    def close(self) -> None:
        """Ends whatever was started, and puts the hosts back."""
