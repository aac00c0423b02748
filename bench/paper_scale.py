"""The plan of a whole `paper` campaign on servers, priced with measured overheads."""

from collections.abc import Iterator
from pathlib import Path

from iommulab.cli import arguments, sweep
from iommulab.planning import plan
from line import Line

_SERVERS = """[dut]
a.invalid iommulab_nic=01:00.0 iommulab_reboot=on iommulab_reboot_seconds=180
[generator]
b.invalid iommulab_nic=01:00.0
"""
_COUNTER_SECONDS = 3  # a hardware counter gives one sample before a run and two after it


def lines(folder: Path, run_overhead: float, boot_overhead: float) -> Iterator[Line]:
    (folder / "servers.ini").write_text(_SERVERS)
    with sweep.prepare(arguments.parse(["plan", "-i", str(folder / "servers.ini")])) as planned:
        testbed = planned.testbed
        plans = {"default": planned.steps, "one": plan.schedule(planned.experiments, rounds=1)}
    runs = [run for step in planned.steps for run in step.runs]
    testbed.run_overhead_seconds = testbed.guest_run_overhead_seconds = 0
    measuring = sum(plan.run_seconds(run, testbed) for run in runs)
    counting = _COUNTER_SECONDS * sum(
        plan.iterations(r) for r in runs if r.variables.get("COUNT_IOTLB") == "on"
    )
    testbed.run_overhead_seconds, testbed.guest_run_overhead_seconds = run_overhead, 2 * run_overhead
    testbed.boot_seconds = boot_overhead
    share = {name: measuring / (plan.seconds(steps, testbed) + counting) for name, steps in plans.items()}
    yield Line(
        "Share of a `paper` campaign spent measuring",
        f"{share['default']:.1%}, for {measuring / 3600:.0f} h",
        f"With `--rounds 1`: {share['one']:.1%}",
        "90%",
        share["default"] >= 0.9,
    )
    reboots = plan.reboots(planned.steps) + testbed.own_reboots
    each = plan.reboots(plan.schedule(planned.experiments, boot_each_variant=True)) + testbed.own_reboots
    yield Line("Its reboots", str(reboots), f"With `--boot-each-variant`: {each}", "45", reboots <= 45)
