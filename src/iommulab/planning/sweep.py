"""From a request to a checked plan, before any host is touched."""

import functools
import itertools
import logging
from collections.abc import Container, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from iommulab.instruments.variables.overrides import parse_overrides, parse_roles, parse_secrets, parse_tags
from iommulab.model import own_kernels, own_variants, variants
from iommulab.npf.client import Npf
from iommulab.planning import experiments, learning, plan
from iommulab.planning.agenda import Agenda
from iommulab.planning.naming import Names
from iommulab.support import processes, text
from iommulab.support.errors import InputError
from iommulab.testbeds import catalogue as testbeds
from iommulab.testbeds import counting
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


@dataclass(frozen=True)
class Sweep:
    """A plan, with the pairs that it is for and the NPF worker that has read its scripts."""

    pairs: list[Testbed]
    scale: str
    experiments: list[experiments.Experiment]
    steps: list[plan.Step]
    npf: Npf
    scratch: Path

    @property
    def testbed(self) -> Testbed:
        return self.pairs[0]

    @property
    def kernels(self) -> list[str]:
        """The kernels that iommulab has to build for it."""
        return plan.kernels_to_build(self.steps)


@dataclass(frozen=True)
class RankedSweep(Sweep):
    """A sweep that also knows what its runs are for."""

    agenda: Agenda
    names: Names
    learnt_from: int = 0  # runs

    @property
    def notes(self) -> list[str]:
        """What its scripts may not mean."""
        found = [note for own in self.experiments for note in (*_overruled(own), *own.description.notes)]
        known = {counting.TAG, counting.QEMU_TAG}.union(*(own.description.tags for own in self.experiments))
        unused = [tag for tag in self.experiments[0].script.tags if tag not in known]
        return [*found, *(f"--tags: no sweep or section has the tag {tag}" for tag in unused)]

    @functools.cached_property
    def measurable(self) -> list[plan.Step]:
        """The steps, without the points that are known not to be measurable."""
        return plan.keep(self.steps, lambda run: not self.agenda.obstacles[run.key[0]])


@contextmanager
def prepare(request: Request) -> Iterator[RankedSweep]:
    """Raises InputError where the request cannot be carried out."""
    with own_variants.added(request.variants), _prepared(request) as sweep:
        yield sweep


@contextmanager
def _prepared(request: Request) -> Iterator[RankedSweep]:
    names = Names(request.experiments)
    parse_overrides(request.overrides, own_kernels.parse(request.kernels))  # refuses before the slow part
    # NPF starts first, so that it loads while Ansible reads the inventory.
    with processes.scratch_folder() as scratch, closing(Npf(scratch)) as npf:
        pairs = testbeds.listed_in(request.inventory)
        loaded = _load(request, names, pairs[0], npf)
        if packages := {name for experiment in loaded for name in experiment.description.packages}:
            pairs = [
                testbeds.for_inventory(provision.with_packages(pair.inventory, packages)) for pair in pairs
            ]
        if own := own_kernels.parse(request.kernels):
            base = experiments.base_kernel(loaded, own)
            own = {name: replace(kernel, base=base) for name, kernel in own.items()}
            pairs = [testbeds.for_inventory(replace(pair.inventory, own_kernels=own)) for pair in pairs]
        results = request.results
        learnt_from = max(learning.learn(pair, results, name_of(pairs)) for pair in pairs) if results else 0
        sweep = replace(_planned(request, names, loaded, pairs, npf, scratch), learnt_from=learnt_from)
        for note in sweep.notes:
            _log.warning(note)
        # A whole campaign goes on without what a testbed lacks.
        configs = dict.fromkeys(
            step.config for step in (sweep.steps if request.experiments else sweep.measurable)
        )
        for pair, config in itertools.product(pairs, configs):
            if config.device in pair.devices:
                pair.check_bootable(config)
        yield sweep


def name_of(pairs: Sequence[Testbed]) -> str:
    names = {pair.name for pair in pairs}
    return names.pop() if len(names) == 1 else pairs[0].inventory.path.resolve().stem


def _load(request: Request, names: Names, testbed: Testbed, npf: Npf) -> list[experiments.Experiment]:
    overrides = parse_overrides(request.overrides, own_kernels.parse(request.kernels))
    scale = request.scale or testbed.default_scale
    loaded = experiments.load(
        npf,
        names.files,
        scale,
        overrides,
        request.repetitions,
        testbed.counts_instructions,
        testbed.usual_device,
        parse_tags(request.tags),
        parse_roles(request.roles),
        parse_secrets(request.secrets),
    )
    may_repeat = not request.repetitions and scale != "smoke"
    return [names.widened(experiment, testbed, may_repeat) for experiment in loaded]


def _planned(
    request: Request,
    names: Names,
    whole: list[experiments.Experiment],
    pairs: list[Testbed],
    npf: Npf,
    scratch: Path,
) -> RankedSweep:
    testbed = pairs[0]
    _check_kernels_of_variants(whole, testbed.inventory.own_kernels)
    chosen = [names.narrowed(experiment, testbed) for experiment in whole]
    if own := testbed.inventory.own_kernels:
        on = [experiments.base_kernel(whole, own), *own]
        whole, chosen = ([experiments.on_kernels(e, on) for e in listed] for listed in (whole, chosen))
    agenda = Agenda(chosen, testbed, request.rounds, request.boot_each_variant, whole)
    return RankedSweep(
        pairs, whole[0].script.scale, chosen, agenda.steps(agenda.goals), npf, scratch, agenda, names
    )


def _check_kernels_of_variants(loaded: Sequence[experiments.Experiment], given: Container[str]) -> None:
    for name in {str(name) for experiment in loaded for name in experiment.values["VARIANT"]}:
        if (kernel := variants.catalogue()[name].kernel) and kernel not in given:
            raise InputError(f"VARIANT={name} needs its kernel: --kernel {kernel}=PATH")


def _overruled(experiment: experiments.Experiment) -> Iterator[str]:
    for name in sorted(experiment.description.overruled):
        yield (
            f"{text.place(experiment.script.path, name)}: {name} has no effect, since an include sets it; "
            f"use --set, or add {name}=VALUE to that %include line"
        )
