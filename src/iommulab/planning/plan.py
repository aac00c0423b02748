"""Orders the runs: as few boots as the rounds allow, with repetitions interleaved."""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from iommulab.instruments.samplers.catalogue import untimed_passes
from iommulab.model import kernels, scales, variants
from iommulab.model.point import Variables, label
from iommulab.model.variants import CURRENT, Variant
from iommulab.planning.experiments import Experiment
from iommulab.testbeds.base import Testbed
from iommulab.testbeds.config import BootConfig, boot_config
from iommulab_analysis.store.records import Value

KNEE_PROBES = 8  # the most passes of a search
_UNKNOWN_DURATION_SECONDS = 10
# On servers, so many boots take ten hours.
_MANY_BOOTS, _FEW_ROUNDS = 200, 3

# A configuration, the repetitions that it measures in one go, and whether a switch may lead to it.
_Turn = tuple[BootConfig, Sequence[int], bool]
PointKey = tuple[str, frozenset[tuple[str, Value]]]


def point_key(experiment: str, variables: Variables) -> PointKey:
    """What tells a point from the others of one plan."""
    return experiment, frozenset(variables.items())


@dataclass(frozen=True)
class PlannedRun:
    experiment: Experiment
    variables: dict[str, Value]
    repetition: int  # from 1

    @functools.cached_property
    def key(self) -> tuple[PointKey, int]:
        return point_key(self.experiment.name, self.variables), self.repetition

    @functools.cached_property
    def config(self) -> BootConfig:
        return _config_of(self.key[0][1], variants.catalogue()[str(self.variables["VARIANT"])])

    def __str__(self) -> str:
        return f"{self.experiment.name} {label(self.variables, self.experiment.swept)} #{self.repetition}"


@functools.lru_cache(maxsize=4096)
def _config_of(variables: frozenset[tuple[str, Value]], variant: Variant) -> BootConfig:
    """The variant is a part of the key, since a user's own may be defined anew."""
    return boot_config(dict(variables))


@dataclass(frozen=True)
class Step:
    """One boot or switch, and every run that it serves."""

    round: int  # from 1
    config: BootConfig
    runs: list[PlannedRun]
    may_switch: bool = False  # in place of a boot, where the step before allows that
    place: int = 0  # in the whole plan

    def __str__(self) -> str:
        return f"{self.config}: " + ", ".join(f"{runs} of {name}" for name, runs in count([self]).items())


def schedule(
    experiments: Sequence[Experiment], rounds: int | None = None, boot_each_variant: bool = False
) -> list[Step]:
    """A round takes up each configuration. By default it holds one repetition of every point.

    Drift over the night then spreads over all variants, instead of looking like a difference between them.
    A plan of very many boots has fewer rounds, which keeps nine tenths of a `paper` campaign for measuring.
    """
    check_size(experiments)
    points: dict[BootConfig, list[tuple[Experiment, dict[str, Value]]]] = defaultdict(list)
    for experiment in experiments:
        for point in experiment.points:
            points[boot_config(point)].append((experiment, point))
    # The busiest configurations go first, so that most figures have data early. Guests that can share a host
    # go together, so that it boots once.
    configs = sorted(points, key=lambda config: (config.rules.keeps_host, -len(points[config])))
    repetitions = max(experiment.repetitions for experiment in experiments)
    rounds = min(rounds or _usual_rounds(len(configs), repetitions), repetitions)
    steps: list[Step] = []
    for index in range(rounds):
        own = range(index * repetitions // rounds + 1, (index + 1) * repetitions // rounds + 1)
        turns = _boots if boot_each_variant else _boots_and_switches
        for config, numbers, may_switch in turns(rotated(configs, index), own):
            runs = [
                PlannedRun(e, point, n) for n in numbers for e, point in points[config] if n <= e.repetitions
            ]
            if runs:
                steps.append(Step(index + 1, config, in_order_for_a_boot(runs), may_switch, len(steps)))
    return steps


def check_size(experiments: Sequence[Experiment]) -> None:
    scales.check_runs(sum(len(e.points) * e.repetitions for e in experiments))


def usual_rounds(runs: Iterable[PlannedRun]) -> int:
    listed = list(runs)
    return _usual_rounds(len({run.config for run in listed}), max(run.repetition for run in listed))


def _usual_rounds(configs: int, repetitions: int) -> int:
    return _FEW_ROUNDS if configs * repetitions > _MANY_BOOTS else repetitions


def in_order_for_a_boot(runs: Iterable[PlannedRun]) -> list[PlannedRun]:
    """VFIO comes last, since a driver that gets its NIC back may set it up differently than at the boot."""
    return sorted(runs, key=lambda r: (not needs_fresh_boot(r), r.variables.get("NIC_DRIVER") == "vfio-pci"))


def rotated(configs: list[BootConfig], turns: int) -> list[BootConfig]:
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
            for config in rotated(sharing, turn):
                yield config, [repetition], True


def keep(steps: Iterable[Step], wanted: Callable[[PlannedRun], bool]) -> list[Step]:
    """The plan with only some of its runs. A boot that is left with none is dropped."""
    thinned = (replace(step, runs=[run for run in step.runs if wanted(run)]) for step in steps)
    return [step for step in thinned if step.runs]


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
    """At most."""
    timed = KNEE_PROBES if "FIND_KNEE" in variables else int(variables.get("WORKLOAD_ITERATIONS", 1))
    return timed + len(untimed_passes(variables, testbed))


def run_seconds(run: PlannedRun, testbed: Testbed) -> float:
    duration = float(run.variables.get("DURATION", _UNKNOWN_DURATION_SECONDS))
    in_guest = bool(run.config.hypervisor)
    usual = testbed.guest_run_overhead_seconds if in_guest else testbed.run_overhead_seconds
    overhead = testbed.overheads_learnt.get((run.experiment.name, in_guest), usual)
    return (duration + overhead) * passes(run.variables, testbed)


def seconds(steps: Iterable[Step], testbed: Testbed, last: BootConfig | None = None) -> float:
    """An estimate, without building and provisioning. `last` is the configuration before the first step."""
    total = 0.0
    for step in steps:
        total += start_seconds(step, testbed, last) + sum(run_seconds(run, testbed) for run in step.runs)
        last = step.config
    return total


def start_seconds(step: Step, testbed: Testbed, last: BootConfig | None) -> float:
    """Of its boot or switch, and of the boots that its later runs ask for."""
    switches = is_switch(step, last)
    boots = sum(map(needs_fresh_boot, step.runs[1:])) + (0 if switches else 1)
    booting = boots * boot_seconds(step.config, testbed, last) if boots else 0
    return booting + (testbed.switch_seconds if switches else 0)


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
    keeps_host = _keeps_host(config, last)
    if learnt := testbed.starts_learnt.get(kind_of_start(config.setting, config.kernel, keeps_host)):
        return learnt
    own = 0 if keeps_host else testbed.seconds_to_boot(config.machine)
    return own + (testbed.guest_boot_seconds if config.hypervisor else 0)


def kind_of_start(setting: str, kernel: str, keeps_host: bool) -> str:
    """Boots of one kind take about as long as each other."""
    return f"{setting} {kernel}" + (" on a running host" if keeps_host else "")


def _keeps_host(config: BootConfig, last: BootConfig | None) -> bool:
    return last is not None and last.hypervisor == config.hypervisor and config.rules.keeps_host
