"""A testbed as its inventory describes it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from iommulab.inventory.loading import Inventory
from iommulab.model import kernels
from iommulab.model.point import Variables
from iommulab.support.checks import Check
from iommulab.virt.base import BootConfig

if TYPE_CHECKING:
    from iommulab.testbeds.opened import OpenTestbed


@dataclass(frozen=True)
class Examination:
    """What a testbed has and lacks."""

    checks: list[Check]
    obstacle: Callable[[Variables], str | None]  # as `Testbed.obstacle`, by what was found


class Testbed(ABC):
    """A DUT and any generator. It holds nothing open, and has no way to boot: `open` gives what has."""

    __test__ = False

    name: str
    default_scale: str
    devices: Mapping[str, str]  # the DUT's, by kind, each with its address
    only_switches = False  # whether its DUT changes its mode, but never reboots
    # For the planner's estimate.
    boot_seconds: float
    run_overhead_seconds: float
    switch_seconds: float = 20
    own_reboots = 0  # those of opening and closing
    opening_seconds: float = 0
    closing_seconds: float = 0
    guest_boot_seconds: float = 15
    guest_run_overhead_seconds: float = 1.5
    # What its stored runs have shown: by experiment and whether that ran in a guest, and by kind of boot.
    overheads_learnt: Mapping[tuple[str, bool], float] = {}
    starts_learnt: Mapping[str, float] = {}
    # What its runs will show, in the columns of the claims' conditions, and a sentence on what is guessed.
    expected: Mapping[str, object] = {}
    assumptions = ""
    # For the DUT's own guests: their memory, and the device that holds their disk if the DUT has one.
    guest_memory_mib: int
    guest_disk: str | None = None
    traces_iotlb = False  # whether its emulator can count IOTLB events
    counts_instructions = False
    samples_iotlb = False  # whether the DUT may have hardware counters for them
    # Where the controller cannot build beside a measurement, the first round's other points come first.
    measures_before_building = False
    programs: Sequence[Path] = ()  # the user's own, to be copied to both hosts

    def __init__(self, inventory: Inventory) -> None:
        self.inventory, self.architecture = inventory, inventory.architecture

    @property
    def usual_device(self) -> str:
        """The kind that a point has unless it says otherwise."""
        return next(iter(self.devices))

    def kernels_to_compile(self, names: Iterable[str]) -> list[str]:
        ready_made = [name for name, own in self.inventory.own_kernels.items() if own.is_ready_made]
        return [name for name in kernels.built_among(names) if name not in ready_made]

    @abstractmethod
    def check_bootable(self, config: BootConfig) -> None:
        """Raises InputError if this testbed cannot provide the configuration."""

    def seconds_to_boot(self, config: BootConfig) -> float:
        return self.boot_seconds

    @abstractmethod
    def obstacle(self, variables: Variables) -> str | None:
        """Why a point cannot be measured here, if that is known without asking a host."""

    @abstractmethod
    def pending_builds(self, kernels: Sequence[str]) -> list[str]:
        """What would have to be built to boot these kernels, as far as is known without asking a host."""

    def build_seconds(self, configs: Collection[BootConfig]) -> float:
        """For how long a campaign of these configurations waits for builds."""
        return 0

    @abstractmethod
    def nic_address(self, role: str) -> str:
        """The MAC or PCI address of a host's test NIC."""

    @abstractmethod
    def examine(self, scratch: Path) -> Examination:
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
