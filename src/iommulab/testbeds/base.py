"""Defines what every kind of testbed offers: as its inventory describes it, and once it is running."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from iommulab.hosts.ssh import Endpoint
from iommulab.model import kernels
from iommulab.model.kernels import Kernel
from iommulab.model.point import Variables
from iommulab.model.reading import Work
from iommulab.support.checks import Check
from iommulab.support.clock import Clock
from iommulab.testbeds.builds.guest_image import Image
from iommulab.testbeds.config import BootConfig, Shape
from iommulab.testbeds.inventory.loading import Inventory

# Says which of the IOMMU's counters a DUT has. It takes the test device's address and `iommulab_counter`.
CheckCounters = Callable[[Endpoint, str, str], Check]


@dataclass(frozen=True, kw_only=True)
class Estimates:
    """Says how long things take on a testbed."""

    preparing_seconds: float  # of hosts that have just booted, or are taken as they are
    reboot_seconds: float = 0
    switch_seconds: float
    guest_boot_seconds: float
    pass_overhead_seconds: float  # beside a pass's DURATION
    guest_pass_overhead_seconds: float
    # The real seconds that one second of load takes, and what each busy core after the first adds.
    slowdown: float = 1
    slowdown_per_core: float = 0
    # Of taking the hosts and putting them back.
    opening_seconds: float = 0
    closing_seconds: float = 0
    reboots_around: int = 0
    # What stored runs have shown: by experiment and whether that ran in a guest, and by kind of boot.
    overheads: Mapping[tuple[str, bool], float] = field(default_factory=dict)
    starts: Mapping[str, float] = field(default_factory=dict)
    learnt_from_runs: int = 0


@dataclass(frozen=True)
class Examination:
    """Lists what a testbed has and lacks."""

    checks: list[Check]
    obstacle: Callable[[BootConfig, Variables], str | None]  # as `Testbed.obstacle`, by what was found


class Testbed(ABC):
    """Describes a DUT and any generator, for plans and checks. `open` gives the pair that can boot."""

    __test__ = False

    name: str
    default_scale: str
    devices: Mapping[str, str]  # the DUT's, by kind, each with its address
    only_switches = False  # whether its DUT changes its mode, but never reboots
    assumptions = ""  # a sentence on what `expected` guesses
    # For the DUT's own guests: their memory, and the device that holds their disk if the DUT has one.
    guest_memory_mib: int
    guest_disk: str | None = None
    is_simulated = False  # whether its hosts keep simulated time
    simulates_iotlb = False  # whether its emulator has a model of the IOTLB, and counts its events
    samples_iotlb = False  # whether the DUT may have hardware counters for them
    # Where the controller cannot build beside a measurement, the first round's other points come first.
    measures_before_building = False
    needs_rehearsal = False  # whether a kind of step may fail on it that works elsewhere
    programs: Sequence[Path] = ()  # the user's own, to be copied to both hosts

    def __init__(self, inventory: Inventory, estimates: Estimates | None = None) -> None:
        """Takes the estimates, or else the usual ones of its kind."""
        self.estimates = estimates or self.usual_estimates(inventory)
        self.inventory, self.architecture = inventory, inventory.architecture

    @property
    def usual_device(self) -> str:
        """Gives the kind of device that a point tests unless it says otherwise."""
        return next(iter(self.devices))

    def shape_of(self, variables: Variables) -> Shape:
        """Gives what a point asks of a machine that can be made for it."""
        return ()

    def copies(self, most: int) -> list[Inventory]:
        """Gives pairs like this one that can measure side by side, or only itself."""
        return [self.inventory]

    def kernels_to_compile(self, names: Iterable[str]) -> list[str]:
        return [name for name in kernels.built_among(names) if not self.inventory.kernel(name).is_ready_made]

    @staticmethod
    @abstractmethod
    def usual_estimates(inventory: Inventory) -> Estimates:
        """Says how long things take on such a testbed, until its stored runs show better."""

    @abstractmethod
    def expected(self, variables: Variables) -> Mapping[str, object]:
        """Gives what a point's runs will show, in the columns of the claims' conditions."""

    @abstractmethod
    def check_bootable(self, config: BootConfig) -> None:
        """Raises InputError if this testbed cannot provide the configuration."""

    @abstractmethod
    def obstacle(self, config: BootConfig, variables: Variables) -> str | None:
        """Says why a point cannot be measured here, if that is known without asking a host."""

    @abstractmethod
    def pending_builds(self, kernels: Sequence[str]) -> list[str]:
        """Lists what must be built to boot these kernels, as far as is known without asking a host."""

    def build_seconds(self, configs: Collection[BootConfig]) -> float:
        """Estimates how long a campaign of these configurations waits for builds."""
        return 0

    @abstractmethod
    def nic_address(self, role: str) -> str:
        """Gives the MAC or PCI address of a host's test NIC."""

    @abstractmethod
    def examine(self, scratch: Path, check_counters: CheckCounters) -> Examination:
        """Looks at the hosts, and changes nothing."""

    @abstractmethod
    def build_kernels(self, names: Sequence[str], scratch: Path, install: bool = False) -> list[Path]:
        """Builds kernels for the DUT unless they are cached, and returns their folders."""

    def restore(self, scratch: Path) -> list[str]:
        """Undoes what a campaign that died has left, and names the hosts that needed it."""
        return []

    @abstractmethod
    def open(self, scratch: Path) -> "OpenTestbed":
        """Gets ready to boot. The caller closes the result."""


class Builds(ABC):
    """Builds what one pair needs. Each method builds unless the result is cached, and returns its folder."""

    def __init__(self, inventory: Inventory, scratch: Path) -> None:
        self._inventory, self._scratch = inventory, scratch

    @abstractmethod
    def pending(self, kernels: Sequence[str]) -> list[str]:
        """Lists what is still to be built to boot these kernels."""

    @abstractmethod
    def kernel(self, name: str) -> Path:
        """Builds a kernel for the DUT's machine."""

    @abstractmethod
    def guest_kernel(self, name: str) -> Path:
        """Builds a kernel for a guest of that machine."""

    def guest_image(self) -> Path:
        """Builds the image that such a guest boots."""
        return Image.of(self._inventory).build(self._scratch)

    def beside_measurements(self, config: BootConfig) -> Callable[[], None] | None:
        """Gives a function that builds what a configuration lacks, if it may run while the pair measures."""
        return None


class Emulator(ABC):
    """Gives what the emulator of simulated hosts knows, and they do not."""

    @abstractmethod
    def work(self) -> dict[str, Work]:
        """Gives the work of each host in use, by role."""

    @abstractmethod
    def dropped_frames(self) -> int | None:
        """Counts the frames that the NIC's own buffer could not hold. None if there is no link."""

    @abstractmethod
    def cache_sizes(self) -> dict[str, int]:
        """Gives the entries of the IOMMU's caches on this boot."""

    @abstractmethod
    def iotlb_totals(self) -> dict[str, int]:
        """Gives the counts since the boot, as `IotlbCounts` names them."""


class OpenTestbed(ABC):
    """A pair that can boot. Only `Testbed.open` makes one."""

    emulated: bool
    builds: Builds

    def __init__(self, unopened: Testbed) -> None:
        self.unopened, self.inventory = unopened, unopened.inventory
        self.name = unopened.name  # as its runs are stored
        self.architecture = unopened.architecture

    def obstacle(self, config: BootConfig, variables: Variables) -> str | None:
        """Says why a point cannot be measured here, by all that is known of the hosts before a boot."""
        return self.unopened.obstacle(config, variables)

    def claim(self, configs: Sequence[BootConfig]) -> None:  # noqa: B027
        """Takes the hosts for a campaign of these boots, or refuses before anything is changed."""

    def try_link_and_boot(self, points: Sequence[Variables]) -> None:  # noqa: B027
        """Proves that these points' frames cross the link and that the DUT can boot, unless that is done."""

    @abstractmethod
    def hardware(self) -> dict[str, Any]:
        """Gives what two pairs must share to stand in for each other."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Gives the facts that identify this testbed. If one changes, every point is new."""

    @abstractmethod
    def kernel(self, config: BootConfig) -> Kernel:
        """Gives the kernel that the DUT's machine must come up on. It is built first if need be."""

    @abstractmethod
    def boot(self, config: BootConfig) -> dict[str, Endpoint]:
        """Brings the DUT's machine up in a configuration, and returns the hosts by role."""

    @abstractmethod
    def prepare(self, endpoints: Mapping[str, Endpoint]) -> dict[str, dict[str, str]]:
        """Makes hosts that have just booted ready to measure, and returns their tuning by role."""

    def prepare_after_rebind(self, endpoints: Mapping[str, Endpoint]) -> dict[str, dict[str, str]]:
        """Prepares the hosts again, once the test device's driver has been unbound and rebound."""
        return self.prepare(endpoints)

    @abstractmethod
    def is_steady(self) -> bool:
        """Whether both hosts are still as `boot` left them, as far as their connections show."""

    def link_bps(self) -> int | None:
        """Gives the link's rate on this boot, or None where only the NIC knows it."""
        rate: int | None = self.inventory.get("link_rate")
        return rate

    def last_words(self) -> str:
        """Gives what a host that has died left on its console, where the testbed can see that."""
        return ""

    def console(self) -> str:
        """Gives the end of the DUT's console, where the testbed can see that."""
        return ""

    def clock(self) -> Clock:
        """Gives the clock that the hosts keep. It can be sent to another process."""
        return time.monotonic

    def emulator(self) -> Emulator | None:
        """Gives the emulator of this boot, or None unless the testbed `is_simulated`."""
        return None

    @abstractmethod
    def close(self) -> None:
        """Ends whatever was started, and puts the hosts back."""
