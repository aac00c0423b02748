"""The options that `plan` and `run` share."""

from argparse import Namespace
from collections.abc import Sequence

from iommulab.cli import output
from iommulab.planning import sweep
from iommulab.planning.pair_plans import PairPlan
from iommulab.support import paths

_DAY_SECONDS = 24 * 3600


def warn_if_long(options: Namespace, planned: sweep.Plan, by_pair: Sequence[PairPlan]) -> None:
    """Warns of a plan that takes over a day, and names the scale that takes less."""
    seconds = max(part.seconds for part in by_pair)
    if seconds <= _DAY_SECONDS or options.deadline:
        return
    remedy = "--deadline measures the most useful part first"
    if planned.scale == "paper":
        remedy = f"--scale night fits the shipped experiments into one night, and {remedy}"
    output.remark(f"iommulab: this plan takes {seconds / _DAY_SECONDS:.1f} days; {remedy}")


def request(options: Namespace) -> sweep.Request:
    return sweep.Request(
        experiments=options.experiments,
        inventory=options.inventory,
        scale=options.scale,
        overrides=options.set,
        kernels=options.kernel,
        variants=options.variants,
        tags=options.tags,
        roles=options.role,
        secrets=options.secret,
        repetitions=options.repetitions,
        rounds=options.rounds,
        boot_each_variant=options.boot_each_variant,
        rehearse=options.rehearse,
        results=options.results or paths.DEFAULT_RESULTS,
    )
