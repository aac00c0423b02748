"""Defines the interface of a control. docs/architecture.md shows how to write one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, Generic, Protocol, TypeVar, cast

from iommulab.hosts.facts import HostFacts
from iommulab.hosts.ssh import Shell
from iommulab.model.devices import Device, Nic
from iommulab.model.point import Variable, Variables
from iommulab.model.reading import Reading

WantedValue = TypeVar("WantedValue")
FoundValue = TypeVar("FoundValue")
SomeControl = TypeVar("SomeControl", bound="Control[Any, Any]")

Answers = Mapping[str, str]
# What is compared, what was asked for, and what was found.
Comparisons = Iterator[tuple[str, object, object]]


class Host(Protocol):
    """Lists what a control may use of the host that it serves."""

    role: str
    shell: Shell
    facts: HostFacts
    device_name: str  # for messages
    stays_near: bool  # whether a point that sets no cores keeps to the device's NUMA node
    tune_again: Callable[[], object]  # once the device's driver has been bound anew

    def control(self, kind: type[SomeControl]) -> SomeControl: ...

    def read(self, *first: str) -> None: ...

    def apply_again(self) -> None: ...


class Control(ABC, Generic[WantedValue, FoundValue]):
    """Sets and proves one thing that a run's variables ask for, on one host for one boot.

    The five abstract methods say what is wanted, read it back and prove it. The others make the change, and
    are called in the order in which they stand here. Those that return commands share one round trip.
    """

    name: ClassVar[str]
    variables: ClassVar[Mapping[str, Variable]] = {}
    device_kind: ClassVar[type[Device]] = Nic

    wanted: WantedValue
    at_boot: FoundValue
    found: FoundValue  # at the last read-back

    def __init__(self, host: Host) -> None:
        self.host = host
        self.device = cast(Nic, host.facts.device)  # of `device_kind`, which is a NIC for nearly all

    @abstractmethod
    def want(self, variables: Variables) -> WantedValue:
        """Gives what a point asks for, or else the boot's value. Raises NotMeasurableError if impossible."""

    @abstractmethod
    def questions(self) -> dict[str, str]:
        """Gives the commands that read it back, by name; equal names run once. Builtins spare a slow fork."""

    @abstractmethod
    def parse(self, answers: Answers) -> FoundValue:
        """Reads the output of the questions."""

    @abstractmethod
    def comparisons(self) -> Comparisons:
        """Yields what must match before the run and after it, or the run fails."""

    @abstractmethod
    def proof(self) -> dict[str, Any]:
        """Gives what the run's record keeps of the last read-back."""

    def prepare(self) -> bool:
        """Makes a change that needs a round trip of its own. Returns whether it made one."""
        return False

    def restarts(self) -> list[str]:
        """Gives commands that make the driver set the device up anew."""
        return []

    def before_restart(self) -> list[str]:
        """Gives commands that undo what must not be there at a restart. The last control's run first."""
        return []

    def changes(self, has_restarted: bool) -> list[str]:
        """Gives commands that need no restart, or that a restart undoes."""
        return []

    def settle(self) -> list[str]:
        """Gives commands that depend on what the others came to, and so follow a read-back."""
        return []

    def check_possible(self) -> None:
        """Raises NotMeasurableError where the read-back shows that the host cannot give what is wanted."""

    def during_run(self) -> AbstractContextManager[dict[str, Any]]:
        """Holds a change that lasts only for the run, and gives what the run's proof says of it."""
        return nullcontext({})

    def check_pass(self, variables: Variables, reading: Reading) -> None:
        """Raises MismatchError where a pass's numbers belie the read-back."""

    def reading(
        self, variables: Variables, before: Mapping[str, FoundValue], after: Mapping[str, FoundValue]
    ) -> Reading:
        """Computes metrics over all passes of a run, from each role's read-backs around them."""
        return Reading()
