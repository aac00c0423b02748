"""memcached, many requests at once, induced drops and DPDK, on real guests."""

import re

import pytest
from helpers import run_campaign, write

from iommulab.parsers import testpmd

pytestmark = [pytest.mark.guests, pytest.mark.xdist_group("guests")]

SCRIPTS = {
    "dpdk": """RATE=100
FRAME_BYTES=1024
PAGE_KIB={4,2048}
MTU=2000
%include workloads/macswap.npf
%include counters/iotlb.npf
""",
    "dpdk-short": """RATE=100
FRAME_BYTES=1024
PAGE_KIB=4
%include workloads/macswap.npf
%script@generator waitfor=measure_start sudo=true autokill=false
echo stop >/proc/net/pktgen/pgctrl
""",
    "breaks": "NIC_DRIVER=vfio-pci\n%script@dut\nls /dev/vfio >&2; exit 3\n",
    "afterwards": """NIC_DRIVER=vfio-pci
%script@dut
echo RESULT-HUGE_PAGES $(cat /proc/sys/vm/nr_hugepages)
""",
    "memcached": "%include workloads/memcached.npf\n",
    "instances": "CORES=2\n%include workloads/memslap.npf\n",
    "requests": "CORES=2\nWORKLOAD_ITERATIONS=2\n%include workloads/netperf-tcp-rr.npf\n",
    "drops": "DROP_PERCENT={2,0}\nRATE=25\nLRO=off\n%include workloads/iperf2-rx.npf\n",
}


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    home = tmp_path_factory.mktemp("workloads")
    scripts = [
        write(home / f"{name}.npf", f"%variables\nVARIANT=lazy\n{rest}") for name, rest in SCRIPTS.items()
    ]
    return run_campaign(home, *scripts)


@pytest.fixture(scope="module")
def runs(campaign):
    return {name: [run for run in campaign.runs() if run.experiment == name] for name in SCRIPTS}


def test_without_mutilate_memcaslap_drives_the_same_mix(runs):
    (run,) = runs["memcached"]
    assert (run.reason, run.proof["workload_tool"]) == ("", "memcaslap")
    bytes_each = run.metrics["throughput_bps"] / 8 / run.metrics["transactions_per_s"]
    assert bytes_each == pytest.approx(128 * 1024, rel=0.1)


def test_memcaslap_drives_one_memcached_for_each_core(campaign, runs):
    (run,) = runs["instances"]
    assert (run.reason, run.metrics["get_miss_percent"]) == ("", 0)
    printed = "".join(script["stdout"] for script in campaign.raw(run.id)["timed"]["scripts"])
    assert re.search(r"servers ?: \S+:11311,\S+:11312\n", printed)


def test_each_iteration_sums_its_instances_and_the_run_has_their_mean(campaign, runs):
    (run,) = runs["requests"]
    assert run.reason == ""
    iterations = campaign.raw(run.id)["timed"]["series"]["iterations"]
    rates = iterations["transactions_per_s"]
    assert (len(rates), run.metrics["transactions_per_s"]) == (2, pytest.approx(sum(rates) / 2))
    assert rates[0] * iterations["latency_s"][0] == pytest.approx(2)


def test_retransmissions_follow_the_induced_drops_and_end_with_them(runs):
    lossy, after = runs["drops"]
    assert (lossy.proof["dut"]["drop_one_in"], after.proof["dut"]["drop_one_in"]) == (50, None)
    assert lossy.metrics["tcp_retransmits"] >= lossy.metrics["induced_drops"] / 2 > 0
    assert 0.7 < lossy.metrics["tcp_retransmit_percent"] < 6
    assert after.metrics["induced_drops"] == 0


def test_dpdk_forwards_through_vfio_on_pages_of_either_size(runs):
    small, huge = runs["dpdk"]
    for run in (small, huge):
        assert (run.reason, run.proof["nic_driver"]) == ("", "vfio-pci")
        frame_bytes = run.metrics["throughput_bps"] / 8 / run.metrics["forwarded_packets_per_s"]
        assert frame_bytes == pytest.approx(1020, rel=0.2)
        assert 0 < run.metrics["latency_s"] < 4
    assert small.metrics["huge_translations_percent"] == 0
    assert huge.metrics["huge_translations_percent"] == 100
    assert small.metrics["iotlb_misses_per_mib"] > 10 * huge.metrics["iotlb_misses_per_mib"]


def test_testpmd_runs_until_it_has_counted_the_bytes_of_every_frame(campaign, runs):
    for run in runs["dpdk"]:
        (printed,) = (s["stdout"] for s in campaign.raw(run.id)["timed"]["scripts"] if s["name"] == "testpmd")
        frames = testpmd.parse(printed)["tx_packets"]
        # The probes among them are shorter.
        assert run.metrics["payload_bytes"] == pytest.approx(1020 * frames, rel=0.05)


def test_dpdk_s_load_is_held_against_the_generator_s_nic_and_the_time_asked_for(runs):
    for run in runs["dpdk"]:
        assert run.metrics["payload_bytes"] <= 1.05 * run.metrics["device_bytes"]
    (short,) = runs["dpdk-short"]
    assert re.search(r"sent for [\d.]+ of 0.02 s", short.reason)


def test_the_nic_and_the_huge_pages_are_given_back_after_a_failure_too(runs):
    (broken,), (after,) = runs["breaks"], runs["afterwards"]
    assert "exited with status 3" in broken.reason
    assert runs["dpdk"][1].proof["dut"]["mtu"] == 2000
    # Its read-back, before and after, needs the interface and its carrier.
    assert (after.boot, after.metrics) == (broken.boot, {"huge_pages": 0})
