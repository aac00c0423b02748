"""One run: apply the point's settings, have NPF run it, prove that nothing moved, and judge it."""

import dataclasses
import functools
from typing import Any

from iommulab.boot.pair import BootedHost, BootedPair
from iommulab.controls import drops, page_pool, vfio
from iommulab.controls.applying import Settings
from iommulab.counters import iotlb_replay, probing
from iommulab.counters import reading as counted
from iommulab.counters.base import Counter
from iommulab.counters.perf_counter import AmdCounter
from iommulab.counters.sampling import Sampling
from iommulab.measure import iterations, judge
from iommulab.model import variants
from iommulab.model.variables import Variables
from iommulab.npf.client import Npf
from iommulab.npf.messages import Execute, Execution, Output
from iommulab.parsers import exposure
from iommulab.parsers.samples import Sample
from iommulab.planning import plan
from iommulab.planning.plan import PlannedRun
from iommulab.support.errors import LabError, NotMeasurableError
from iommulab.testbeds.base import Testbed
from iommulab.virt import metrics as virt_metrics
from iommulab.virt import xen
from iommulab_analysis.records import Run

_MOST_WARNING_LINES = 200
_HYPERVISOR_PERIOD_SECONDS = 0.5
_OF_THE_COUNTER = ("iotlb_source", "iotlb_replay_entries", "running_totals_checked")


class Measurer:
    """Measures runs on one boot."""

    def __init__(self, testbed: Testbed, npf: Npf, pair: BootedPair) -> None:
        self._testbed, self._npf, self._pair = testbed, npf, pair
        self._link_bps = testbed.describe().get("link_bps") or pair.nic_owner.facts.link_bps
        # The machine's IOMMU knows the NIC by its address there, not in a guest.
        below = pair.hypervisor
        self._machine, self._pci = (
            (below.endpoint, below.pci) if below else (pair.dut.endpoint, pair.dut.facts.pci)
        )
        self._initialised: set[str] = set()

    def measure(self, planned: PlannedRun, run: Run) -> dict[str, Any]:
        """Fill in the run's record, whatever happens to it, and return its raw output."""
        raw: dict[str, Any] = {}
        try:
            reading = self._measure(planned, run, raw)
            run.metrics, run.unmeasured = reading.metrics, reading.unmeasured
        except NotMeasurableError as error:
            run.status, run.reason = "not_measurable", str(error)
        except LabError as error:
            run.status, run.reason = "failed", str(error)
            # A tool that hung outside its script's process group would disturb the next run.
            if any(self._pair.on_both(lambda host: host.workspace.end_strays()).values()):
                self._initialised.clear()
        warnings = self._pair.new_kernel_warnings()
        if run.proof.get("workload_tool") == exposure.NAME:
            warnings = [line for line in warnings if not exposure.OWN_FAULT.search(line)]
        run.kernel_warnings = warnings[:_MOST_WARNING_LINES]
        return raw

    def _measure(self, planned: PlannedRun, run: Run, raw: dict[str, Any]) -> judge.Reading:
        pair, variables = self._pair, planned.variables
        if "RATE" in variables and not self._link_bps:
            raise NotMeasurableError("the NIC does not report its rate; set iommulab_link_rate")
        wanted = {host.role: host.settings.wanted(self._share(host, variables)) for host in pair.hosts}
        pair.on_both(lambda host: host.settings.apply(wanted[host.role]))
        before = {host.role: host.settings.state for host in pair.hosts}
        try:
            with vfio.lend(pair.dut, wanted["dut"], variables) as driver:
                reading = self._run_passes(planned, wanted, raw)
        except LabError:
            # The kernel's log may explain the failure, if the hosts still answer.
            if pair.is_on_this_boot():
                pair.on_both(lambda host: host.settings.read_back(wanted[host.role]))
            raise
        pair.on_both(lambda host: host.settings.read_back(wanted[host.role]))
        for host in pair.hosts:
            try:
                host.settings.verify(wanted[host.role])
            except LabError as error:
                raise LabError(f"after the run, {error}") from None
        after = {host.role: host.settings.state for host in pair.hosts}
        state = after["dut"]
        if wanted["dut"].page_pool:
            reading.merge(page_pool.reading(before["dut"], state))
        if "DROP_PERCENT" in variables:
            reading.merge(drops.reading(before, after))
        run.proof = {
            "kernel": pair.dut.facts.release,
            "iommu_group_type": state.group_type,
            "iommu_mode": variants.name_found(state.group_type, state.lab_report),
            "lab_report": state.lab_report,
            "link_bps": self._link_bps,
            "nic_driver": driver,
            "workload_tool": "+".join(reading.tools),
        } | {host.role: host.settings.state.proof() for host in pair.hosts}
        run.proof |= {key: raw[key] for key in _OF_THE_COUNTER if key in raw}
        if pair.hypervisor:
            pair.hypervisor.verify()
            run.proof["setting"] = {"host": pair.hypervisor.state, "dut": pair.setting_proof}
            if "dom0_iommu" in pair.hypervisor.state:
                run.proof["iommu_mode"] = xen.variant_found(pair.hypervisor.state["dom0_iommu"])
        return reading

    def _share(self, host: BootedHost, variables: Variables) -> Variables:
        """The variables that apply to a host."""
        if host is self._pair.nic_owner:
            return variables
        names = ("MTU", "CORES", "TSO") if host is self._pair.dut else ("MTU",)
        return {name: variables[name] for name in names if name in variables}

    def _run_passes(
        self, planned: PlannedRun, wanted: dict[str, Settings], raw: dict[str, Any]
    ) -> judge.Reading:
        experiment, pair, dut = planned.experiment, self._pair, wanted["dut"]
        request = Execute(
            experiment.script,
            planned.variables | {"LINK_BPS": self._link_bps or 0},
            {host.role: host.target(wanted[host.role]) for host in (pair.dut, pair.generator)},
        )
        beneath: dict[str, list[Sample]] = {}  # the hypervisor's samples, by pass

        def execute(name: str, request: Execute) -> Execution:
            if pair.hypervisor:
                with pair.hypervisor.sampling(_HYPERVISOR_PERIOD_SECONDS) as beneath[name]:
                    execution = self._npf.execute(request)
            else:
                execution = self._npf.execute(request)
            raw[name] = {"events": execution.events, "scripts": [_as_stored(o) for o in execution.outputs]}
            if execution.unmet_requirement:
                raise NotMeasurableError(f"%require is not met: {execution.unmet_requirement}")
            return execution

        def read(name: str, execution: Execution) -> judge.Reading:
            reading = judge.read(execution, dut.cpus, experiment.description.summed_results)
            if name in beneath:
                virt_metrics.add(reading, beneath[name], execution)
            raw[name]["series"] = reading.series
            judge.check_frame_sizes(reading, self._share(pair.dut, planned.variables), dut.mtu)
            return reading

        if experiment.description.has_init and experiment.name not in self._initialised:
            if failure := execute("init", dataclasses.replace(request, init=True)).failure:
                raise LabError(f"%init failed: {failure}")
            self._initialised.add(experiment.name)
        counter = self._counter if planned.variables.get("COUNT_IOTLB") == "on" else None

        def time(name: str) -> judge.Reading:
            if not isinstance(counter, Counter):
                return read(name, execute(name, request))
            with Sampling(self._machine, counter) as sampling:
                execution = execute(name, request)
            reading = read(name, execution)
            raw["iotlb_source"], raw[name]["counter_output"] = counter.source, sampling.output
            if isinstance(counter, AmdCounter):
                raw["running_totals_checked"] = True
            reading.merge(counted.of(sampling, reading, execution.began, pair.machine_translates))
            return reading

        reading = time("timed")
        if (count := plan.iterations(planned)) > 1:
            reading = iterations.combine([reading, *(time(f"timed-{n}") for n in range(2, count + 1))])
            raw["timed"]["series"] |= reading.series
        if plan.is_traced(planned, self._testbed):
            entries = int(planned.variables.get("IOTLB_ENTRIES", iotlb_replay.DEFAULT_ENTRIES))
            with self._testbed.trace_iotlb(self._pci, entries) as counts:
                execution = execute("traced", request)
            iotlb = judge.iotlb_metrics(counts, traced := read("traced", execution))
            if payload := traced.metrics.get("payload_bytes"):
                iotlb.metrics["traced_payload_bytes"] = payload
            raw["traced"]["series"] |= {"iotlb": counts.series(execution.began), **iotlb.series}
            raw["iotlb_source"], raw["iotlb_replay_entries"] = counts.source, entries
            reading.merge(dataclasses.replace(iotlb, series={}))
        elif isinstance(counter, str):
            reading.merge(counted.empty(counter))
        return reading

    @functools.cached_property
    def _counter(self) -> Counter | str:
        """This boot's hardware counter, or why it has none."""
        if not self._testbed.samples_iotlb:
            return probing.NONE
        return probing.choose(self._machine, self._pci, self._testbed.inventory.get("counter", "auto"))


def _as_stored(output: Output) -> dict[str, Any]:
    return {key: value for key, value in dataclasses.asdict(output).items() if key != "line_times"}
