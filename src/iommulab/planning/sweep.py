"""From a request to a checked plan, before any host is touched."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from iommulab.model import kernels, own_kernels
from iommulab.npf.client import Npf
from iommulab.planning import experiments, plan
from iommulab.support import processes, text
from iommulab.testbeds import catalogue as testbeds
from iommulab.testbeds.unopened import Testbed
from iommulab.variables.overrides import parse_overrides

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    """What the options of `iommulab plan` and `iommulab run` say, with the same defaults."""

    experiments: Sequence[str] = ()  # shipped names and .npf files
    inventory: Path | None = None
    scale: str | None = None
    overrides: Sequence[str] = ()  # each as for --set
    kernels: Sequence[str] = ()  # each as for --kernel
    repetitions: int | None = None
    rounds: int | None = None
    boot_each_variant: bool = False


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
        return kernels.built_among(step.config.kernel for step in self.steps)


@contextmanager
def prepare(request: Request) -> Iterator[Sweep]:
    """Raises InputError where the request cannot be carried out."""
    files = experiments.find(request.experiments)
    own = own_kernels.parse(request.kernels)
    overrides = parse_overrides(request.overrides, own)
    # NPF starts first, so that it loads while Ansible reads the inventory.
    with processes.scratch_folder() as scratch, closing(Npf(scratch)) as npf:
        pairs = testbeds.listed_in(request.inventory)
        scale = request.scale or pairs[0].default_scale
        loaded = experiments.load(npf, files, scale, overrides, request.repetitions)
        for experiment in loaded:
            _warn_of_overruled(experiment)
        if own:
            base = experiments.base_kernel(loaded)
            loaded = [experiments.on_kernels(experiment, [base, *own]) for experiment in loaded]
            own = {name: replace(kernel, base=base) for name, kernel in own.items()}
            pairs = [testbeds.for_inventory(replace(pair.inventory, own_kernels=own)) for pair in pairs]
        steps = plan.schedule(loaded, request.rounds, request.boot_each_variant)
        for pair in pairs:
            for step in steps:
                pair.check_bootable(step.config)
        yield Sweep(pairs, scale, loaded, steps, npf, scratch)


def _warn_of_overruled(experiment: experiments.Experiment) -> None:
    for name in sorted(experiment.description.overruled):
        _log.warning(
            f"{text.place(experiment.script.path, name)}: {name} has no effect, since an include sets it; "
            f"use --set, or add {name}=VALUE to that %include line"
        )
