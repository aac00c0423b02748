"""Real queues and filters, in a network namespace of the test's own."""

import json
import os
import re
import subprocess
import sys
from types import SimpleNamespace

import pytest
from helpers import ISOLATED, ROOT

from iommulab.instruments.controls.pace import Pace

ENVIRONMENT = os.environ | {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
EVERY_PACKET = "u32 match u32 0 0"
THEIRS = f"tc qdisc add dev lo clsact; tc filter add dev lo egress pref 7 {EVERY_PACKET}"


def pacing():
    """The control's own commands, with a classifier that more kernels have, and no action."""
    control = SimpleNamespace(found={}, wanted=10**9, device=SimpleNamespace(interface="lo"))
    control._place = lambda way: Pace._place(control, way)
    return [re.sub("matchall .*", EVERY_PACKET, command) for command in Pace.changes(control, False)]


@pytest.mark.parametrize("as_found", [":", THEIRS], ids=["no queue", "a filter of the owner's"])
@pytest.mark.parametrize("commands_run", [2, None], ids=["cut off", "whole"])
def test_a_pace_that_was_left_is_removed_and_nothing_else(as_found, commands_run):
    script = "\n".join(pacing()[:commands_run])
    if subprocess.run([*ISOLATED, "sh", "-ec", script], env=ENVIRONMENT, check=False).returncode:
        pytest.skip("this machine allows no such queues in a namespace")
    command = [*ISOLATED, sys.executable, "-m", "made_up.paced", as_found, script]
    before, left, after, refusals = json.loads(
        subprocess.check_output(command, cwd=ROOT / "tests", env=ENVIRONMENT)
    )
    assert left != before
    assert (after, refusals) == (before, [])
