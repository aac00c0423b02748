"""What the manual of release 0.1 offered still works. That release made the fixtures, which never change."""

import io
import json
import re
from dataclasses import replace

import pandas as pd
import pytest
from helpers import FIXTURES, ROOT, cli
from made_up.testbed import FakeTestbed

from iommulab.campaign.recorder import Recorder
from iommulab.planning import experiments
from iommulab.planning.plan import PlannedRun
from iommulab.testbeds import catalogue as testbeds
from iommulab_analysis.store.campaigns import Campaign

RELEASE = FIXTURES / "release-0.1"
OFFERED = json.loads((RELEASE / "offered.json").read_text())


@pytest.mark.parametrize("command", OFFERED["options"])
def test_each_command_has_its_options(command):
    present = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", cli(*command.split(), "--help").out))
    assert set(OFFERED["options"][command].split()) - present == set()


def test_make_has_its_targets_and_the_roles_their_variables():
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert set(OFFERED["targets"].split()) - set(targets) == set()
    for role, variables in OFFERED["roles"].items():
        defaults = "".join(file.read_text() for file in ROOT.glob(f"roles/{role}/defaults/main.yml"))
        assert (ROOT / "roles" / role).is_dir()
        assert set(variables.split()) - set(re.findall(r"^(\w+):", defaults, re.MULTILINE)) == set()


def test_its_campaign_opens_whole():
    exported = pd.read_csv(io.StringIO(cli("export", "--results", RELEASE / "campaign").out), dtype=str)
    released = pd.read_csv(RELEASE / "export.csv", dtype=str)
    # That release gave the counts of QEMU's own IOTLB these names.
    released.columns = released.columns.str.replace(r"^iotlb_(misses|hits)", r"iotlb_qemu_\1", regex=True)
    released = released.rename(columns={"iotlb_replay_entries": "iotlb_entries"})
    pd.testing.assert_frame_equal(exported[released.columns], released)
    assert exported.iotlb_misses_per_mib.equals(released.iotlb_replay_misses_per_mib)
    assert set(exported.simulated) == {"False"}


@pytest.mark.parametrize(("changed", "left"), [({}, 0), ({"MTU": 9000}, 4)])
def test_its_campaign_resumes_with_nothing_to_do_unless_a_point_is_new(npf, changed, left):
    """With the script and on the testbed that the campaign had. Both have changed since."""
    campaign = Campaign(RELEASE / "campaign")
    boot, stored = next(iter(campaign.boots())), list(campaign.runs())
    testbed = FakeTestbed(testbeds.listed_in(None)[0], boot.testbed, stored[0].kernel_id)
    (modes,) = experiments.load(npf, experiments.find(["mainline/modes"]), "smoke", {})
    modes = replace(modes, description=replace(modes.description, digest=stored[0].script))
    runs = [PlannedRun(modes, run.variables | changed, 1) for run in stored]
    assert (len(runs), len(Recorder(testbed, campaign, testbed.kernel).pending(runs))) == (4, left)
