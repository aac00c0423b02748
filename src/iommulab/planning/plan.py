"""The runs and steps of a plan, and estimates of their time."""

import functools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from iommulab.instruments.samplers.catalogue import untimed_passes
from iommulab.model import kernels
from iommulab.model.point import Variables, label
from iommulab.model.variants import CURRENT
from iommulab.planning.experiments import Experiment
from iommulab.testbeds.base import Testbed
from iommulab.testbeds.config import BootConfig
from iommulab_analysis.store.records import Value

KNEE_PROBES = 8  # the most passes of a search
_UNKNOWN_DURATION_SECONDS = 10

PointKey = tuple[str, frozenset[tuple[str, Value]]]


def point_key(experiment: str, variables: Variables) -> PointKey:
    """What tells a point from the others of one plan."""
    return experiment, frozenset(variables.items())


@dataclass(frozen=True)
class PlannedRun:
    experiment: Experiment
    variables: dict[str, Value]
    repetition: int  # from 1
    position: int = 0  # of its point, in the order of the scripts and their sweeps

    @functools.cached_property
    def key(self) -> tuple[PointKey, int]:
        return point_key(self.experiment.name, self.variables), self.repetition

    @functools.cached_property
    def config(self) -> BootConfig:
        return self.experiment.config_of(self.variables)

    def __str__(self) -> str:
        return f"{self.experiment.name} {label(self.variables, self.experiment.swept)} #{self.repetition}"


@dataclass(frozen=True)
class Step:
    """One boot or switch, and every run that it serves."""

    round: int  # from 1
    config: BootConfig
    runs: list[PlannedRun]
    may_switch: bool = False  # in place of a boot, where the step before allows that

    def __str__(self) -> str:
        return f"{self.config}: " + ", ".join(f"{runs} of {name}" for name, runs in count([self]).items())


def in_order_for_a_boot(runs: Iterable[PlannedRun]) -> list[PlannedRun]:
    """Puts VFIO last, since a driver that gets its NIC back may set it up differently than at the boot."""
    return sorted(
        runs, key=lambda run: (not needs_fresh_boot(run), run.variables.get("NIC_DRIVER") == "vfio-pci")
    )


def count(steps: Iterable[Step]) -> Counter[str]:
    """The runs of each experiment."""
    return Counter(run.experiment.name for step in steps for run in step.runs)


def kernels_to_build(steps: Iterable[Step]) -> list[str]:
    return kernels.built_among(step.config.kernel for step in steps)


def iterations(run: PlannedRun) -> int:
    return int(run.variables.get("WORKLOAD_ITERATIONS", 1))


def needs_fresh_boot(run: PlannedRun) -> bool:
    return run.variables.get("FRESH_BOOT") == "on"


def passes(variables: Variables, testbed: Testbed) -> int:
    """Gives the most passes that a run of this point can have."""
    timed = KNEE_PROBES if "FIND_KNEE" in variables else int(variables.get("WORKLOAD_ITERATIONS", 1))
    return timed + len(untimed_passes(variables, testbed))


def load_seconds(variables: Variables, testbed: Testbed) -> float:
    """Estimates the real time that a pass's DURATION takes."""
    if "DURATION" not in variables:
        return _UNKNOWN_DURATION_SECONDS
    estimates, further_cores = testbed.estimates, int(variables.get("CORES", 1)) - 1
    return float(variables["DURATION"]) * (estimates.slowdown + further_cores * estimates.slowdown_per_core)


def run_seconds(run: PlannedRun, testbed: Testbed) -> float:
    estimates, in_guest = testbed.estimates, bool(run.config.hypervisor)
    usual = estimates.guest_pass_overhead_seconds if in_guest else estimates.pass_overhead_seconds
    overhead = estimates.overheads.get((run.experiment.name, in_guest), usual)
    return (load_seconds(run.variables, testbed) + overhead) * passes(run.variables, testbed)


def seconds(steps: Iterable[Step], testbed: Testbed, last: BootConfig | None = None) -> float:
    """Estimates their time, without builds and provisioning. The DUT starts in the configuration `last`."""
    total = 0.0
    for step in steps:
        total += start_seconds(step, testbed, last) + sum(run_seconds(run, testbed) for run in step.runs)
        last = step.config
    return total


def start_seconds(step: Step, testbed: Testbed, last: BootConfig | None) -> float:
    """Estimates a step's boot or switch, and the boots that its later runs ask for."""
    switches = is_switch(step, last)
    boots = sum(map(needs_fresh_boot, step.runs[1:])) + (0 if switches else 1)
    booting = boots * boot_seconds(step.config, testbed, last) if boots else 0
    return booting + (testbed.estimates.switch_seconds if switches else 0)


def reboots(steps: Iterable[Step]) -> int:
    """How often the DUT's machine boots, if every switch succeeds."""
    total, last = 0, None
    for step in steps:
        if step.config.variant.name != CURRENT and not _spares_boot(step, last):
            total += 1
        if not step.config.rules.keeps_host:
            total += sum(map(needs_fresh_boot, step.runs[1:]))
        last = step.config
    return total


def by_boot(steps: Iterable[Step]) -> list[list[Step]]:
    """Gathers the steps that follow each other in one round, with no boot of the machine between them."""
    found: list[list[Step]] = []
    for step in steps:
        if found and found[-1][-1].round == step.round and _spares_boot(step, found[-1][-1].config):
            found[-1].append(step)
        else:
            found.append([step])
    return found


def is_switch(step: Step, last: BootConfig | None) -> bool:
    """Whether the step needs no boot after that configuration."""
    shares_boot = last is not None and last.switch_group == step.config.switch_group
    return step.may_switch and shares_boot and not needs_fresh_boot(step.runs[0])


def boot_seconds(config: BootConfig, testbed: Testbed, last: BootConfig | None = None) -> float:
    estimates, keeps_host = testbed.estimates, _keeps_host(config, last)
    if learnt := estimates.starts.get(kind_of_start(config.setting, config.kernel, keeps_host)):
        return learnt
    reboot = 0 if config.variant.name == CURRENT else estimates.reboot_seconds
    machine = 0 if keeps_host else estimates.preparing_seconds + reboot
    return machine + (estimates.guest_boot_seconds if config.hypervisor else 0)


def kind_of_start(setting: str, kernel: str, keeps_host: bool) -> str:
    """Names a kind of boot. Those of one kind take about as long as each other."""
    return f"{setting} {kernel}" + (" on a running host" if keeps_host else "")


def _spares_boot(step: Step, last: BootConfig | None) -> bool:
    return is_switch(step, last) or _keeps_host(step.config, last)


def _keeps_host(config: BootConfig, last: BootConfig | None) -> bool:
    return last is not None and config.rules.keeps_host and last.machine == config.machine
