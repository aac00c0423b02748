"""What `plan` and `run` share: from options to a checked plan, before any host is touched."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from iommulab import testbeds
from iommulab.cli.output import remark
from iommulab.model import kernels, own_kernels, variables
from iommulab.npf.client import Npf
from iommulab.planning import experiments, plan
from iommulab.support import processes, text
from iommulab.testbeds.base import Testbed


@dataclass(frozen=True)
class Sweep:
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
        """Those that iommulab has to build for it."""
        return kernels.built_among(step.config.kernel for step in self.steps)


@contextmanager
def prepare(options: Namespace) -> Iterator[Sweep]:
    files = experiments.find(options.experiments)
    own = own_kernels.parse(options.kernel)
    overrides = variables.parse_overrides(options.set, own)
    with (
        processes.scratch_folder() as scratch,
        closing(Npf(scratch)) as npf,  # first, so that NPF loads while Ansible reads the inventory
        testbeds.listed_in(options.inventory) as pairs,
    ):
        scale = options.scale or pairs[0].default_scale
        loaded = experiments.load(npf, files, scale, overrides, options.repetitions)
        for experiment in loaded:
            _warn_of_overruled(experiment)
        if own:
            base = experiments.base_kernel(loaded)
            loaded = [experiments.on_kernels(experiment, [base, *own]) for experiment in loaded]
            own = {name: replace(kernel, base=base) for name, kernel in own.items()}
            for pair in pairs:
                pair.inventory = replace(pair.inventory, own_kernels=own)
        steps = plan.schedule(loaded, options.rounds)
        for pair in pairs:
            for step in steps:
                pair.check_bootable(step.config)
        yield Sweep(pairs, scale, loaded, steps, npf, scratch)


def _warn_of_overruled(experiment: experiments.Experiment) -> None:
    for name in sorted(experiment.description.overruled):
        remark(
            f"{text.place(experiment.script.path, name)}: {name} has no effect, since an include sets it; "
            f"use --set, or add {name}=VALUE to that %include line"
        )
