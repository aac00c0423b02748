"""What a night and a lease yield on two servers, by `iommulab plan`."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from commands import IOMMULAB
from iommulab.planning import sweep
from iommulab.planning.pair_plans import PairPlan
from line import Line

_SERVERS = """[dut]
a.invalid iommulab_reboot=on iommulab_reboot_seconds=180
[generator]
b.invalid
[all:vars]
iommulab_nic=01:00.0
iommulab_link_rate=200G
"""


def servers(folder: Path) -> Path:
    inventory = folder / "servers.ini"
    inventory.write_text(_SERVERS)
    return inventory


def _planned(folder: Path, *options: str) -> dict[str, Any]:
    command = [IOMMULAB, "plan", "-i", str(servers(folder)), "--json", *options]
    return dict(json.loads(subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout))


def _seconds_without_rehearsal(folder: Path) -> float:
    with sweep.prepare(sweep.Request(inventory=servers(folder))) as night:
        return PairPlan(night.testbed, night.measurable, night.steps).seconds


def lines(folder: Path) -> Iterator[Line]:
    night = _planned(folder, "--scale=night")
    hours, claims = night["seconds"] / 3600, len(night["claims"])
    yield Line(
        "The plan of a `night` on two servers",
        f"{hours:.1f} h, {claims} claims, {night['reboots']} reboots",
        f"With `--boot-each-variant`: {_planned(folder, '--boot-each-variant')['seconds'] / 3600:.1f} h",
        "13 h, 165 claims",
        hours <= 13 and claims >= 165,
    )
    alone = _planned(folder, "--rehearse")["seconds"] / 60
    lost = (night["seconds"] - _seconds_without_rehearsal(folder)) / 60
    yield Line(
        "Its rehearsal alone, and what that adds to the night",
        f"{alone:.0f} min, {lost:.0f} min",
        "",
        "40 min, 20 min",
        alone <= 40 and lost <= 20,
    )
    for scale, deadline, fewest in (("night", "12h", 160), ("paper", "15h", 80)):
        claims = len(_planned(folder, f"--scale={scale}", f"--deadline={deadline}")["claims"])
        what = f"Claims at `{scale}` scale with `--deadline {deadline}`"
        yield Line(what, str(claims), "", str(fewest), claims >= fewest)
