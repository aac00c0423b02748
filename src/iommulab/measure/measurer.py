"""One run: apply the point's controls, run its passes, and prove that nothing moved meanwhile."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from iommulab import parsers
from iommulab.hosts.facts import cpu_listing
from iommulab.instruments.controls import catalogue as controls
from iommulab.instruments.controls.applying import State, Wanted
from iommulab.instruments.controls.cores import Cores
from iommulab.instruments.controls.domain import Domain
from iommulab.instruments.samplers.base import Machine
from iommulab.instruments.samplers.catalogue import SAMPLERS
from iommulab.measure.booted import BootedHost, BootedPair
from iommulab.measure.passes import TIMED, Passes
from iommulab.model import variants
from iommulab.model.point import Variables
from iommulab.model.reading import Reading
from iommulab.npf.client import Npf
from iommulab.npf.messages import Execute
from iommulab.planning.plan import PlannedRun
from iommulab.support.errors import DisturbedError, LabError, NotMeasurableError
from iommulab.testbeds.base import OpenTestbed
from iommulab.testbeds.config import BootConfig
from iommulab.testbeds.virt import hosted
from iommulab_analysis.store import witness
from iommulab_analysis.store.records import Run

_MOST_WARNING_LINES = 200


@dataclass
class Attempt:
    """What a run leaves besides its record."""

    raw: dict[str, Any] = field(default_factory=dict)
    was_disturbed: bool = False  # it failed, and not by a fault of its scripts


class Measurer:
    """Measures runs on one boot."""

    def __init__(self, testbed: OpenTestbed, npf: Npf, pair: BootedPair) -> None:
        self._testbed, self._npf, self._pair = testbed, npf, pair
        self._link_bps = testbed.link_bps() or pair.nic_owner.facts.link_bps
        machine = _machine(testbed, pair)
        self._samplers = [kind(machine) for kind in SAMPLERS]
        self._initialised: set[str] = set()  # experiments

    def measure(self, planned: PlannedRun, run: Run) -> Attempt:
        """Fills in the run's record, whatever happens to it."""
        attempt = Attempt()
        try:
            reading, run.proof = self._measure(planned, attempt.raw)
            run.metrics, run.unmeasured = reading.metrics, reading.unmeasured
        except NotMeasurableError as error:
            run.status, run.reason = "not_measurable", str(error)
        except LabError as error:
            run.status, run.reason = "failed", str(error)
            attempt.was_disturbed = isinstance(error, DisturbedError)
            # A tool that hung outside its script's process group would disturb the next run.
            if any(self._pair.on_both(lambda host: host.workspace.end_strays()).values()):
                self._initialised.clear()
        warnings = self._pair.new_kernel_warnings()
        if expected := parsers.EXPECTED_WARNINGS.get(run.proof.get("workload_tool", "")):
            warnings = [line for line in warnings if not expected.search(line)]
        run.kernel_warnings = warnings[:_MOST_WARNING_LINES]
        if fault := witness.device_fault(warnings, self._device_names()):
            run.status, run.reason, run.metrics, run.unmeasured = "failed", fault, {}, {}
            attempt.was_disturbed = True
        return attempt

    def _device_names(self) -> list[str]:
        names = (name for host in self._pair.hosts for name in host.facts.device.names_in_log())
        return sorted(set(filter(None, names)))

    def _measure(self, planned: PlannedRun, raw: dict[str, Any]) -> tuple[Reading, dict[str, Any]]:
        """Returns the run's reading and its proof."""
        pair, variables = self._pair, planned.variables
        if "RATE" in variables and not self._link_bps:
            raise NotMeasurableError("the NIC does not report its rate; set iommulab_link_rate")
        wanted = apply_controls(pair, variables)
        before = self._states()
        passes = self._passes(planned, wanted, raw)
        try:
            with pair.dut.controls.during_run() as proof_of_controls:
                if (
                    planned.experiment.description.has_init
                    and planned.experiment.name not in self._initialised
                ):
                    passes.initialise()
                    self._initialised.add(planned.experiment.name)
                reading = passes.run()
        except LabError:
            # The kernel's log may explain the failure, if the hosts still answer.
            if pair.is_on_this_boot():
                pair.on_both(lambda host: host.controls.read())
            raise
        self._verify_after_run(wanted)
        reading.merge(pair.dut.controls.reading(variables, before, self._states()))
        raw[TIMED]["series"] |= reading.series
        proof = (
            self._proof_of_hosts(planned)
            | proof_of_controls
            | passes.proof
            | self._proof_of_setting(planned.config)
        )
        return reading, proof | reading.proof | {"workload_tool": "+".join(reading.tools)}

    def _states(self) -> dict[str, State]:
        return {host.role: host.controls.state for host in self._pair.hosts}

    def _passes(self, planned: PlannedRun, wanted: Mapping[str, Wanted], raw: dict[str, Any]) -> Passes:
        dut, variables = self._pair.dut, planned.variables
        targets = {host.role: host.target(wanted[host.role]) for host in (dut, self._pair.generator) if host}
        spare = [cpu for cpu in dut.facts.online_cpus if cpu not in wanted["dut"].of(Cores)]
        for_scripts = {**variables, "LINK_BPS": self._link_bps or 0, "SPARE_CPUS": cpu_listing(spare)}
        for_scripts |= dut.facts.device.script_variables()
        return Passes(
            npf=self._npf,
            planned=planned,
            request=Execute(planned.experiment.script, for_scripts, targets, self._testbed.clock()),
            cpus=wanted["dut"].of(Cores),
            samplers=[
                sampler for sampler in self._samplers if sampler.applies(variables, self._testbed.unopened)
            ],
            check=lambda reading: dut.controls.check_pass(_share(self._pair, dut, variables), reading),
            raw=raw,
        )

    def _verify_after_run(self, wanted: Mapping[str, Wanted]) -> None:
        self._pair.on_both(lambda host: host.controls.read())
        for host in self._pair.hosts:
            try:
                host.controls.verify(wanted[host.role])
            except LabError as error:
                raise LabError(f"after the run, {error}") from None

    def _proof_of_hosts(self, planned: PlannedRun) -> dict[str, Any]:
        domain = self._pair.dut.controls.state.of(Domain)
        return {
            "kernel": self._pair.dut.facts.release,
            "iommu_group_type": domain.group_type,
            "iommu_mode": variants.name_found(
                domain.group_type, domain.lab_report, planned.experiment.variants
            ),
            "lab_report": domain.lab_report,
            "link_bps": self._link_bps,
            "device_names": self._device_names(),
            **{role: state.proof() for role, state in self._states().items()},
        }

    def _proof_of_setting(self, config: BootConfig) -> dict[str, Any]:
        hypervisor = self._pair.hypervisor
        if not hypervisor:
            return {}
        hypervisor.verify()
        proof: dict[str, Any] = {"setting": {"host": hypervisor.state, "dut": self._pair.setting_proof}}
        if variant := hosted.rules_of(config).variant_found(hypervisor.state):
            proof["iommu_mode"] = variant
        return proof


def apply_controls(pair: BootedPair, variables: Variables) -> dict[str, Wanted]:
    """Gives both hosts a point's run variables, and returns what each was asked for."""
    wanted = {host.role: host.controls.wanted(_share(pair, host, variables)) for host in pair.hosts}
    pair.on_both(lambda host: host.controls.apply(wanted[host.role]))
    return wanted


def _share(pair: BootedPair, host: BootedHost, variables: Variables) -> Variables:
    """Gives the variables that apply to a host."""
    if host is pair.nic_owner:
        return variables
    names = [name for name, variable in controls.VARIABLES.items() if host.role in variable.also_for]
    return {name: variables[name] for name in names if name in variables}


def _machine(testbed: OpenTestbed, pair: BootedPair) -> Machine:
    hypervisor, traits = pair.hypervisor, testbed.unopened
    return Machine(
        endpoint=hypervisor.endpoint if hypervisor else pair.dut.endpoint,
        pci=hypervisor.pci if hypervisor else pair.dut.facts.pci,
        translates=pair.machine_translates,
        hypervisor=hypervisor,
        counter=testbed.inventory.get("counter", "auto") if traits.samples_iotlb else None,
        emulator=testbed.emulator(),
        clock=testbed.clock(),
        dut=pair.dut.endpoint,
    )
