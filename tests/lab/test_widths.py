"""Every shipped workload at the papers' numbers of streams, instances and clients, for a few seconds."""

import re

import pytest
from campaigns import running, start, stored
from helpers import ROOT, write
from machines import Lifelike

from iommulab_analysis.store.campaigns import Campaign

pytestmark = pytest.mark.lab

ALL_CORES = "CORES=6 PACKAGES=2 QUEUES=cores"
# Each is named after its includes. The DUT has six cores, so DPDK gets four forwarders and not sixteen.
# At a rate that the emulated igb can carry, iperf2's 384 threads would poll, and starve those yet to start.
WORKLOADS = {
    "iperf2-rx+long": "RATE=100",
    "iperf2-tx": "RATE=100 MTU=9000",
    "iperf3": "RATE=100",
    "memcached": "",
    "memslap": f"{ALL_CORES} CLIENTS=256 THREADS=16",
    "netperf-tcp-rr": f"{ALL_CORES} INSTANCES=270",
    "netperf-rx+fast15-method": "",
    "netperf-udp-rr": "",
    "apache": "CLIENTS=100",
    "oltp": "",
    "macswap": "CORES=5 RATE=5 FRAME_BYTES=1024 PAGE_KIB=2048",
}
SHORTER = ("DURATION=15", "WORKLOAD_ITERATIONS=1", "ROWS=5000", "FORWARDERS=4", "DPDK_MIB=256")


@pytest.fixture(scope="module")
def rack():
    with running(Lifelike("intel")) as rack:
        yield rack


@pytest.fixture(scope="module")
def home(rack, tmp_path_factory):
    home, scripts = tmp_path_factory.mktemp("widths"), []
    for name, variables in WORKLOADS.items():
        includes = [f"%include workloads/{part}.npf" for part in name.split("+")]
        lines = ["%variables", "VARIANT=current", *variables.split(), *includes, "%include counters/host.npf"]
        scripts.append(write(home / f"{name.partition('+')[0]}.npf", "\n".join(lines)))
    options = [f"--set={value}" for value in SHORTER]
    start(
        home,
        *scripts,
        "-i",
        rack.inventory(home),
        "--repetitions=1",
        *options,
        scale="paper",
    ).wait(7200)
    return home


@pytest.fixture(scope="module")
def runs(home):
    return {run.experiment: run for run in stored(home)}


def test_none_is_left_out():
    shipped = {file.stem for file in (ROOT / "npf-scripts/workloads").glob("*.npf")}
    without_load, for_disks = {"borrow", "short"}, {"fio"}
    assert {part for name in WORKLOADS for part in name.split("+")} == shipped - without_load - for_disks


@pytest.mark.parametrize("name", [name.partition("+")[0] for name in WORKLOADS])
def test_it_runs(runs, name):
    assert (runs[name].status, runs[name].reason) == ("ok", "")
    assert runs[name].metrics.get("transactions_per_s", runs[name].metrics.get("throughput_bps")) > 0


@pytest.mark.parametrize(
    ("name", "each", "count"),
    [
        ("iperf2-rx", "connected with", 384),
        ("iperf2-tx", "connected with", 384),
        ("netperf-tcp-rr", "^THROUGHPUT=", 270),
    ],
)
def test_every_stream_and_instance_reported(home, runs, name, each, count):
    scripts = Campaign(home / "out/c").raw(runs[name].id)["timed"]["scripts"]
    assert max(len(re.findall(each, script["stdout"], re.MULTILINE)) for script in scripts) == count


def test_dpdk_had_packets_on_each_queue(runs):
    found = runs["macswap"].metrics
    assert found["forwarding_queues"] == 4
    assert found["least_queue_percent"] > 10
    assert found["offered_packets_per_s"] >= 0.9 * found["forwarded_packets_per_s"]


def test_the_servers_are_left_as_found(rack, home):
    assert rack.state() == rack.as_found
