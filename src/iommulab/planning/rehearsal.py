"""Chooses a few of a plan's own runs that together meet each kind of step in it."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from iommulab.instruments.samplers import iotlb
from iommulab.model.variants import CURRENT
from iommulab.planning import goals, plan
from iommulab.planning.goals import Goal
from iommulab.planning.plan import PlannedRun, Step
from iommulab.planning.scheduler import Scheduler
from iommulab.testbeds.config import NATIVE, BootConfig


class Kind(NamedTuple):
    """One kind of step. Boots sort first, since the others can then share them."""

    stage: int
    name: str

    def __str__(self) -> str:
        return self.name


BOOT, SWITCH, WORKLOAD, CONDITION = range(4)
COUNTER = Kind(CONDITION, "the IOMMU's counters")


def kinds_of(run: PlannedRun) -> frozenset[Kind]:
    config, variables, experiment = run.config, run.variables, run.experiment
    kinds = {Kind(WORKLOAD, experiment.description.workload or experiment.name)}
    if config.variant.name != CURRENT:
        setting = "" if config.setting == NATIVE else f" as {config.setting}"
        kinds.add(Kind(BOOT, f"the {config.kernel} kernel{setting}"))
    if "MTU" in variables:
        kinds.add(Kind(CONDITION, f"MTU {variables['MTU']}"))
    if variables.get("NIC_DRIVER") == "vfio-pci":
        kinds.add(Kind(CONDITION, "the NIC's loan to DPDK"))
    if iotlb.is_asked(variables) and config.variant.group_type not in ("none", "identity"):
        kinds.add(COUNTER)
    return frozenset(kinds)


def switch_to(config: BootConfig) -> Kind:
    return Kind(SWITCH, f"a switch on the {config.kernel} kernel")


def choose(
    runs: Iterable[PlannedRun],
    scheduler: Scheduler,
    is_open: Callable[[Kind], bool] = lambda _: True,
    doubt: Callable[[PlannedRun], object] = lambda _: 0,
) -> list[PlannedRun]:
    """Takes, for each open kind in turn, the run that adds least time among those of least `doubt`."""
    firsts = {run.key[0]: run for run in sorted(runs, key=lambda run: (-run.position, -run.repetition))}
    candidates = [(run, kinds_of(run)) for run in reversed(firsts.values())]
    chosen: list[PlannedRun] = []

    def take(able: Sequence[PlannedRun]) -> None:
        if able:
            configs = {run.config for run in chosen}
            chosen.append(min(able, key=lambda run: (doubt(run), *_cost(run, configs, scheduler))))

    for kind in filter(is_open, sorted({kind for _, kinds in candidates for kind in kinds})):
        if not any(kind in kinds_of(run) for run in chosen):
            take([run for run, kinds in candidates if kind in kinds])
    for config in dict.fromkeys(run.config for run in list(chosen)):
        shares_boot = any(scheduler.may_switch(config, run.config) for run in chosen)
        if is_open(switch_to(config)) and not shares_boot:
            take([run for run, _ in candidates if scheduler.may_switch(config, run.config)])
    return chosen


def goal_before(wanted: Sequence[Goal], scheduler: Scheduler) -> list[Goal]:
    """Gives the rehearsal of these goals as a goal of its own, unless they have no runs."""
    runs = choose(goals.runs_of(wanted), scheduler)
    return [Goal(goals.REHEARSAL, tuple(runs))] if runs else []


def kinds_in(steps: Sequence[Step]) -> list[Kind]:
    switches = (
        step for step, last in zip(steps[1:], steps, strict=False) if plan.is_switch(step, last.config)
    )
    met = {kind for step in steps for run in step.runs for kind in kinds_of(run)}
    return sorted(met | {switch_to(step.config) for step in switches})


def _cost(run: PlannedRun, configs: set[BootConfig], scheduler: Scheduler) -> tuple[bool, bool, float]:
    """Orders by whether the run adds a boot, whether others could share that, and its seconds."""
    config, testbed = run.config, scheduler.testbed
    is_reached = config in configs
    is_near = is_reached or any(scheduler.may_switch(config, other) for other in configs)
    seconds = plan.run_seconds(run, testbed) + (0 if is_reached else testbed.estimates.switch_seconds)
    return not is_near or plan.needs_fresh_boot(run), not config.switch_group, seconds
