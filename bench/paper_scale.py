"""The share of a whole `paper` campaign on servers that is spent measuring, with measured overheads."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import plans
from iommulab.planning import plan, sweep
from iommulab.testbeds import catalogue as testbeds
from line import Line

_COUNTER_SECONDS = 3  # a hardware counter gives one sample before a run and two after it


def lines(folder: Path, pass_overhead: float, boot_overhead: float) -> Iterator[Line]:
    request = sweep.Request(inventory=plans.servers(folder), scale="paper")
    measuring, in_all = _seconds(request, pass_overhead, boot_overhead)
    _, in_one_round = _seconds(replace(request, rounds=1), pass_overhead, boot_overhead)
    yield Line(
        "Share of a `paper` campaign spent measuring",
        f"{measuring / in_all:.1%}, for {measuring / 3600:.0f} h",
        f"With `--rounds 1`: {measuring / in_one_round:.1%}",
        "85%",
        measuring / in_all >= 0.85,
    )


def _seconds(request: sweep.Request, pass_overhead: float, boot_overhead: float) -> tuple[float, float]:
    """Gives the time of measuring, and that of the whole campaign."""
    with sweep.prepare(request) as planned:
        runs = [run for step in planned.steps for run in step.runs]
    inventory, usual = planned.testbed.inventory, planned.testbed.estimates
    ideal = replace(usual, pass_overhead_seconds=0, guest_pass_overhead_seconds=0)
    measured = replace(
        usual,
        pass_overhead_seconds=pass_overhead,
        guest_pass_overhead_seconds=2 * pass_overhead,
        preparing_seconds=boot_overhead,
    )
    without_overheads, with_overheads = (
        testbeds.for_inventory(inventory, times) for times in (ideal, measured)
    )
    counted_passes = sum(plan.iterations(run) for run in runs if run.variables.get("COUNT_IOTLB") == "on")
    return (
        sum(plan.run_seconds(run, without_overheads) for run in runs),
        plan.seconds(planned.steps, with_overheads) + _COUNTER_SECONDS * counted_passes,
    )
