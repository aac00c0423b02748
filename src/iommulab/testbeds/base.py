"""What the rest of iommulab may ask of a testbed."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from iommulab.inventory import provision
from iommulab.inventory.loading import Inventory
from iommulab.model.kernel_identity import Kernel
from iommulab.model.variables import Variables
from iommulab.model.variants import BootConfig
from iommulab.remote.ssh import Endpoint
from iommulab.support.checks import Check
from iommulab_analysis.records import Series

_log = logging.getLogger(__name__)


@dataclass
class IotlbCounts:
    source: str
    totals: dict[str, int] = field(default_factory=dict)  # misses, hits, invalidations and the like
    samples: list[tuple[float, dict[str, int]]] = field(default_factory=list)  # by time.monotonic
    replay_misses: dict[int, int] = field(default_factory=dict)  # by the IOTLB's entries

    def series(self, began: float) -> Series:
        """How the totals grew, on the clock of the run that began then."""
        series: Series = {"time_s": [round(when - began, 3) for when, _ in self.samples]}
        return series | {kind: [totals[kind] for _, totals in self.samples] for kind in self.totals}


class Testbed(ABC):
    """A DUT and a generator. Until `open` is called, nothing is started and no host is touched."""

    __test__ = False

    name: str
    emulated: bool
    default_scale: str
    # For the planner's estimate, in seconds.
    boot_seconds: float
    run_overhead_seconds: float
    opening_seconds: float = 0
    closing_seconds: float = 0
    guest_boot_seconds: float = 15
    guest_run_overhead_seconds: float = 1.5
    # For the DUT's own guests: their memory, and the device that holds their disk if the DUT has one.
    guest_memory_mib: int
    guest_disk: str | None = None
    # Whether counting IOTLB events slows the DUT, and so needs a pass of its own.
    traces_iotlb = False
    # Whether the DUT may have hardware counters for them.
    samples_iotlb = False
    # Where the controller cannot build beside a measurement, the first round's other points come first.
    measures_before_building = False
    # The user's own, to be copied to both hosts.
    programs: Sequence[Path] = ()

    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory
        self._is_provisioned = False

    @abstractmethod
    def check_bootable(self, config: BootConfig) -> None:
        """Raise InputError if this testbed cannot provide the configuration."""

    def seconds_to_boot(self, config: BootConfig) -> float:
        return self.boot_seconds

    def obstacle(self, variables: Variables) -> str | None:
        """Why a point cannot be measured here, if that is known without asking a host."""
        return None

    def fault(self, variables: Variables) -> str | None:
        """Why a point would fail, as `rehearse` found. Unlike an obstacle, the user can mend it."""
        return None

    def waits_for_controller(self, config: BootConfig) -> bool:
        """Whether the configuration needs a build that can run beside other measurements."""
        return False

    def build_for(self, config: BootConfig, scratch: Path) -> None:
        """Do that build, in another thread and without a word to the hosts."""
        raise NotImplementedError

    def pending_builds(self, kernels: Sequence[str]) -> list[str]:
        """What would have to be built to boot these kernels."""
        return []

    @abstractmethod
    def build_kernel(self, name: str, scratch: Path, install: bool = False) -> Path:
        """Build a kernel for the DUT unless it is cached, and return its folder."""

    @abstractmethod
    def guest_kernel(self, name: str, scratch: Path) -> Path:
        """Likewise for a guest of the DUT."""

    @abstractmethod
    def guest_image(self, scratch: Path) -> Path:
        """The folder of the image that such a guest boots."""

    @abstractmethod
    def checks(self, scratch: Path) -> list[Check]:
        """What the testbed has and lacks. Changes nothing."""

    @abstractmethod
    def open(self, scratch: Path) -> None:
        """Get ready to boot. The methods below need this first."""

    def claim(self, configs: Sequence[BootConfig]) -> None:  # noqa: B027
        """Take the hosts for a campaign of these boots, or refuse before anything is changed."""

    def rehearse(self, points: Sequence[Variables]) -> None:  # noqa: B027
        """Prove what a night of these points depends on, unless that is done. Needs `claim` first."""

    def hardware(self) -> dict[str, Any]:
        """What two pairs must share to stand in for each other."""
        return self.describe()

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """The facts that make this testbed what it is. Change one and every point is new."""

    @abstractmethod
    def kernel(self, config: BootConfig) -> Kernel:
        """One that iommulab builds needs `build_kernel` first."""

    @abstractmethod
    def nic_address(self, role: str) -> str:
        """The MAC or PCI address of a host's test NIC."""

    @abstractmethod
    def boot(self, config: BootConfig) -> dict[str, Endpoint]:
        """Bring the DUT's machine up in a configuration, and return both hosts by role."""

    @abstractmethod
    def is_steady(self) -> bool:
        """Whether both hosts are still as `boot` left them, as far as their connections show."""

    def prepare(self, endpoints: Mapping[str, Endpoint], scratch: Path) -> dict[str, dict[str, str]]:
        """Make hosts that have just booted ready to measure, and return their tuning by role."""
        if not self._is_provisioned:
            _log.info("installing the tools and configuring the link")
            provision.provision(self, endpoints, scratch)
            self._is_provisioned = True
        return {}

    def restore(self, scratch: Path) -> list[str]:
        """Undo what a campaign that died has left, and name the hosts that needed it. Needs no `open`."""
        return []

    def last_words(self) -> str:
        """What a host that has died left on its console, where the testbed can see that."""
        return ""

    def trace_iotlb(self, pci_address: str, replay_entries: int) -> AbstractContextManager[IotlbCounts]:
        """Count one device's IOTLB events while the context lasts. Only where `traces_iotlb` is set."""
        raise NotImplementedError

    @abstractmethod
    def close(self) -> None:
        """End whatever `open` and `boot` started, and put the hosts back."""
