"""Two hosts on one simulated clock, against answers that are known beforehand."""

import os
import signal
import time

import pytest
from pair import ADDRESSES, linked

from iommulab.support import processes
from iommulab.testbeds.qemu.simulation import Simulation

pytestmark = pytest.mark.emulator

RATE = 10**9  # one core can fill it
PAYLOAD_SHARE = 1448 / 1538  # of a full frame's time on the wire
REQUEST_BITS = 8 * 91  # on the wire, for one byte of TCP
DUT = ADDRESSES["dut"]


@pytest.fixture(scope="module")
def pair():
    with linked(Simulation(), RATE) as both:
        both.dut.run("netserver -4 >/dev/null")
        yield both


def netperf(pair, test, amount):
    """Gives Mb/s for an amount of bytes, or transactions a second for one of transactions."""
    return float(pair.generator.run(f"netperf -4 -H {DUT} -P 0 -t {test} -l -{amount} -- -o THROUGHPUT"))


@pytest.mark.parametrize("offloads", ["on", "off"])
@pytest.mark.parametrize("test", ["TCP_STREAM", "TCP_MAERTS"])
def test_the_link_carries_its_rate(pair, test, offloads):
    pair.dut.run(f"ethtool -K test lro {offloads} tso {offloads}")
    assert 1e6 * netperf(pair, test, 20_000_000) == pytest.approx(RATE * PAYLOAD_SHARE, rel=0.01)


@pytest.mark.parametrize("lro", ["on", "off"])
def test_the_dut_gets_large_packets_only_with_lro(pair, lro):
    def counts():
        return int(pair.dut.run("cat /sys/class/net/test/statistics/rx_packets")), pair.dut.frames()[
            "received"
        ]

    pair.dut.run(f"ethtool -K test lro {lro}")
    before = counts()
    netperf(pair, "TCP_STREAM", 4_000_000)
    packets, frames = (now - then for now, then in zip(counts(), before, strict=True))
    assert frames >= 4_000_000 / 1448
    assert frames > 5 * packets if lro == "on" else frames == packets


def test_a_round_trip_takes_twice_the_latency_and_the_hosts_work(pair):
    def round_trips(count):
        before = sum(1e9 * host.work().busy_seconds[0] for host in (pair.dut, pair.generator))
        per_s = netperf(pair, "TCP_RR", count)
        return 1e9 / per_s, sum(
            1e9 * host.work().busy_seconds[0] for host in (pair.dut, pair.generator)
        ) - before

    round_trips(10)
    (_, starting_ns), (round_trip_ns, busy_ns) = round_trips(10), round_trips(10_010)
    on_the_link_ns = 2 * (Simulation.link_latency_ns + REQUEST_BITS * 1e9 / RATE)
    # A host goes on working a little after it has sent.
    assert on_the_link_ns < round_trip_ns <= on_the_link_ns + (busy_ns - starting_ns) / 10_000


def test_a_longer_latency_adds_twice_to_a_round_trip(pair):
    slower = Simulation(link_latency_ns=Simulation.link_latency_ns + 10_000)
    with linked(slower, RATE) as other:
        other.dut.run("netserver -4 >/dev/null")
        added_ns = 1e9 / netperf(other, "TCP_RR", 5000) - 1e9 / netperf(pair, "TCP_RR", 5000)
    assert added_ns == pytest.approx(20_000, rel=0.03)


def test_a_nic_waits_for_its_walks_and_drops_what_its_buffer_cannot_hold(pair):
    flood = f"iperf --client {DUT} --udp --len 1472 --bandwidth {RATE} --num 15M --no-udp-fin"
    usual = pair.dut.frames()
    pair.generator.run(flood)
    before, walk_reads = pair.dut.frames(), pair.dut.iommu("walk-reads")
    with pair.dut.iommu_with("walk-read-ns", 100_000):
        pair.generator.run(f"{flood}; sleep 0.2")
    received, dropped = (pair.dut.frames()[name] - before[name] for name in ("received", "dropped"))
    walking_s = (pair.dut.iommu("walk-reads") - walk_reads) * 100e-6
    flooding_s = (received + dropped) * 1538 * 8 / RATE
    buffered_share = Simulation.nic_buffer_kib * 1024 / 1514 / received
    assert before["dropped"] == usual["dropped"]
    assert dropped > received
    assert walking_s * (1 - buffered_share) == pytest.approx(flooding_s, rel=0.05)


def test_both_clocks_stop_while_one_host_is_held_up(pair):
    os.kill(pair.generator.process_id(), signal.SIGSTOP)
    try:
        time.sleep(0.5)
        before = pair.dut.work()
        time.sleep(0.5)
        assert pair.dut.work() == before
    finally:
        os.kill(pair.generator.process_id(), signal.SIGCONT)
    assert netperf(pair, "TCP_RR", 100) > 0


def test_a_host_outlives_its_peer_and_meets_the_next(pair):
    pair.dut.run("ethtool -K test lro on tso on")  # as after a boot
    expected = netperf(pair, "TCP_RR", 2000)
    pair.dut.run("sync")
    os.kill(pair.dut.process_id(), signal.SIGKILL)
    assert processes.poll(lambda: not pair.dut.is_up(), 10)
    pair.generator.run("sleep 1")
    pair.boot(pair.dut)
    pair.dut.run("netserver -4 >/dev/null")
    assert netperf(pair, "TCP_RR", 2000) == pytest.approx(expected, rel=0.02)


def test_a_fin_on_a_large_packet_survives_its_segmentation(pair):
    def retransmissions():
        return pair.generator.run("nstat --ignore --zeros --noupdate TcpRetransSegs").split()[2]

    pair.dut.run("ethtool -K test lro off; iperf --server --port 5002 --daemon >/dev/null")
    before = retransmissions()
    corked = f"""import socket
with socket.create_connection(("{DUT}", 5002)) as link:
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)
    link.send(bytes(3000), socket.MSG_MORE)
    link.shutdown(socket.SHUT_WR)
    link.recv(1)"""
    pair.generator.run(f"python3 -c '{corked}'")
    assert retransmissions() == before
