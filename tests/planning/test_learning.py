import json
from datetime import UTC, datetime, timedelta

import pytest
from helpers import cli, make_run, write

from iommulab_analysis.store.campaigns import CampaignWriter
from iommulab_analysis.store.records import Boot

SERVERS = "[dut]\na iommulab_reboot=on\n[generator]\nb\n[all:vars]\niommulab_nic=01:00.0\niommulab_name=lab\n"


def night(folder, testbed, boot_seconds, run_seconds):
    moment = datetime(2030, 1, 1, tzinfo=UTC)
    with CampaignWriter(folder) as writer:
        for repetition in (1, 2, 3):
            asked = {"variant": "off", "kernel": "distro", "setting": "native"}
            writer.add_boot(boot := Boot(asked=asked, testbed={}, software={}, started=moment.isoformat()))
            moment += timedelta(seconds=boot_seconds)
            when = {"started": moment.isoformat(), "seconds": run_seconds, "repetition": repetition}
            writer.add_run(
                make_run(variables={"VARIANT": "off", "DURATION": 8}, testbed=testbed, boot=boot.id, **when)
            )
            moment += timedelta(seconds=run_seconds)


@pytest.mark.parametrize(
    ("testbed", "each_repetition"), [("lab", 1.1 * 600 + 8 + 1.1 * 22), ("other", 185 + 11)]
)
def test_estimates_go_by_the_testbed_s_own_stored_runs(tmp_path, testbed, each_repetition):
    night(tmp_path / "results/earlier", testbed, boot_seconds=600, run_seconds=30)
    write(tmp_path / "results/damaged/campaign.json", "{")
    options = ["-i", write(tmp_path / "lab.ini", SERVERS), "--results", tmp_path / "results", "--json"]
    options += ["--set", "PROFILE=off"]  # as in the stored runs
    planned = json.loads(cli("plan", "modes", "--scale", "night", "--set", "VARIANT=off", *options).out)
    assert planned["experiments"][0]["seconds"] == pytest.approx(3 * each_repetition, abs=1)
    assert planned["learnt_from_runs"] == (3 if testbed == "lab" else 0)
