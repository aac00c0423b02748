"""Each workload's load against what was asked and what the NIC counted, on real guests."""

import re

import pytest
from helpers import qemu_inventory, run_campaign, write

pytestmark = [pytest.mark.guests, pytest.mark.xdist_group("guests")]

# A program of the tool's name, earlier in the PATH, runs the real tool.
# In a run that has the file, and so in each of its attempts, it first spoils the load.
SPOILER = """%init@{role} sudo=true
cat >/usr/local/bin/{tool} <<'END'
#!/bin/bash
[ ! -e spoil.sh ] || . ./spoil.sh
exec /usr/bin/{tool} "$@"
END
chmod +x /usr/local/bin/{tool}
%file@{role} spoil.sh
{spoil}
%exit@{role}
rm -rf spoil.sh early
"""
SHORTER = 'set -- "$@" {}'
SPOILT = {
    "iperf2-rx": ("generator", "iperf", SHORTER.format("--parallel 3"), "only 3 of 4 streams connected"),
    "iperf2-tx": ("dut", "iperf", SHORTER.format("--time 0.5"), r"the load ran for [\d.]+ of 4 s"),
    "netperf-rx": ("generator", "netperf", "set -- $(sed 's/-l 4/-l 1/' <<<$*)", r"ran for [\d.]+ of 4 s"),
    "netperf-udp-rr": (
        "generator",
        "netperf",
        "set -- -s 2 $*",
        r"NIC's counters, the load ran for [\d.]+ of 4|transactions a second, \d+% more than the NIC's",
    ),
    "netperf-tcp-rr": (
        "generator",
        "netperf",
        # One is early and one a little late, since netserver hangs up 4 s after the test's length.
        'mkdir early 2>/dev/null && rest=0 || rest=2; set -- $(sed "s/-s 1/-s $rest/" <<<$*)',
        r"transactions a second, \d+% more than the NIC's",
    ),
    "memslap": ("generator", "memcaslap", SHORTER.format("--concurrency 8"), "reported 8 of 16 clients"),
    "memcached": ("generator", "memcaslap", SHORTER.format("--time 1s"), r"ran for [\d.]+ of 4 s"),
    "apache": ("generator", "ab", "sleep 2.5", r"NIC's counters, the load ran for [\d.]+ of 4 s"),
}
CLOCK_STEP = """%script@dut waitfor=measure_start autokill=false sudo=true
sleep 1; date --set "$STEP seconds" >/dev/null
"""
VARIABLES = "%variables\nVARIANT=lazy\nRATE=10\nLRO=off\nCORES=2\nSAMPLE_PERIOD=0.25\n"


def script(workload, variables="", rest=""):
    variables += "\nCLIENTS=2" if workload == "apache" else ""  # or the DUT would be busy, and its time slow
    return f"{VARIABLES}{variables}\n%include workloads/{workload}.npf\n%include counters/host.npf\n{rest}"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    home = tmp_path_factory.mktemp("load")
    scripts = {
        f"spoilt-{name}": script(name, rest=SPOILER.format(role=role, tool=tool, spoil=spoil))
        for name, (role, tool, spoil, _) in SPOILT.items()
    }
    scripts |= {name: script(name) for name in SPOILT}
    scripts["step"] = script("iperf2-rx", "STEP={0,30,-2}", CLOCK_STEP)
    scripts["paced"] = script("netperf-rx", "PACE_GBPS=0.01\nNETPERF_TEST={TCP_STREAM,TCP_MAERTS}")
    scripts["unpaced"] = script("netperf-rx")
    files = [write(home / f"{name}.npf", content) for name, content in scripts.items()]
    # Whole seconds, as on servers. So slow a link leaves the hosts idle, and their time then passes quickly.
    lab = qemu_inventory(home, "iommulab_link_rate=25M", "iommulab_qemu_link_latency_ns=1000000")
    campaign = run_campaign(home, *files, "-i", lab, "--set=DURATION=4")
    return {name: [run for run in campaign.runs() if run.experiment == name] for name in scripts}


@pytest.mark.parametrize("name", SPOILT)
def test_a_load_that_is_late_short_or_partial_fails(runs, name):
    (run,) = runs[f"spoilt-{name}"]
    assert (run.status, run.metrics) == ("failed", {})
    assert re.search(SPOILT[name][-1], run.reason)


@pytest.mark.parametrize("name", SPOILT)
def test_the_nic_carried_the_payload_of_a_whole_load(runs, name):
    (run,) = runs[name]
    assert run.reason == ""
    assert 0 < run.metrics["payload_bytes"] <= 1.05 * run.metrics["device_bytes"]


def test_a_step_of_the_dut_s_clock_changes_no_rate(runs):
    assert [run.reason for run in runs["step"]] == [""] * 3
    steady, *stepped = (run.metrics for run in runs["step"])
    for found in stepped:
        for name in ("throughput_bps", "rx_bps", "rx_packets_per_s"):
            assert found[name] == pytest.approx(steady[name], rel=0.2), name
        assert 0 < found["sampled_s"] < 5


def test_the_link_has_a_point_s_rate_both_ways_and_only_for_that_point(runs):
    for run in runs["paced"]:
        assert (run.reason, run.proof["link_bps"], run.proof["generator"]["pace_bps"]) == ("", 10**7, None)
        assert 0.5e7 < run.metrics["throughput_bps"] <= 1.05e7
    (after,) = runs["unpaced"]
    assert after.proof["link_bps"] == 25 * 10**6
    assert after.metrics["throughput_bps"] > 1.5e7
