"""Defines the scales, which say how much a campaign measures, and the limit on its runs."""

from iommulab.support.errors import InputError

# Of each scale, for a script that sets no n_runs.
REPETITIONS = {"smoke": 1, "quick": 3, "night": 3, "paper": 5}
QEMU_TAG = "qemu"  # scripts have it beside their scale's on the QEMU pair
MOST_RUNS = 1_000_000


def tags(scale: str) -> list[str]:
    """Lists the tags that a script has at a scale. `night` is `paper`, but for what its own lines change."""
    return ["paper", "night"] if scale == "night" else [scale]


def check_runs(count: int) -> None:
    if count > MOST_RUNS:
        raise InputError(f"the sweep has at least {count:,} runs; the limit is {MOST_RUNS:,}")
