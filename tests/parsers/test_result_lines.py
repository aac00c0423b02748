"""A RESULT line is read whole and rightly, or it fails the run."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from iommulab.parsers import result_lines
from iommulab.support.errors import ToolError


@pytest.mark.parametrize(
    ("line", "metrics"),
    [
        ("RESULT-DROPS 0", {"drops": 0}),
        ("RESULT-X 1K", {"x": 1000}),
        ("RESULT-X 1 KiB", {"x": 1024}),
        ("RESULT-X 1e3", {"x": 1000}),
        ("RESULT-X 7 misses", {"x": 7}),
        ("RESULT-X 9.4 Gbps", {"x": 9.4e9}),
        ("RESULT-LATENCY-P99 35us", {"latency_p99": 35e-6}),
        ("RESULT -2.5", {"result": -2.5}),
        ("RESULT-STATUS 3", {"result_status": 3}),
        ("RESULT-X 1\nRESULT-X 2", {"x": 2}),
        ("NO_RESULT 3\nRESULTS 4", {}),
    ],
)
def test_result_lines(line, metrics):
    assert result_lines.parse(line).metrics == metrics


@pytest.mark.parametrize("value", ["", "nan", "1,5", "1.2.3", "12:30", "1e999", "5 mbps"])
def test_a_result_that_is_no_plain_number_is_refused(value):
    with pytest.raises(ToolError):
        result_lines.parse(f"RESULT-X {value}")


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_printed_float_comes_back_exactly(value):
    assert result_lines.parse(f"RESULT-X {value!r}").metrics == {"x": value}


def test_summed_and_timed_results():
    results = result_lines.parse("RESULT-A 1\nRESULT-A 2\n0.25-RESULT-B 5\nTIME-0.5-RESULT-B 0", {"A"})
    assert results.metrics == {"a": 3}
    assert results.series == {"b": {"time_s": [0.25, 0.5], "value": [5, 0]}}


@pytest.mark.parametrize(
    ("printed", "value"),
    [
        ("870 usecs", 0.00087),
        ("1.3 msecs", 0.0013),
        ("4 Milliseconds", 0.004),
        ("12 ns/op", 12e-9),
        ("5 (ms)", 0.005),
        ("2 min", 120),
        ("1m3.250s", 63.25),
        ("1h0m5s", 3605),
        ("640 kIOPS", 640e3),
        ("1.5 MIOPS", 1.5e6),
        ("810 MBit/s", 810e6),
        ("2.5 GBit/s", 2.5e9),
        ("3 Kreq/s", 3000),
        ("2 MiB/s", 2**21),
        ("2 T", 2e12),
        ("2 tps", 2),
        ("378 misses/MiB", 378),
        ("9 Transactions", 9),
        ("9 nodes were lost", 9),
        ("12.5%", 12.5),
    ],
)
def test_a_unit_is_applied(printed, value):
    assert result_lines.parse(f"RESULT-X {printed}").metrics == {"x": value}


@pytest.mark.parametrize(
    "printed",
    [
        *("7 654 321", "7\N{NO-BREAK SPACE}654", "7'654", "7_654", "0x1f", "1 min 30 s", "1e1234", "3/4"),
        *("5 m", "5 MS", "5 US", "5 gib", "5 Mwidgets", "5 mV", "5 million", "5 毫秒", "5 PB", "5 CPU ms"),
    ],
)
def test_what_could_be_misread_is_refused_with_its_line(printed):
    with pytest.raises(ToolError, match=re.escape(f"'RESULT-X {printed}'")):
        result_lines.parse(f"RESULT-A 1\nRESULT-X {printed}\n")


@given(st.integers(1, 999), st.sampled_from("kKMGT"), st.text("abBeiopstz/", max_size=5))
def test_a_prefix_is_never_dropped_in_silence(number, prefix, unit):
    try:
        value = result_lines.parse(f"RESULT-X {number} {prefix}{unit}").metrics["x"]
    except ToolError as refusal:
        assert "ambiguous" in str(refusal)
    else:
        assert value >= 1000 * number or f"{prefix}{unit}".partition("/")[0].lower() in ("tps", "get", "gets")


def test_names_in_any_script_stay_apart():
    found = result_lines.parse("RESULT-ДЛЯ 1\nRESULT-速率 2\nRESULT-延迟 3\nRESULT-GRÖẞE 4").metrics
    assert found == {"для": 1, "速率": 2, "延迟": 3, "größe": 4}


def test_names_that_would_share_a_metric_are_refused():
    assert result_lines.parse("RESULT-RX-A 1\nRESULT-rx_a 2").metrics == {"rx_a": 2}
    with pytest.raises(ToolError, match="RESULT-RX<64 and RESULT-RX>64"):
        result_lines.parse("RESULT-RX<64 1\nRESULT-RX>64 2")
    with pytest.raises(ToolError, match="UTF-8"):
        result_lines.parse(b"RESULT-\xe4 1".decode(errors="replace"))


def test_a_line_may_have_several_results_and_a_time_an_exponent():
    results = result_lines.parse("RESULT-A 1 ms RESULT-B 2\n1e-05-RESULT-C 3")
    assert results.metrics == {"a": 0.001, "b": 2}
    assert results.series == {"c": {"time_s": [1e-05], "value": [3]}}
