"""The parsers of the workloads' drivers."""

import pytest
from helpers import fixture

from iommulab.parsers import PARSERS, WORKLOAD_METRICS, mutilate
from iommulab.support.errors import ToolError

NETPERF = ["stream", "udp-rr", "csv", "table-mbytes", "table-rr", "table-udp"]
# Each is named after its tool.
CAPTURES = ["ab", "memcaslap", "mutilate", "sysbench", "testpmd", *(f"netperf-{form}" for form in NETPERF)]


def parse(capture, output):
    return PARSERS[capture.partition("-")[0]](output)


def metrics(capture, output):
    return WORKLOAD_METRICS[capture.partition("-")[0]](output)


@pytest.mark.parametrize(
    ("capture", "expected"),
    [
        ("memcaslap", {"transactions_per_s": 190, "payload_bytes": 37136605 + 36989384}),
        ("mutilate", {"transactions_per_s": 163.3, "payload_bytes": 30167483 + 32543590}),
        # Of four busy periods, the inner two.
        ("testpmd", {"forwarded_packets_per_s": (13190 + 12021) / 2, "payload_bytes": 83942050}),
        ("netperf-stream", {"throughput_bps": 563906160, "payload_bytes": 143261696}),
        ("netperf-udp-rr", {"transactions_per_s": 578.03, "latency_s": 1 / 578.03, "payload_bytes": 2315}),
        ("netperf-csv", {"transactions_per_s": 68877.33}),
        ("netperf-table-mbytes", {"throughput_bps": 1651.16 * 8 * 2**20}),
        ("netperf-table-rr", {"transactions_per_s": 59109.58}),
        # The receiver's row.
        ("netperf-table-udp", {"throughput_bps": 32802.29e6}),
        ("ab", {"transactions_per_s": 52.3, "latency_s": 0.478036, "throughput_bps": 66.2 * 8 * 1024}),
        ("sysbench", {"transactions_per_s": 11 / 5.1771, "latency_s": 0.46862}),
    ],
)
def test_the_metrics_of_real_output(capture, expected):
    assert expected.items() <= metrics(capture, fixture(f"{capture}.txt")).items()


@pytest.mark.parametrize("capture", CAPTURES)
def test_two_runs_in_one_file_are_refused(capture):
    with pytest.raises(ToolError, match="more than one"):
        parse(capture, 2 * fixture(f"{capture}.txt"))


def test_mutilate_s_columns_are_read_by_name():
    today = fixture("mutilate.txt")
    assert mutilate.parse(today)["read_latency_s"]["min"] == 3991.8e-6
    assert mutilate.parse(today.replace("std     min", "min     1st"))["read_latency_s"]["p1"] == 3991.8e-6


@pytest.mark.parametrize(
    ("capture", "old", "new", "cause"),
    [
        ("mutilate", "(4.1%)", "(100.0%)", "every get missed"),
        ("memcaslap", "cmd_get", "<5 SERVER_ERROR object too large for cache\ncmd_get", "too large"),
        ("testpmd", "TX-packets: 56374", "TX-packets: 0", "sent nothing"),
        ("netperf-stream", "563906.16", "0.00", "moved nothing"),
        ("netperf-stream", "563906.16", "563906,16", "no number"),
        ("netperf-udp-rr", "578.03", "57.80", "was lost"),
        ("netperf-table-mbytes", "Recv", "!!! Desired confidence was not achieved\nRecv", "confidence"),
        ("ab", "Total transferred", "Non-2xx responses: 1\nTotal transferred", "Non-2xx"),
        ("ab", "Failed requests:        0", "Failed requests: 3", "Failed requests: 3"),
        ("sysbench", "SQL statistics", "FATAL: Lost connection\nSQL statistics", "Lost connection"),
        ("sysbench", "11     (2.12", "0     (0.00", "no transaction"),
    ],
)
def test_a_run_that_did_no_work_gives_no_number(capture, old, new, cause):
    with pytest.raises(ToolError, match=cause):
        metrics(capture, fixture(f"{capture}.txt").replace(old, new))


def with_queues(*counts):
    """Synthetic: the capture's one queue becomes several. An idle one has no total."""
    streams = "".join(f"  RX P=0/Q={queue} (socket 0)\n" for queue in range(1, len(counts)))
    totals = "".join(
        f"  ------- Forward Stats for RX Port= 0/Queue={queue:2} -> TX Port= 0/Queue={queue:2} -------\n"
        f"  RX-packets: {count:<14} TX-packets: {count:<14} TX-dropped: 0\n"
        for queue, count in enumerate(counts)
        if count
    )
    output = fixture("testpmd.txt").replace("  RX P=0/Q=0", f"{streams}  RX P=0/Q=0")
    return output.replace("lcores to finish...\n", f"lcores to finish...\n{totals}")


def test_testpmd_must_have_had_packets_on_every_queue():
    found = metrics("testpmd", with_queues(*[70] * 15, 50))
    assert (found["forwarding_queues"], found["least_queue_percent"]) == (16, pytest.approx(100 * 50 / 1100))
    with pytest.raises(ToolError, match="15 of testpmd's 16 queues had no packet"):
        metrics("testpmd", with_queues(56374, *[0] * 15))


def test_netperf_instances_add_up_and_none_may_be_missing():
    one = fixture("netperf-udp-rr.txt")
    found = metrics("netperf", f"INSTANCES 3\n{3 * one}")
    assert (found["transactions_per_s"], found["latency_s"]) == pytest.approx((3 * 578.03, 1 / 578.03))
    with pytest.raises(ToolError, match="2 of 3"):
        metrics("netperf", f"INSTANCES 3\n{3 * one}"[:-4])


def test_netperf_instances_answers_count_over_the_time_that_was_asked():
    report = "THROUGHPUT={}\nELAPSED_TIME=0.02\nLOCAL_BYTES_RECVD={}\nREMOTE_BYTES_RECVD=9\n"
    report += "THROUGHPUT_UNITS=Trans/s\n"
    heading = "ASKED 2 instances for 0.01 s\nINSTANCES 2\n"
    found = metrics("netperf", heading + report.format(1500, 30) + report.format(0, 0))
    assert (found["transactions"], found["transactions_per_s"]) == (30, 3000)
    with pytest.raises(ToolError, match="moved nothing"):
        metrics("netperf", heading + 2 * report.format(0, 0))


@pytest.mark.parametrize(
    ("asked", "cause"), [("5 streams for 2 s", "4 of 5 streams"), ("4 streams for 10 s", r"2\.3\d* of 10 s")]
)
def test_iperf_s_report_is_held_against_what_was_asked(asked, cause):
    report = fixture("iperf2-server.txt")
    assert metrics("iperf2", f"ASKED 4 streams for 2 s\n{report}")["overrun_percent"] == pytest.approx(18.945)
    with pytest.raises(ToolError, match=cause):
        metrics("iperf2", f"ASKED {asked}\n{report}")
