"""The parsers of hardware counters, on synthetic output in the forms that the tools' sources print."""

import json

import pytest
from helpers import cli, write
from hypothesis import given
from hypothesis import strategies as st

from iommulab.parsers import pcm_iio, perf
from iommulab.support.errors import ToolError

COLUMNS = "IB write,IB read,IOTLB Miss,IOTLB Lookup"


@given(st.lists(st.none() | st.integers(0, 10**11), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_perf_s_intervals_come_back_whatever_the_separator(counts, separator):
    counts, event = [*counts, 7], "dmar0/iotlb_lookup,filter_domain=4,filter_domain_en=1/"
    rows = (
        [
            f"  {second}.000100000",
            "<not counted>" if count is None else count,
            "",
            event,
            10**9,
            "100.00",
            "",
            "",
        ]
        for second, count in enumerate(counts, 1)
    )
    report = perf.parse("\n".join(separator.join(map(str, row)) for row in rows))
    assert report["events"][event]["counts"] == counts
    assert bool(report["warnings"]) == (None in counts)


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("<not supported>;;cycles;0;100.00;;", "counted nothing: cycles was not supported"),
        ("842245888947849;;amd_iommu_0/mem_dte_hit/;10000000000;33.42;;", "cannot have counted"),
        ("5,,cycles,1000,100,00,,", "LC_ALL=C"),
        (
            "1.000000000;5;;a;9;100.00\n1.000000000;5;;b;9;100.00\n2.000000000;5;;a;9;100.00",
            "each event once",
        ),
        (" Performance counter stats for 'x':\n 1.234 cycles\n 1.0 seconds time elapsed", "LC_ALL=C"),
        (" Performance counter stats for 'x':\n 1,234 cycles\n", "cut short"),
    ],
)
def test_perf_output_that_cannot_be_trusted_is_refused(output, cause):
    with pytest.raises(ToolError, match=cause):
        perf.parse(output)


@pytest.mark.parametrize(
    ("heading", "labels", "devices"),
    [
        ("Socket,Name", "Socket1,IIO Stack 2 - PCIe1", []),
        ("Socket,Name,Part", "Socket1,IIO Stack 2 - PCIe1", []),
        (
            "Date,Time,Socket,Root Port,Name,Part",
            "2026-01-01,10:00:00.000,Socket1,4A:02.0,IIO Stack 2 - PCIe1",
            ["0000:4a:02.0"],
        ),
    ],
)
def test_each_release_of_pcm_iio_s_csv_reads_the_same(heading, labels, devices):
    sample = f"{heading},{COLUMNS}\n{labels},Part0 (1st x16),9000,80,25,100\n{labels},Part1 (2nd x4),5,6\n"
    stack = {
        "stack": "IIO Stack 2 - PCIe1",
        "socket": 1,
        "devices": devices,
        "parts_bytes_per_s": [{"IB write": 9000, "IB read": 80}, {"IB write": 5, "IB read": 6}],
        "stack_events_per_s": {"IOTLB Miss": 25, "IOTLB Lookup": 100},
        "iotlb_miss_ratio": 0.25,
    }
    assert pcm_iio.parse(2 * sample) == {"stacks": [stack, stack]}
    with pytest.raises(ToolError, match="last sample is cut short"):
        pcm_iio.parse("".join((2 * sample).splitlines(keepends=True)[:-1]))


def test_skylake_s_table_has_hits_instead_of_lookups():
    table = "Socket0\n|IIO Stack 1 - PCIe0|IB write (bytes)|IOTLB Hit|IOTLB Miss|\n"
    table += "| Part0 | 12 M | 30 K | 10 K |\n"
    (stack,) = pcm_iio.parse(f"{table}|___|___|\n")["stacks"]
    assert (stack["parts_bytes_per_s"], stack["iotlb_miss_ratio"]) == (
        [{"IB write (bytes)": 12 * 10**6}],
        0.25,
    )
    with pytest.raises(ToolError, match="cut short"):
        pcm_iio.parse(table)


def test_a_table_captured_from_a_terminal_keeps_its_socket(tmp_path):
    table = "\x1b[2J\x1b[HSocket1\n|IIO Stack 1|IB write|IOTLB Hit|IOTLB Miss|\n|Part0|1|2|3|\n|___|\n"
    outcome = cli("parse", "pcm-iio", write(tmp_path / "screen.txt", table))
    assert json.loads(outcome.out)["stacks"][0]["socket"] == 1


@pytest.mark.parametrize(
    ("columns", "cells", "cause"),
    [
        ("IB write,TLB Misses", "1,2", "unknown"),
        (COLUMNS, "1,2,3", "3 values for 4"),
        (COLUMNS, "1,2,3,-", "'-'"),
    ],
)
def test_an_unknown_pcm_iio_layout_is_refused(columns, cells, cause):
    with pytest.raises(ToolError, match=cause):
        pcm_iio.parse(f"Socket,Name,Part,{columns}\nSocket0,IIO Stack 0,Part0,{cells}\n")


def perf_table(*rows):
    return (
        " Performance counter stats for 'x':\n\n"
        + "\n".join(rows)
        + "\n\n 3.000412000 seconds time elapsed\n"
    )


@pytest.mark.parametrize(
    ("printed", "unit", "count", "base"),
    [
        ("96.25", "Joules", 96.25, "J"),
        ("512.25", "MiB", 537_133_056, "bytes"),
        ("4096", "Bytes", 4096, "bytes"),
        ("2400", "MHz", 2400, "MHz"),
    ],
)
def test_perf_s_counts_keep_their_unit(printed, unit, count, base):
    table = perf.parse(perf_table(f"  {printed} {unit} pmu/event/"))["events"]["pmu/event/"]
    rows = perf.parse(f"{printed};{unit};pmu/event/;3000412000;100.00;;\n")["events"]["pmu/event/"]
    assert table == {"count": count, "unit": base}
    assert (rows["counts"], rows["unit"]) == ([count], base)


def test_headings_and_metrics_in_perf_s_table_are_no_events():
    table = perf_table(
        "   5,120,331  cpu_core/instructions/   #  1.10  insn per cycle",
        "                                       #  0.31  stalled cycles per insn  (49.90%)",
        "        TopdownL1 (cpu_core)           #  33.0 %  tma_retiring",
        "        TopdownL1 (cpu_atom)",
        "       7,004  cpu_core/branches/",
        "       7,010  cpu_core/branches/",
    )
    assert {name: event["count"] for name, event in perf.parse(table)["events"].items()} == {
        "cpu_core/instructions/": 5_120_331,
        "cpu_core/branches/": 7004,
        "cpu_core/branches/ (again)": 7010,
    }


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("time", ["", "     1.000100000;"])
def test_a_row_with_only_a_metric_or_a_sum_is_no_event(separator, time):
    rows = f"{time}900;;instructions;1000;100.00;1.5;insn per cycle\n{time};;;;;0.2;stalled cycles per insn\n"
    rows += "         summary;900;;instructions;1000;100.00;;\n" if time else ""
    events = perf.parse(rows.replace(";", separator))["events"]
    assert {name: event["counts"] for name, event in events.items()} == {"instructions": [900]}


def test_perf_s_intervals_need_no_separator():
    rows = "#  time  counts unit events\n  1.000100000  1,076  page-faults\n"
    rows += "  2.000200000  <not counted>  page-faults\n"
    report = perf.parse(rows)
    assert (report["timestamps_s"], report["events"]["page-faults"]["counts"]) == (
        [1.0001, 2.0002],
        [1076, None],
    )


def test_a_gap_in_amd_s_running_totals_leaves_the_other_intervals_right():
    totals = enumerate([5, 12, "<not counted>", 20], 1)
    rows = "".join(f"{at}.000000000;{total};;amd_iommu_0/miss/;1000000000;100.00;;\n" for at, total in totals)
    assert perf.parse(rows)["events"]["amd_iommu_0/miss/"]["counts"] == [5, 7, None, 8]


def test_the_locale_is_blamed_only_for_its_numbers():
    with pytest.raises(ToolError, match="no known row of perf stat: 12 cycles a_cgroup"):
        perf.parse(perf_table("12 cycles a_cgroup"))
