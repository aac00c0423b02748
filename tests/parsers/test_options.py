"""What the tools print under their ordinary options."""

import json

import pytest
from helpers import fixture

from iommulab.parsers import PARSERS, WORKLOAD_METRICS, ethtool, iperf2, iperf3, netperf, perf, sysbench
from iommulab.support.errors import ToolError


def test_iperf2_in_reverse():
    report = iperf2.parse(fixture("iperf2-reverse.txt"))
    assert (report["streams"], report["total_bits_per_s"]) == (2, 21e6)


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("full-duplex", "--full-duplex"),
        ("dual", r"\(-d"),
        ("full-duplex-csv", "--full-duplex"),
        ("tradeoff-csv", "-r"),
    ],
)
def test_iperf2_s_two_directions_never_become_one_rate(name, option):
    with pytest.raises(ToolError, match=option):
        iperf2.parse(fixture(f"refused/iperf2-{name}.txt"))


def test_the_sum_of_one_stream_is_left_out_since_iperf_2_0_counts_an_interval_twice_in_it():
    whole = fixture("iperf2-client-one-stream-mbytes.txt")
    assert iperf2.parse(whole + "[SUM]  0.0- 1.0 sec  2.26 MBytes  2.12 MBytes/sec\n") == iperf2.parse(whole)


@pytest.mark.parametrize("end", ["client", "server"])
def test_iperf2_over_udp_counts_what_arrived(end):
    report = iperf2.parse(fixture(f"iperf2-udp-{end}.txt"))
    assert (report["streams"], report["total_bits_per_s"]) == (2, 10.6e6 + 10.5e6)
    assert report["lost_pct"] == pytest.approx(100 * 3 / 1790)


def test_a_udp_sender_s_own_rate_is_no_result():
    with pytest.raises(ToolError, match="what arrived"):
        iperf2.parse(fixture("iperf2-udp-client.txt").partition("[  1] Server Report")[0])
    with pytest.raises(ToolError, match="what arrived"):
        iperf2.parse(fixture("refused/iperf2-udp-sender-csv.txt"))


def test_a_udp_receiver_s_csv_has_its_losses():
    synthetic = (
        "19700101000000,127.0.0.1,39642,127.0.0.1,5001,1,0.0-1.0,1029000,8231771,0.001,20,720,2.778,0\n"
    )
    report = iperf2.parse(synthetic)
    assert (report["total_bits_per_s"], report["lost_pct"]) == (8231771, 100 * 20 / 720)


def test_only_streams_that_ran_at_once_add_up():
    synthetic = "202601011200{},10.0.0.1,5001,10.0.0.2,4000{},{},0.0-10.0,1250000000,999871016\n"
    first = synthetic.format(10, 1, 1)
    assert iperf2.parse(first + synthetic.format(12, 2, 2))["total_bits_per_s"] == 2 * 999871016
    with pytest.raises(ToolError, match="more than one"):
        iperf2.parse(first + synthetic.format(20, 2, 2))


@pytest.mark.parametrize(("tool", "name", "streams"), [("iperf2", "server", 4), ("iperf3", "tcp", 2)])
def test_a_run_with_a_stream_missing_fails(tool, name, streams):
    with pytest.raises(ToolError, match=f"{streams} of {streams + 1}"):
        WORKLOAD_METRICS[tool](f"ASKED {streams + 1} streams for 1 s\n" + fixture(f"{tool}-{name}.txt"))


@pytest.mark.parametrize("name", ["tcp", "udp", "with-server-output"])
def test_iperf3_gives_the_receiver_s_count(name):
    output = fixture(f"iperf3-{name}.txt")
    received, found = json.loads(output)["end"]["sum_received"], iperf3.metrics(output)
    assert (found["throughput_bps"], found["payload_bytes"]) == (
        received["bits_per_second"],
        received["bytes"],
    )
    assert ("datagrams_lost_percent" in found) == (name == "udp")


def test_two_iperf3_runs_in_one_file_are_refused():
    with pytest.raises(ToolError, match="more than one"):
        iperf3.parse(2 * fixture("iperf3-with-server-output.txt"))


def test_iperf3_s_two_directions_stay_apart():
    output = fixture("iperf3-both-ways.txt")
    end, report = json.loads(output)["end"], iperf3.parse(output)
    assert report["total_bytes"] == end["sum_received"]["bytes"]
    assert report["reverse"]["total_bytes"] == end["sum_received_bidir_reverse"]["bytes"]
    with pytest.raises(ToolError, match="--bidir"):
        iperf3.metrics(output)


def test_netperf_s_chosen_columns_are_read_by_their_headings():
    table = (
        "Elapsed Throughput Throughput\nTime               Units\n(sec)\n\n2.00    941.25     10^6bits/s\n"
    )
    assert netperf.parse(table) == {"throughput_bits_per_s": 941.25e6, "elapsed_s": 2}


def test_perf_s_mean_of_repeated_runs():
    report = perf.parse(fixture("perf-repeated.txt"))
    assert (report["events"]["page-faults"]["count"], report["elapsed_s"]) == (49, 0.00453)


@pytest.mark.parametrize(("pmu", "counts"), [("amd_iommu_0", [7, 7, 7]), ("dmar0", [7, 14, 21])])
def test_only_amd_s_running_totals_become_the_counts_of_intervals(pmu, counts):
    rows = "".join(f"{at}.000000000;{7 * at};;{pmu}/miss/;1000000000;100.00;;\n" for at in (1, 2, 3))
    assert perf.parse(rows)["events"][f"{pmu}/miss/"]["counts"] == counts


def test_sysbench_1_1_names_its_time_otherwise():
    older = fixture("sysbench.txt")
    assert "total time:" in older
    assert sysbench.parse(older.replace("total time:", "time elapsed:")) == sysbench.parse(older)


def test_ethtool_s_counters_with_the_prompts_around_them():
    alone = fixture("ethtool-S-vmxnet3.txt")
    assert ethtool.parse(f"root@dut:~# ethtool -S eth1\n{alone}root@dut:~# \n") == ethtool.parse(alone)


@pytest.mark.parametrize(
    ("tool", "output", "remedy"),
    [
        ("iperf3", "[  5]   0.00-1.00   sec  1.25 MBytes  10.5 Mbits/sec   receiver\n", "-J"),
        ("iperf3", '{"event":"start","data":{}}\n', "--json-stream"),
        ("perf", '{"counter-value" : "49.0", "event" : "page-faults"}\n', "in place of -j"),
        ("perf", "CPU0;49;;page-faults;1000000;100.00;;\n", "without -A"),
    ],
)
def test_an_option_that_cannot_be_read_is_named(tool, output, remedy):
    with pytest.raises(ToolError, match=remedy):
        PARSERS[tool](output)
