"""A campaign on small servers that are far away, whose link is slow to train, and whose switch once fails."""

from types import SimpleNamespace

import misbehaving
import pytest
from campaigns import running, start, stored
from helpers import write
from machines import Small

from iommulab_analysis.store.campaigns import Campaign

pytestmark = pytest.mark.lab

SCRIPT = """%variables
VARIANT={strict,lazy}
MTU={1500,4000}
RATE=10
%include workloads/iperf2-rx.npf
%include counters/host.npf
"""


@pytest.fixture(scope="module")
def rack():
    with running(misbehaving.WithSlowLink(Small())) as rack:
        # These campaigns may not tune the DUT, and so do not open its firewall.
        rack.hosts["dut"].run("systemctl disable --now nftables", root=True)
        misbehaving.slow_the_link(rack)
        misbehaving.move_the_controller_away(rack.folder / "ssh_config")
        yield rack


@pytest.fixture(scope="module")
def night(rack, tmp_path_factory):
    folder = tmp_path_factory.mktemp("night")
    rack.hosts["dut"].run(f"seq 49 >{misbehaving.REBINDS}", root=True)
    as_found = rack.state()
    # Without tuning, nothing else waits for the carrier.
    lab = rack.inventory(folder, iommulab_tuning=False)
    campaign = start(folder, write(folder / "e.npf", SCRIPT), "-i", lab, "--repetitions=2", "--rounds=1")
    status = campaign.wait(3600)
    boots = list(Campaign(folder / "out/c").boots())
    return SimpleNamespace(status=status, runs=stored(folder), boots=boots, states=(as_found, rack.state()))


def test_every_point_is_measured_at_the_link_s_rate(night):
    assert (night.status, [(run.status, run.reason) for run in night.runs]) == (0, [("ok", "")] * 8)
    assert len({run.proof["link_bps"] for run in night.runs}) == 1


def test_the_switch_that_fails_becomes_a_boot_and_the_next_is_a_switch_again(night):
    first, failed, instead, *later = night.boots
    assert [boot.asked.get("switched", False) for boot in (first, failed, instead)] == [False, True, False]
    assert "no carrier" in failed.failure
    assert {(boot.asked.get("switched"), boot.failure) for boot in later} == {(True, "")}


def test_the_servers_are_left_as_found(night):
    as_found, now = night.states
    assert now == as_found


def test_counters_that_are_two_seconds_old_neither_fail_a_short_run_nor_bend_its_rate(rack, tmp_path):
    misbehaving.age_the_counters(dut := rack.hosts["dut"])
    script = "%variables\nVARIANT=current\nMTU=9000\nRATE=10\n%include workloads/iperf2-rx.npf DURATION=5\n"
    experiment = write(tmp_path / "e.npf", script + "%include counters/host.npf\n")
    lab = rack.inventory(tmp_path, iommulab_reboot=False)
    assert start(tmp_path, experiment, "-i", lab, "--repetitions=6", "--rounds=1").wait(1200) == 0
    runs = stored(tmp_path)
    assert [(run.status, run.reason) for run in runs] == [("ok", "")] * 6
    for run in runs:
        assert run.metrics["rx_bps"] == pytest.approx(run.metrics["throughput_bps"], rel=0.1)
        samples = Campaign(tmp_path / "out/c").raw(run.id)["timed"]["series"]["host"]["time_s"]
        assert len(samples) <= (samples[-1] - samples[0]) / 0.25 + 2
    assert dut.run("cat /run/stats-block-usecs").strip() == "1000000"
