"""Orders the runs: as few boots as the rounds allow, with repetitions interleaved."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from iommulab.model import scales
from iommulab.model.point import label
from iommulab.model.variants import CURRENT
from iommulab.planning.experiments import Experiment
from iommulab.samplers.catalogue import untimed_passes
from iommulab.testbeds.unopened import Testbed
from iommulab.virt.base import BootConfig, boot_config, setting_of
from iommulab_analysis.records import Value

_UNKNOWN_DURATION_SECONDS = 10
# On servers, so many boots take ten hours.
_MANY_BOOTS, _FEW_ROUNDS = 200, 3

# A configuration, the repetitions that it measures in one go, and whether a switch may lead to it.
_Turn = tuple[BootConfig, Sequence[int], bool]


@dataclass(frozen=True)
class PlannedRun:
    experiment: Experiment
    variables: dict[str, Value]
    repetition: int  # from 1

    def __str__(self) -> str:
        return f"{self.experiment.name} {label(self.variables, self.experiment.swept)} #{self.repetition}"


@dataclass(frozen=True)
class Step:
    """One boot or switch, and every run that it serves."""

    round: int  # from 1
    config: BootConfig
    runs: list[PlannedRun]
    may_switch: bool = False  # in place of a boot, where the step before allows that
    place: int = 0  # in the whole plan


def schedule(
    experiments: Sequence[Experiment], rounds: int | None = None, boot_each_variant: bool = False
) -> list[Step]:
    """A round takes up each configuration. By default it holds one repetition of every point.

    Drift over the night then spreads over all variants, instead of looking like a difference between them.
    A plan of very many boots has fewer rounds, which keeps nine tenths of a `paper` campaign for measuring.
    """
    scales.check_runs(sum(len(e.points) * e.repetitions for e in experiments))
    points: dict[BootConfig, list[tuple[Experiment, dict[str, Value]]]] = defaultdict(list)
    for experiment in experiments:
        for point in experiment.points:
            points[boot_config(point)].append((experiment, point))
    # The busiest configurations go first, so that most figures have data early. Guests that can share a host
    # go together, so that it boots once.
    configs = sorted(points, key=lambda config: (config.rules.keeps_host, -len(points[config])))
    repetitions = max(experiment.repetitions for experiment in experiments)
    usual = _FEW_ROUNDS if len(configs) * repetitions > _MANY_BOOTS else repetitions
    rounds = min(rounds or usual, repetitions)
    steps: list[Step] = []
    for index in range(rounds):
        own = range(index * repetitions // rounds + 1, (index + 1) * repetitions // rounds + 1)
        turns = _boots if boot_each_variant else _boots_and_switches
        for config, numbers, may_switch in turns(_rotated(configs, index), own):
            runs = [
                PlannedRun(e, point, n) for n in numbers for e, point in points[config] if n <= e.repetitions
            ]
            # A driver that gets its NIC back may set it up differently than at the boot.
            runs.sort(key=lambda r: (not needs_fresh_boot(r), r.variables.get("NIC_DRIVER") == "vfio-pci"))
            if runs:
                steps.append(Step(index + 1, config, runs, may_switch, len(steps)))
    return steps


def _rotated(configs: list[BootConfig], turns: int) -> list[BootConfig]:
    """So that no variant is always the first."""
    shift = turns % len(configs)
    return configs[shift:] + configs[:shift]


def _boots(configs: list[BootConfig], repetitions: Sequence[int]) -> Iterator[_Turn]:
    for config in configs:
        yield config, repetitions, False


def _boots_and_switches(configs: list[BootConfig], repetitions: Sequence[int]) -> Iterator[_Turn]:
    """Configurations that can share a boot take turns on it, and each repetition gets a new domain."""
    by_boot: dict[object, list[BootConfig]] = defaultdict(list)
    for config in configs:
        by_boot[config.switch_group or config].append(config)
    for sharing in by_boot.values():
        if not sharing[0].switch_group:
            yield from _boots(sharing, repetitions)
            continue
        for turn, repetition in enumerate(repetitions):
            for config in _rotated(sharing, turn):
                yield config, [repetition], True


def keep(steps: Iterable[Step], wanted: Callable[[PlannedRun], bool]) -> list[Step]:
    """The plan with only some of its runs. A boot that is left with none is dropped."""
    thinned = (replace(step, runs=[run for run in step.runs if wanted(run)]) for step in steps)
    return [step for step in thinned if step.runs]


def count(steps: Iterable[Step]) -> Counter[str]:
    """The runs of each experiment."""
    return Counter(run.experiment.name for step in steps for run in step.runs)


def iterations(run: PlannedRun) -> int:
    return int(run.variables.get("WORKLOAD_ITERATIONS", 1))


def needs_fresh_boot(run: PlannedRun) -> bool:
    return run.variables.get("FRESH_BOOT") == "on"


def run_seconds(run: PlannedRun, testbed: Testbed) -> float:
    duration = float(run.variables.get("DURATION", _UNKNOWN_DURATION_SECONDS))
    overhead = testbed.run_overhead_seconds
    if setting_of(run.variables).hypervisor:
        overhead = testbed.guest_run_overhead_seconds
    return (duration + overhead) * (iterations(run) + len(untimed_passes(run.variables, testbed)))


def seconds(steps: Iterable[Step], testbed: Testbed) -> float:
    """An estimate, without building and provisioning."""
    total, last = 0.0, None
    for step in steps:
        boot = boot_seconds(step.config, testbed, last)
        total += testbed.switch_seconds if is_switch(step, last) else boot
        total += boot * sum(map(needs_fresh_boot, step.runs[1:]))
        total += sum(run_seconds(run, testbed) for run in step.runs)
        last = step.config
    return total


def reboots(steps: Iterable[Step]) -> int:
    """How often the DUT's machine boots, if every switch succeeds."""
    total, last = 0, None
    for step in steps:
        is_spared = is_switch(step, last) or _keeps_host(step.config, last)
        if step.config.variant.name != CURRENT and not is_spared:
            total += 1
        if not step.config.rules.keeps_host:
            total += sum(map(needs_fresh_boot, step.runs[1:]))
        last = step.config
    return total


def is_switch(step: Step, last: BootConfig | None) -> bool:
    """Whether the step needs no boot after that configuration."""
    shares_boot = last is not None and last.switch_group == step.config.switch_group
    return step.may_switch and shares_boot and not needs_fresh_boot(step.runs[0])


def boot_seconds(config: BootConfig, testbed: Testbed, last: BootConfig | None = None) -> float:
    own = 0 if _keeps_host(config, last) else testbed.seconds_to_boot(config.machine)
    return own + (testbed.guest_boot_seconds if config.hypervisor else 0)


def _keeps_host(config: BootConfig, last: BootConfig | None) -> bool:
    return last is not None and last.hypervisor == config.hypervisor and config.rules.keeps_host
