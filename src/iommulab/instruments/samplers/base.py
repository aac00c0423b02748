"""Defines the interface of a sampler. docs/architecture.md shows how to write one."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from iommulab.hosts.ssh import Endpoint
from iommulab.model.execution import Edge, Execution, Output
from iommulab.model.point import Variable, Variables
from iommulab.model.reading import Reading
from iommulab.support.clock import Clock
from iommulab.testbeds.base import Emulator
from iommulab.testbeds.virt.hypervisor import Hypervisor

Taken = TypeVar("Taken")


class Abilities(Protocol):
    """Says what is known of a testbed before it is opened."""

    is_simulated: bool
    simulates_iotlb: bool


@dataclass(frozen=True)
class Machine:
    """The DUT's machine on one boot. Where the DUT is a guest, this is its host."""

    endpoint: Endpoint
    pci: str  # the address by which the machine's IOMMU knows the device
    translates: bool
    hypervisor: Hypervisor | None
    counter: str | None  # the hardware counter that the inventory asks for; None where there can be none
    emulator: Emulator | None
    clock: Clock
    dut: Endpoint  # where the point's scripts run


@dataclass
class Pass:
    """One execution of a point's scripts, once it has ended."""

    execution: Execution
    reading: Reading  # of its scripts, and of the samplers so far
    cpus: Collection[int]  # the DUT's, for this point
    raw: dict[str, Any]  # is stored with its output
    proof: dict[str, Any] = field(default_factory=dict)  # is stored with the run's


class Sampler(ABC, Generic[Taken]):
    """Watches passes from outside the point's scripts, for one boot."""

    variables: ClassVar[Mapping[str, Variable]] = {}
    own_pass: ClassVar[str] = ""  # one that slows the DUT names a further pass, which is not timed
    follows_edges: ClassVar[bool] = False  # whether a pass pauses for `at_edge`

    def __init__(self, machine: Machine) -> None:
        self.machine = machine

    @classmethod
    @abstractmethod
    def applies(cls, variables: Variables, testbed: Abilities) -> bool:
        """Whether it watches this point."""

    @abstractmethod
    def watch(self, variables: Variables) -> AbstractContextManager[Taken]:
        """Watches one pass, for as long as the context lasts."""

    def at_edge(self, taken: Taken, edge: Edge) -> None:
        """Takes a sample at either end of the load, while the pass waits."""

    @abstractmethod
    def read(self, taken: Taken, done: Pass) -> Reading:
        """Turns what `watch` gave into metrics, or into the reasons why there are none."""


class ScriptSampler(ABC):
    """Reads the output of a sampler that is one of the point's scripts, from an include of counters/."""

    script_name: ClassVar[str]
    counts_device_bytes: ClassVar[bool] = False  # whether it is the second witness of a tool's payload

    @abstractmethod
    def read(self, output: Output, execution: Execution, cpus: Collection[int]) -> Reading:
        """Turns the script's output into metrics. `cpus` are the DUT's for this point."""
