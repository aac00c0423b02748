"""Applies all controls to one host, and reads them back together."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import Any

from iommulab.hosts.facts import HostFacts, cpu_listing
from iommulab.hosts.ssh import Shell
from iommulab.instruments.controls.base import Control, FoundValue, SomeControl, WantedValue
from iommulab.instruments.controls.catalogue import CONTROLS
from iommulab.instruments.controls.cores import Cores
from iommulab.model.point import Variables
from iommulab.model.reading import Reading
from iommulab.support.errors import MismatchError

# Questions print a file's first line with this, which spares them a fork of cat.
_SHOW = 'show() { read -r line <"$1"; echo "$line"; }'


class Wanted(SimpleNamespace):
    """Holds what a point asks of each control, by the control's name."""

    def of(self, kind: type[Control[WantedValue, Any]]) -> WantedValue:
        value: WantedValue = getattr(self, kind.name)
        return value


class State:
    """Holds what every control found in one read-back."""

    def __init__(self, controls: Sequence[Control[Any, Any]]) -> None:
        self._found = {type(control): control.found for control in controls}
        self._proof = {key: value for control in controls for key, value in control.proof().items()}

    def of(self, kind: type[Control[Any, FoundValue]]) -> FoundValue:
        found: FoundValue = self._found[kind]
        return found

    def proof(self) -> dict[str, Any]:
        return dict(self._proof)


class HostControls:
    """Applies every control to one host. What a point leaves unset goes back to its value at boot."""

    def __init__(
        self,
        shell: Shell,
        facts: HostFacts,
        stays_near: bool = False,
        role: str = "dut",
        tune_again: Callable[[], object] = lambda: None,
    ) -> None:
        """Reads the host's state. With `stays_near`, a point without CORES keeps to the NIC's NUMA node."""
        self.shell, self.facts, self.stays_near, self.role = shell, facts, stays_near, role
        self.tune_again = tune_again
        self.device_name = f"{facts.device.driver.name or 'the NIC'} on {shell.name}"
        self._controls = [kind(self) for kind in CONTROLS if isinstance(facts.device, kind.device_kind)]
        self.read()
        self.at_boot = self.state
        for control in self._controls:
            control.at_boot = control.found

    def control(self, kind: type[SomeControl]) -> SomeControl:
        return next(control for control in self._controls if isinstance(control, kind))

    def wanted(self, variables: Variables) -> Wanted:
        return Wanted(**{control.name: control.want(variables) for control in self._controls})

    def apply(self, wanted: Wanted) -> None:
        """Changes what differs from the last read-back, and proves the result."""
        self._aim_at(wanted)
        await_device = self.facts.device.await_ready()
        for control in self._controls:
            if control.prepare():
                self.read(await_device)
        commands = self._restarts()
        has_restarted = bool(commands)
        for control in self._controls:
            commands += control.changes(has_restarted)
        if commands:
            self.read(*commands, await_device)
        for control in self._controls:
            if commands := control.settle():
                self.read(*commands)
        self.verify(wanted)

    def apply_again(self) -> None:
        """Reads back and applies the same point again, after something else has had the device."""
        self.read()
        self.apply(self._wanted)

    def read_back(self, wanted: Wanted) -> None:
        self._aim_at(wanted)
        self.read()

    def read(self, *first: str) -> None:
        """Runs these commands, and then asks every control's questions."""
        questions: dict[str, str] = {}
        for control in self._controls:
            questions |= control.questions()
        answers = self.shell.query(questions, first="\n".join([_SHOW, *first]))
        for control in self._controls:
            control.found = control.parse(answers)
        self.state = State(self._controls)

    def verify(self, wanted: Wanted) -> None:
        """Raises unless the last read-back shows what is wanted."""
        self._aim_at(wanted)
        for control in self._controls:
            for what, asked, found in control.comparisons():
                if asked != found:
                    raise MismatchError(f"{what} on {self.shell.name}", asked, found)
        for control in self._controls:
            control.check_possible()

    @contextmanager
    def during_run(self) -> Iterator[dict[str, Any]]:
        """Gives what the controls add to the run's proof."""
        proof: dict[str, Any] = {}
        with ExitStack() as stack:
            for control in self._controls:
                proof |= stack.enter_context(control.during_run())
            yield proof

    def check_pass(self, variables: Variables, reading: Reading) -> None:
        for control in self._controls:
            control.check_pass(variables, reading)

    def reading(
        self, variables: Variables, before: Mapping[str, State], after: Mapping[str, State]
    ) -> Reading:
        """Computes the controls' metrics of a run, from each role's states around it."""
        reading = Reading()
        for control in self._controls:
            first = {role: state.of(type(control)) for role, state in before.items()}
            last = {role: state.of(type(control)) for role, state in after.items()}
            reading.merge(control.reading(variables, first, last))
        return reading

    def _aim_at(self, wanted: Wanted) -> None:
        self._wanted = wanted
        for control in self._controls:
            control.wanted = wanted.of(type(control))

    def _restarts(self) -> list[str]:
        restarts = dict.fromkeys(command for control in self._controls for command in control.restarts())
        if not restarts:
            return []
        before = [command for control in reversed(self._controls) for command in control.before_restart()]
        # On the point's cores, or their caches would keep half-used pages cut for the last MTU.
        cpus = cpu_listing(self.control(Cores).wanted)
        return [*before, *(f"taskset -c {cpus} {command}" for command in restarts)]
