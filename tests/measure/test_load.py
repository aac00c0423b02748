"""A pass's load against what was asked and what the NIC counted, on made-up output."""

import pytest

from iommulab.measure import judge
from iommulab.model.execution import Execution, Output
from iommulab.support.errors import ToolError

PACKETS_PER_S, BYTES_EACH = 1000, 1500


def sampler(busy_from, busy_until, period=0.25, refresh=None):
    """The DUT is fully busy, and its NIC receives, between those times."""
    lines = []
    for time in (n * period for n in range(int(14 / period))):
        counted = time if refresh is None else time // refresh * refresh
        packets, busy = (
            round(per_s * (min(max(until, busy_from), busy_until) - busy_from))
            for per_s, until in ((PACKETS_PER_S, counted), (100, time))
        )
        counters = {"rx_packets": packets, "rx_bytes": packets * BYTES_EACH, "tx_packets": 0, "tx_bytes": 0}
        counters |= {"cpu_busy_ticks": busy, "cpu_ticks": round(100 * time)}
        lines += [
            (time, line) for line in (f"sample {time}", *map("{0[0]} {0[1]}".format, counters.items()), "end")
        ]
    printed = "".join(f"{line}\n" for _, line in lines)
    return Output("dut", "host-sampler", "", printed, line_times=[time for time, _ in lines])


def netperf(payload=10 * PACKETS_PER_S * 1448, rate=None):
    rate = f"THROUGHPUT={rate}\nTHROUGHPUT_UNITS=Trans/s" if rate else None
    rate = rate or f"THROUGHPUT={8 * payload / 10}\nTHROUGHPUT_UNITS=10^0bits/s"
    report = f"ELAPSED_TIME=10.00\nLOCAL_BYTES_RECVD=0\nREMOTE_BYTES_RECVD={payload}\n{rate}\n"
    return Output("generator", "netperf", "", f"ASKED 1 stream for 10 s\n{report}", exit_status=0)


def iperf(payload, seconds=10):
    report = f"[  1] local a connected with b\n[  1] 0.0000-{seconds}.0100 sec {payload} Bytes 1 bits/sec\n"
    return Output("dut", "iperf2", "", f"ASKED 1 streams for 10 s at 8000000 bit/s\n{report}", exit_status=0)


def read(*outputs, **events):
    execution = Execution(list(outputs), {"measure_start": 1.1, "measure_stop": 11.1} | events)
    return judge.read(execution, [0], False, 10).metrics


def test_a_load_that_fills_its_interval_is_stored_with_the_bytes_of_the_nic():
    found = read(netperf(), sampler(1.1, 11.1))
    assert (found["cpu_percent"], found["sampled_s"]) == (100, 9.75)
    assert found["device_bytes"] == 10 * PACKETS_PER_S * BYTES_EACH


def test_idle_time_before_the_load_lowers_no_rate():
    found = read(netperf(), sampler(1.9, 11.9))
    assert (found["cpu_percent"], found["rx_packets_per_s"]) == (100, PACKETS_PER_S)


def test_counters_that_lag_by_a_second_do_not_make_the_load_short():
    assert read(netperf(), sampler(1.1, 11.1, refresh=1))["cpu_percent"] == 100


@pytest.mark.parametrize(
    ("outputs", "events", "cause"),
    [
        ((netperf(), sampler(3, 13)), {}, r"by the NIC's counters, the load ran for 8\.25 of 10 s"),
        ((netperf(), sampler(1.1, 6)), {}, "the load ran for 5 of 10 s"),
        ((netperf(), sampler(20, 30)), {}, "carried no packet"),
        ((netperf(),), {"measure_stop": 7.1}, "the load ran for 6 of 10 s"),
        ((netperf(payload=16_500_000), sampler(1.1, 11.1)), {}, "bytes, 10% more than the NIC's 15,000,000"),
        ((netperf(rate=2500), sampler(1.1, 11.1)), {}, "150% more than the NIC's 1,000 received packets"),
        ((netperf(rate=1100), sampler(1.1, 11.1, period=1)), {}, "11,000 transactions, 10% more than"),
        ((iperf(10**7),), {"all_accepted": 4.1}, r"the last of 1 streams began 3\.0 s after the first"),
        ((iperf(12 * 10**6),), {}, "20% above the 8,000,000 bit/s"),
    ],
)
def test_a_load_that_disagrees_fails_and_says_by_how_much(outputs, events, cause):
    with pytest.raises(ToolError, match=cause):
        read(*outputs, **events)


@pytest.mark.parametrize("by_its_own_clock", [10, 40, 7])
def test_iperf_s_rate_is_by_the_run_s_clock(by_its_own_clock):
    assert read(iperf(10**7, by_its_own_clock))["throughput_bps"] == pytest.approx(8e6)


def test_a_stream_that_ends_late_does_not_lower_the_rate():
    payload = 10 * PACKETS_PER_S * 1000
    found = read(iperf(payload), sampler(1.1, 11.1), measure_stop=13.6)
    assert (found["throughput_bps"], found["overrun_percent"]) == pytest.approx((8e6, 25))


def test_what_drains_after_the_senders_have_stopped_does_not_raise_the_rate():
    found = read(iperf(10**7), sampler(1.1, 13.6), measure_stop=13.6)
    assert found["throughput_bps"] == pytest.approx(8e7 / 12.5)


@pytest.mark.parametrize(("own_end", "seconds"), [(0.41, 0.11), (0.43, 0.13), (30.41, 0.125)])
def test_a_late_report_of_a_short_load_is_timed_by_iperf_unless_its_clock_stepped(own_end, seconds):
    asked = "ASKED 2 streams for 0.1 s at 80000000 bit/s after 0.3 s"
    rows = [("  1", 0.405, 1), ("  2", own_end, 1), ("SUM", 0.405, 2)]
    report = [
        f"[{name}] 0.0000-{end:.4f} sec {500_000 * count} Bytes 1 bits/sec" for name, end, count in rows
    ]
    output = Output("dut", "iperf2", "", "\n".join([asked, *report, ""]), exit_status=0)
    assert read(output, measure_stop=1.225)["throughput_bps"] == pytest.approx(8e6 / seconds)


def test_half_a_second_of_jitter_does_not_excuse_a_load_of_a_tenth():
    output = netperf()
    output.stdout = output.stdout.replace("for 10 s", "for 0.1 s")
    with pytest.raises(ToolError, match=r"ran for 0\.02 of 0\.1 s"):
        read(output, measure_stop=1.12)


def test_a_script_that_states_no_load_keeps_its_own_interval():
    script = Output("dut", "script", "", "RESULT 1\n", exit_status=0)
    assert read(script, sampler(6, 11.1))["cpu_percent"] == pytest.approx(100 * 5 / 9.75)
