import json

import pytest
from helpers import FIXTURES, cli, fixture
from hypothesis import given
from hypothesis import strategies as st

from iommulab.parsers import PARSERS, ethtool, host_sampler, iperf2
from iommulab.support.errors import ToolError


@pytest.mark.parametrize(
    ("name", "streams", "bits_per_s", "total_bytes"),
    [
        ("iperf2-server.txt", 4, 218_186_459, 64_880_880),
        ("iperf2-client-intervals.txt", 2, 17e6, 4.25 * 2**20),
        ("iperf2-client-csv.txt", 2, 8_484_527 + 8_426_146, 2 * 2_228_284),
        ("iperf2-client-one-stream-mbytes.txt", 1, 1.06 * 2**20 * 8, 1.13 * 2**20),
    ],
)
def test_iperf2_totals(name, streams, bits_per_s, total_bytes):
    report = iperf2.parse(fixture(name))
    assert report["streams"] == streams
    assert report["total_bits_per_s"] == pytest.approx(bits_per_s)
    assert report["total_bytes"] == pytest.approx(total_bytes)


def test_a_refused_iperf2_run_exits_1_with_the_cause():
    outcome = cli("parse", "iperf2", FIXTURES / "iperf2-refused.txt")
    assert (outcome.code, outcome.out) == (1, "")
    assert "Connection refused" in outcome.err


@pytest.mark.parametrize(
    "name", ["iperf2-server.txt", "iperf2-client-intervals.txt", "iperf2-client-one-stream-mbytes.txt"]
)
def test_an_iperf2_table_cut_off_anywhere_gives_no_number(name):
    whole = fixture(name).rstrip()
    for length in range(len(whole)):
        with pytest.raises(ToolError):
            iperf2.parse(whole[:length])


def test_iperf2_csv_cut_off_anywhere_gives_no_number():
    whole = fixture("iperf2-client-csv.txt").rstrip()
    for length in range(len(whole)):
        with pytest.raises(ToolError):
            iperf2.parse(whole[:length])


def test_a_stream_may_end_on_a_round_time():
    output = fixture("iperf2-server.txt").replace("0.0000-2.1155", "0.0000-2.5000")
    assert iperf2.parse(output)["total_bytes"] == 64880880


def test_two_iperf2_runs_in_one_file_are_refused():
    with pytest.raises(ToolError, match="more than one"):
        iperf2.parse(fixture("iperf2-server.txt") * 2)


def test_ethtool_keeps_the_counters_of_each_vmxnet3_queue_apart():
    counters = ethtool.parse(fixture("ethtool-S-vmxnet3.txt"))["counters"]
    assert counters["Rx Queue 0: ucast pkts rx"] == 107_364
    assert counters["Rx Queue 1: ucast pkts rx"] == 0


def test_ethtool_features():
    features = ethtool.parse(fixture("ethtool-k-vmxnet3.txt"))["features"]
    assert features["tcp-segmentation-offload"] == {"on": True, "fixed": False}
    assert features["rx-gro-hw"] == {"on": False, "fixed": True}


@given(st.sampled_from(sorted(FIXTURES.glob("*.txt"))), st.sampled_from(sorted(PARSERS)), st.data())
def test_damaged_output_is_read_as_json_or_refused(path, tool, data):
    whole = path.read_text()
    start = data.draw(st.integers(0, len(whole)))
    damaged = whole[:start] + data.draw(st.text(max_size=8)) + whole[start + data.draw(st.integers(0, 40)) :]
    try:
        parsed = PARSERS[tool](damaged)
    except ToolError as refusal:
        assert str(refusal)
    else:
        assert json.loads(json.dumps(parsed, allow_nan=False)) == parsed


def test_host_samples_give_the_chosen_cores_share_and_drop_a_cut_sample():
    lines = fixture("host-sampler.txt").splitlines()[:30]
    samples = host_sampler.parse("\n".join(lines), [0.0] * len(lines), cpus=[0])
    assert len(samples) == 2
    metrics = host_sampler.metrics(samples)
    assert metrics["cpu_percent"] == pytest.approx(100 * 12 / 31)
    assert (metrics["iommu_pages"], metrics["rx_packets_per_s"]) == (283, 0)
    assert "rx_frame_bytes" not in metrics


def test_a_counter_that_was_reset_is_left_out():
    before = host_sampler.Sample(0, 0, counters={"rx_packets": 9, "rx_bytes": 900})
    after = host_sampler.Sample(1, 1, counters={"rx_packets": 2, "rx_bytes": 200})
    assert host_sampler.metrics([before, after]) == {"sampled_s": 1}
