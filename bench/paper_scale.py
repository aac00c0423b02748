"""The plan of a whole `paper` campaign on servers, priced with measured overheads."""

from collections.abc import Iterator
from pathlib import Path

from iommulab.cli import arguments, sweep
from iommulab.planning import forecast, plan
from line import Line

_SERVERS = """[dut]
a.invalid iommulab_nic=01:00.0 iommulab_reboot=on iommulab_reboot_seconds=180
[generator]
b.invalid iommulab_nic=01:00.0
"""
_COUNTER_SECONDS = 3  # a hardware counter gives one sample before a run and two after it


def lines(folder: Path, run_overhead: float, boot_overhead: float) -> Iterator[Line]:
    inventory = folder / "servers.ini"
    inventory.write_text(_SERVERS)
    default, one_round = _planned(inventory), _planned(inventory, "--rounds=1")
    measuring, in_all = _seconds(default, run_overhead, boot_overhead)
    _, in_one_round = _seconds(one_round, run_overhead, boot_overhead)
    yield Line(
        "Share of a `paper` campaign spent measuring",
        f"{measuring / in_all:.1%}, for {measuring / 3600:.0f} h",
        f"With `--rounds 1`: {measuring / in_one_round:.1%}",
        "90%",
        measuring / in_all >= 0.9,
    )
    each = _planned(inventory, "--boot-each-variant").reboots
    reboots = default.reboots
    yield Line("Its reboots", str(reboots), f"With `--boot-each-variant`: {each}", "45", reboots <= 45)


def _planned(inventory: Path, *options: str) -> forecast.Share:
    """As `iommulab plan` has it: nothing is booted for the points that these servers cannot measure."""
    with sweep.prepare(arguments.parse(["plan", "-i", str(inventory), "--scale=paper", *options])) as planned:
        (share,) = forecast.shares(planned)
    return share


def _seconds(share: forecast.Share, run_overhead: float, boot_overhead: float) -> tuple[float, float]:
    """The time of measuring, and that of the whole campaign."""
    testbed, runs = share.pair, [run for step in share.steps for run in step.runs]
    testbed.run_overhead_seconds = testbed.guest_run_overhead_seconds = 0
    measuring = sum(plan.run_seconds(run, testbed) for run in runs)
    counting = _COUNTER_SECONDS * sum(
        plan.iterations(r) for r in runs if r.variables.get("COUNT_IOTLB") == "on"
    )
    testbed.run_overhead_seconds, testbed.guest_run_overhead_seconds = run_overhead, 2 * run_overhead
    testbed.boot_seconds = boot_overhead
    return measuring, plan.seconds(share.steps, testbed) + counting
