"""Turns a request into a checked plan, before any host is touched."""

import functools
import itertools
import logging
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from iommulab.instruments.variables.overrides import parse_overrides, parse_roles, parse_secrets, parse_tags
from iommulab.model import scales
from iommulab.model.kernels import OwnKernel, parse_own
from iommulab.model.variants import catalogue_with
from iommulab.npf.client import Npf
from iommulab.planning import assignment, estimates, experiments, goals, needs
from iommulab.planning.experiments import Experiment
from iommulab.planning.goals import Goal
from iommulab.planning.naming import Names
from iommulab.planning.needs import Need
from iommulab.planning.plan import PointKey, Step, point_key
from iommulab.planning.scheduler import Scheduler
from iommulab.support import processes, text
from iommulab.support.errors import InputError
from iommulab.testbeds import catalogue as testbeds
from iommulab.testbeds.base import Testbed
from iommulab.testbeds.inventory import provision

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    """What the options of `iommulab plan` and `iommulab run` say, with the same defaults."""

    experiments: Sequence[str] = ()  # shipped names, .npf files, and ids of figures and claims
    inventory: Path | None = None
    scale: str | None = None
    overrides: Sequence[str] = ()  # each as for --set
    kernels: Sequence[str] = ()  # each as for --kernel
    repetitions: int | None = None
    rounds: int | None = None
    boot_each_variant: bool = False
    results: Path | None = None  # the estimates learn from the testbed's runs there
    variants: Sequence[Path] = ()  # each as for --variants
    tags: Sequence[str] = ()
    roles: Sequence[str] = ()  # each as for --role
    secrets: Sequence[str] = ()  # each as for --secret
    rehearse: bool = False  # and do no more


@dataclass(frozen=True)
class Plan:
    """What a campaign is to measure, with its pairs and the NPF worker that has read its scripts."""

    request: Request
    pairs: list[Testbed]
    experiments: list[Experiment]
    goals: list[Goal]  # the most valuable first
    figures: list[Need]
    claims: list[Need]
    obstacles: Mapping[PointKey, str | None]  # as far as they are known without asking a host
    scheduler: Scheduler
    names: Names
    npf: Npf
    scratch: Path

    @property
    def testbed(self) -> Testbed:
        return self.pairs[0]

    @property
    def scale(self) -> str:
        return self.experiments[0].script.scale

    @functools.cached_property
    def measurable(self) -> list[Goal]:
        """The goals, without the points that have an obstacle."""
        return goals.narrowed(self.goals, lambda run: not self.obstacles[run.key[0]])

    @functools.cached_property
    def steps(self) -> list[Step]:
        return self.scheduler.steps(self.measurable)

    @property
    def rehearses(self) -> bool:
        """One experiment is its own rehearsal, and --rounds says how often to boot."""
        is_varied = len(self.experiments) > 1 and not self.request.rounds
        return self.request.rehearse or (self.testbed.needs_rehearsal and is_varied)

    def scheduler_as_learnt(self, pair: Testbed) -> Scheduler:
        """Gives a pair's scheduler, with the estimates that the runs stored by now give."""
        results = self.request.results
        learnt = estimates.learnt(pair, results, name_of(self.pairs)) if results else pair.estimates
        return replace(self.scheduler, testbed=testbeds.for_inventory(pair.inventory, learnt))

    @property
    def notes(self) -> list[str]:
        """Sentences on what its scripts may not mean."""
        notes, known = list[str](), {scales.QEMU_TAG}
        for experiment in self.experiments:
            notes += [*_overruled(experiment), *experiment.description.notes]
            known.update(experiment.description.tags)
        unused = [tag for tag in self.experiments[0].script.tags if tag not in known]
        return [*notes, *(f"--tags: no sweep or section has the tag {tag}" for tag in unused)]


@contextmanager
def prepare(request: Request) -> Iterator[Plan]:
    """Reads a request and plans it. Raises InputError where it cannot be carried out."""
    names, kernels = Names(request.experiments), parse_own(request.kernels)
    variants = catalogue_with(request.variants)
    overrides = parse_overrides(request.overrides, kernels, variants)
    tags, roles = parse_tags(request.tags), parse_roles(request.roles)
    secrets = parse_secrets(request.secrets)
    # NPF starts first, so that it loads while Ansible reads the inventory.
    with processes.scratch_folder() as scratch, closing(Npf(scratch)) as npf:
        listed = testbeds.listed_in(request.inventory)
        first, scale = listed[0], request.scale or listed[0].default_scale
        loaded = experiments.load(
            npf,
            names.files,
            scale,
            overrides,
            request.repetitions,
            first.is_simulated,
            first.usual_device,
            tags,
            roles,
            secrets,
            variants,
        )
        loaded = [replace(experiment, shape_of=first.shape_of) for experiment in loaded]
        may_repeat = not request.repetitions and scale != "smoke"
        whole = [names.widened(experiment, first, may_repeat) for experiment in loaded]
        _check_kernels_of_variants(whole, kernels)
        chosen = [names.narrowed(experiment, first) for experiment in whole]
        if kernels:
            base = experiments.base_kernel(whole, kernels)
            kernels = {name: replace(kernel, base=base) for name, kernel in kernels.items()}
            whole = [experiments.on_kernels(experiment, [base, *kernels]) for experiment in whole]
            chosen = [experiments.on_kernels(experiment, [base, *kernels]) for experiment in chosen]
        if len(listed) == 1:
            groups = {assignment.group_of(experiment.name) for experiment in chosen}
            listed = list(map(testbeds.for_inventory, first.copies(len(groups))))
        pairs = [_equipped(pair, whole, kernels, request.results, name_of(listed)) for pair in listed]
        planned = _planned(request, names, whole, chosen, pairs, npf, scratch)
        for note in planned.notes:
            _log.warning(note)
        # A whole campaign goes on without what a testbed lacks.
        runs = goals.runs_of(planned.goals if request.experiments else planned.measurable)
        for pair, config in itertools.product(pairs, dict.fromkeys(run.config for run in runs)):
            if config.device in pair.devices:
                pair.check_bootable(config)
        yield planned


def name_of(pairs: Sequence[Testbed]) -> str:
    names = {pair.name for pair in pairs}
    return names.pop() if len(names) == 1 else pairs[0].inventory.path.resolve().stem


def _equipped(
    pair: Testbed,
    loaded: Sequence[Experiment],
    kernels: Mapping[str, OwnKernel],
    results: Path | None,
    name: str,
) -> Testbed:
    """Gives a pair the scripts' packages, the user's kernels, and what its stored runs say of its speed."""
    inventory = replace(pair.inventory, own_kernels=kernels)
    if packages := {package for experiment in loaded for package in experiment.description.packages}:
        inventory = provision.with_packages(inventory, packages)
    return testbeds.for_inventory(inventory, estimates.learnt(pair, results, name) if results else None)


def _planned(
    request: Request,
    names: Names,
    whole: list[Experiment],
    chosen: list[Experiment],
    pairs: list[Testbed],
    npf: Npf,
    scratch: Path,
) -> Plan:
    """Plans the `chosen` points. `whole` has the same experiments with all of theirs."""
    scales.check_runs(sum(len(experiment.points) * experiment.repetitions for experiment in chosen))
    testbed, by_name = pairs[0], {experiment.name: experiment for experiment in whole}
    obstacles = {
        point_key(experiment.name, point): testbed.obstacle(experiment.config_of(point), point)
        for experiment in whole
        for point in experiment.points
    }
    figures = list(needs.of_figures(by_name, obstacles, testbed))
    claims = list(needs.of_claims(by_name, obstacles, testbed))
    ranked = goals.ranked(chosen, figures, claims, testbed)
    is_quick = chosen[0].script.scale == "quick"
    if request.rounds or len(chosen) == 1:
        ranked = [replace(goal, rank=goals.REST) for goal in ranked]  # all are then one batch
    elif testbed.is_simulated and is_quick and not request.experiments and not request.repetitions:
        # Simulated runs hardly differ, so a laptop's time goes into points rather than repetitions.
        ranked = goals.with_rest_run_once(ranked)
        figures = [figure if figure.first else replace(figure, runs=1) for figure in figures]
    scheduler = Scheduler(testbed, request.rounds, request.boot_each_variant)
    return Plan(request, pairs, chosen, ranked, figures, claims, obstacles, scheduler, names, npf, scratch)


def _check_kernels_of_variants(loaded: Sequence[Experiment], given: Container[str]) -> None:
    for experiment in loaded:
        for name in experiment.values["VARIANT"]:
            if (kernel := experiment.variants[str(name)].kernel) and kernel not in given:
                raise InputError(f"VARIANT={name} needs its kernel: --kernel {kernel}=PATH")


def _overruled(experiment: Experiment) -> Iterator[str]:
    for name in sorted(experiment.description.overruled):
        yield (
            f"{text.place(experiment.script.path, name)}: {name} has no effect, since an include sets it; "
            f"use --set, or add {name}=VALUE to that %include line"
        )
