"""The passes of one run. Each has NPF execute the point's scripts while the samplers watch."""

import dataclasses
import itertools
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from typing import Any

from iommulab.instruments.samplers.base import Pass, Sampler
from iommulab.measure import judge, knee
from iommulab.model.execution import Edge, Execution, Output
from iommulab.model.reading import Reading
from iommulab.npf.client import Npf
from iommulab.npf.messages import Execute
from iommulab.planning import plan
from iommulab.planning.plan import PlannedRun
from iommulab.support.errors import LabError, NotMeasurableError
from iommulab_analysis.catalogue import metrics

TIMED = "timed"


@dataclasses.dataclass
class Passes:
    npf: Npf
    planned: PlannedRun
    request: Execute
    cpus: Collection[int]  # the DUT's, for this point
    samplers: Sequence[Sampler[Any]]  # those that apply to it
    check: Callable[[Reading], None]  # raises where a pass's numbers belie the point
    raw: dict[str, Any]  # gets each pass's output, whatever comes of it
    proof: dict[str, Any] = dataclasses.field(default_factory=dict)  # the samplers' part of the run's

    def initialise(self) -> None:
        """Runs the experiment's %init."""
        execution = self._execute("init", dataclasses.replace(self.request, init=True))
        if execution.failure:
            raise LabError(f"%init failed: {execution.failure}")

    def run(self) -> Reading:
        """Runs the timed passes, and then one for each sampler that needs its own. Returns their metrics."""
        always = [sampler for sampler in self.samplers if not sampler.own_pass]
        names = itertools.chain([TIMED], (f"{TIMED}-{number}" for number in itertools.count(2)))

        def probe(rate: float) -> Reading:
            self._offer(rate)
            return self._watch(next(names), always)[0]

        if "FIND_KNEE" in self.planned.variables:
            link_bps = float(self.request.variables["LINK_BPS"])
            reading = knee.search(probe, self.planned.variables, link_bps)
            self._offer(100 * reading.metrics["knee_bps"] / link_bps)  # for the passes below
        else:
            timed = [self._watch(next(names), always)[0] for _ in range(plan.iterations(self.planned))]
            reading = timed[0] if len(timed) == 1 else combine_iterations(timed)
        for sampler in self.samplers:
            if sampler not in always:
                _, parts = self._watch(sampler.own_pass, [sampler])
                reading.merge(dataclasses.replace(parts[sampler], series={}))
        return reading

    def _offer(self, rate: float) -> None:
        self.request = dataclasses.replace(self.request, variables=self.request.variables | {"RATE": rate})

    def _watch(
        self, name: str, samplers: Sequence[Sampler[Any]]
    ) -> tuple[Reading, dict[Sampler[Any], Reading]]:
        """Runs one pass. Returns its whole reading, and each sampler's part of that."""
        with ExitStack() as stack:
            # The first sampler is the innermost, and so watches least besides the workload.
            taken = {
                sampler: stack.enter_context(sampler.watch(self.planned.variables))
                for sampler in reversed(samplers)
            }
            followers = [sampler for sampler in samplers if sampler.follows_edges]

            def at_edge(edge: Edge) -> None:
                for sampler in followers:
                    sampler.at_edge(taken[sampler], edge)

            execution = self._execute(name, self.request, at_edge if followers else None)
        summed, duration = (
            self.planned.experiment.description.summed_results,
            self.planned.variables.get("DURATION"),
        )
        reading = judge.read(execution, self.cpus, summed, duration)
        self.raw[name]["series"] = reading.series
        self.check(reading)
        parts = {}
        for sampler in samplers:
            parts[sampler] = sampler.read(
                taken[sampler], Pass(execution, reading, self.cpus, self.raw[name], self.proof)
            )
            reading.merge(parts[sampler])
        self.raw |= self.proof
        return reading, parts

    def _execute(
        self, name: str, request: Execute, at_edge: Callable[[Edge], None] | None = None
    ) -> Execution:
        execution = self.npf.execute(request, at_edge)
        self.raw[name] = {"events": execution.events, "scripts": list(map(_as_stored, execution.outputs))}
        if execution.results:
            self.raw[name]["results"] = execution.results.values
        if execution.unmet_requirement:
            raise NotMeasurableError(f"%require is not met: {execution.unmet_requirement}")
        return execution


def _as_stored(output: Output) -> dict[str, Any]:
    return {key: value for key, value in dataclasses.asdict(output).items() if key != "line_times"}


def combine_iterations(readings: Sequence[Reading]) -> Reading:
    """Combines each metric as it is declared. The series `iterations` keeps the values one by one."""
    last = readings[-1]
    names = list(dict.fromkeys(name for reading in readings for name in reading.metrics))
    combined = Reading(tools=last.tools)
    for name in names:
        found = [reading.metrics[name] for reading in readings if name in reading.metrics]
        combined.metrics[name] = metrics.named(name).combine(found)
    combined.unmeasured = {name: why for name, why in last.unmeasured.items() if name not in names}
    combined.series["iterations"] = {"iteration": list(range(1, len(readings) + 1))} | {
        name: [reading.metrics.get(name) for reading in readings] for name in names
    }
    return combined
