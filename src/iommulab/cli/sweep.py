"""The options that `plan` and `run` share."""

from argparse import Namespace
from contextlib import AbstractContextManager

from iommulab.planning import sweep


def prepare(options: Namespace) -> AbstractContextManager[sweep.Sweep]:
    request = sweep.Request(
        experiments=options.experiments,
        inventory=options.inventory,
        scale=options.scale,
        overrides=options.set,
        kernels=options.kernel,
        repetitions=options.repetitions,
        rounds=options.rounds,
        boot_each_variant=options.boot_each_variant,
    )
    return sweep.prepare(request)
