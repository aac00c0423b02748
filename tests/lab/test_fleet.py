"""Two pairs of guests as servers, of which one dies."""

import json
import subprocess
from contextlib import ExitStack, closing

import pytest
from helpers import IOMMULAB, servers_inventory, write

from iommulab.instruments.variables import points
from iommulab.support import processes
from iommulab.testbeds import catalogue as testbeds
from iommulab.testbeds.config import boot_config
from iommulab.testbeds.inventory import loading
from iommulab_analysis.store.campaigns import Campaign

pytestmark = pytest.mark.lab

# The pair that meets the file dies there.
SCRIPT = """%variables
VARIANT=current
STEP={1,2,3}
%script@dut sudo=true
if [ $STEP = 2 ] && [ -e /tmp/doomed ]; then echo c >/proc/sysrq-trigger; fi
echo RESULT $STEP
"""


def test_a_pair_that_dies_hands_its_whole_experiment_to_the_other(tmp_path):
    groups = {
        "all": {"vars": {"iommulab_boot_timeout_seconds": 30}},
        "dut": {"hosts": {}},
        "generator": {"hosts": {}},
    }
    with ExitStack() as stack:
        for name in ("sound", "doomed"):
            scratch = stack.enter_context(processes.scratch_folder())
            testbed = stack.enter_context(closing(testbeds.for_inventory(loading.load()).open(scratch)))
            endpoints = testbed.boot(boot_config(points.complete({"VARIANT": "lazy"}, "")))
            endpoints["dut"].run(f"touch /tmp/{name}")
            of_pair = json.loads(servers_inventory(tmp_path / "one.json", testbed, endpoints).read_text())
            for role, group in of_pair.items():
                groups[role]["hosts"][f"{name}-{role}"] = group["hosts"][f"server-{role}"]
        scripts = [write(tmp_path / f"{name}.npf", SCRIPT) for name in "ab"]
        lab = write(tmp_path / "lab.json", json.dumps(groups))
        command = [*IOMMULAB, "run", *scripts, "-i", lab, "--scale", "smoke", "--no-report"]
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, timeout=1200, check=False
        )
    assert done.returncode == 1, done.stderr
    assert "sound-dut takes over" in done.stderr
    campaign = Campaign(tmp_path / "results/lab-smoke")
    duts, steps = {boot.id: boot.testbed["dut"]["name"] for boot in campaign.boots()}, {}
    for run in campaign.runs():
        steps.setdefault((duts[run.boot], run.experiment), []).append(run.metrics.get("result"))
    assert steps == {
        ("doomed-dut", "a"): [1, None],
        ("sound-dut", "a"): [1, 2, 3],
        ("sound-dut", "b"): [1, 2, 3],
    }
    assert {run.testbed for run in campaign.runs()} == {"lab"}
