"""vmxnet3 with the papers' queues, buffers and maps."""

import pytest
from helpers import own_script, run_campaign, warnings_of, write

pytestmark = [pytest.mark.kernels, pytest.mark.essential]

IN_POOL = "VARIANT=lazy\nRX_LAYOUT=half-page\nPAGE_POOL=on\n"
RECEIVING = "%include workloads/iperf2-rx.npf\n%include counters/host.npf\n%include counters/iotlb.npf\n"
SCRIPTS = {
    "pages": f"%variables\n{IN_POOL}MTU={{3690,4000,9000}}\nLRO=off\nRATE=100\n{RECEIVING}",
    "queues": f"""%variables
VARIANT=lazy
KERNEL=lab
CORES=12
QUEUES=cores
STREAMS=192
RATE=10
{RECEIVING}%exit@dut
echo RESULT-FED_QUEUES $(ethtool -S ${{dut:0:ifname}} | grep -c 'ucast pkts rx: [1-9]')
""",
    "acks": """%variables
VARIANT=rbtree-strict
RX_REMAP={off,on}
RX_LAYOUT=page
LRO=off
%include workloads/netperf-udp-rr.npf
%include counters/host.npf
%include counters/dma.npf
""",
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    home = tmp_path_factory.mktemp("nic")
    scripts = [write(home / f"{name}.npf", content) for name, content in SCRIPTS.items()]
    scripts.append(own_script(home, "integrity", f"{IN_POOL}MTU={{3690,9000}}\nLRO={{off,on}}\nMIB=4"))
    stored = list(run_campaign(home, *scripts).runs())
    assert {(run.reason, *warnings_of(run)) for run in stored} == {("",)}
    return {name: [run for run in stored if run.experiment == name] for name in (*SCRIPTS, "integrity")}


def test_data_survives_in_the_pool_s_pages_at_large_mtus_and_under_lro(runs):
    assert [run.metrics["intact_bytes"] for run in runs["integrity"]] == [4 * 4 * 2**20] * 4


@pytest.mark.parametrize(("index", "pages"), [(0, 1), (1, 1), (2, 3)])
def test_a_frame_misses_once_for_each_page_that_it_fills_and_maps_none(runs, index, pages):
    run = runs["pages"][index]
    frames_per_mib = 2**20 / (run.variables["MTU"] - 52)
    assert run.metrics["iotlb_misses_per_mib"] == pytest.approx(pages * frames_per_mib, rel=0.15)
    assert run.metrics["maps_per_packet"] < 0.5


def test_every_core_has_a_queue_that_receives(runs):
    (run,) = runs["queues"]
    assert (run.proof["dut"]["queues"], run.metrics["fed_queues"]) == (12, 12)


def test_a_short_answer_is_mapped_only_when_the_driver_remaps(runs):
    copied, mapped = (run.metrics["dma_maps_per_s"] / run.metrics["rx_packets_per_s"] for run in runs["acks"])
    assert (copied, mapped) == pytest.approx((1, 2), rel=0.05)
