"""Runs that counted instructions, before QEMU kept simulated time, are shown by their counts."""

import io
import json

import pandas as pd
import pytest
from helpers import FROZEN, cli
from made_up.campaigns import SIMULATED, XEON, measured

from iommulab_analysis.api import Study
from iommulab_analysis.catalogue import figure_list, ledger
from iommulab_analysis.claims import findings
from iommulab_analysis.figures import listed
from iommulab_analysis.report import summaries
from iommulab_analysis.results import Results

COUNTED = {"COUNT_INSTRUCTIONS": "on"}


def modes(folder):
    """The wall clock ranks them the wrong way round."""
    points = [
        (
            {"VARIANT": variant, "SETTING": "native"} | COUNTED,
            {"instructions_per_mib": cost, "throughput_bps": cost, "cpu_percent": 99},
        )
        for variant, cost in (("off", 2e6), ("lazy", 3e6), ("strict", 4e6))
    ]
    return measured(folder, "mainline/modes", points, emulated=True)


def test_a_figure_draws_the_count_once_and_says_what_is_left_out(tmp_path):
    chart = listed.draw("mainline-modes", modes(tmp_path))
    assert set(chart.data.metric) == {"instructions_per_mib"}
    assert list(chart.data.value) == pytest.approx([2e6, 4e6, 3e6], rel=0.01)
    assert chart.figure.axes[2].get_ylabel() == "Instructions per\nMiB (millions)"
    assert "leave out every wait" in chart.caption


def test_the_wall_clock_s_times_are_exported_and_are_no_results(tmp_path):
    results = modes(tmp_path)
    exported = pd.read_csv(io.StringIO(cli("export", "--results", tmp_path).out))
    assert exported[["throughput_bps", "cpu_percent"]].notna().all(axis=None)
    assert not {"throughput_bps", "cpu_percent"} & set(Study(tmp_path).runs())
    assert list(summaries.medians(results, "mainline/modes", ["throughput_bps", "cpu_percent"])) == [
        "testbed",
        "point",
        "instructions_per_mib",
        "runs",
    ]


def test_what_the_dut_timed_itself_is_called_instructions(tmp_path):
    metrics = {"map_latency_s": 4e-7, "alloc_cycles_per_map": 200, "instructions_per_transaction": 900}
    results = measured(tmp_path, "mine", [({"VARIANT": "lazy"} | COUNTED, metrics)], emulated=True)
    (row,) = summaries.medians(results, "mine", list(metrics)[:2]).to_dict("records")
    assert (row["map_latency_instructions"], row["alloc_instructions_per_map"]) == ("398", "199")
    named = {"map_latency_instructions", "alloc_instructions_per_map", "instructions_per_transaction"}
    assert set(summaries.own_experiments(results).metric) == named
    assert set(Study(tmp_path).runs().filter(regex="latency|cycles|instructions")) == named


@pytest.mark.slow
def test_no_figure_of_counted_runs_has_a_time_or_a_cycle():
    results, drawn = Results(FROZEN), set()
    results = results.with_points(results.table.point[results.table.COUNT_INSTRUCTIONS == "on"])
    for name in figure_list.entries():
        drawn |= set(listed.draw(name, results).data.metric)
    assert "instructions_per_mib" in drawn
    times = ("_bps", "_per_s", "iops", "latency", "cpu", "cycles", "throughput")
    assert [name for name in drawn if any(word in name for word in times)] == []


def test_timed_runs_are_not_drawn_among_counted_ones(tmp_path):
    points = [
        (
            {"VARIANT": "off", "CORES": 1} | COUNTED,
            {"instructions_per_transaction": 2e4, "transactions_per_s": 7},
        ),
        ({"VARIANT": "off", "CORES": 2}, {"transactions_per_s": 9}),
    ]
    chart = listed.draw("atc15-fig1", measured(tmp_path, "atc15/parallel-rr", points, emulated=True))
    assert (list(chart.data.x), list(chart.data.value)) == ([1], [pytest.approx(2e4, rel=0.01)])
    assert "leaves out the other runs" in chart.caption


def test_timed_guests_stand_against_their_own_off_beside_counted_native_runs(tmp_path):
    points = []
    for variant, slowness in (("off", 1), ("magazine-strict", 4)):
        native = {"instructions_per_mib": 1e6 * (1 + slowness) / 2, "throughput_bps": 7e8}
        points.append(({"VARIANT": variant, "SETTING": "native"} | COUNTED, native))
        for setting, rate in (("samecore", 1e8), ("sidecore", 2e8)):
            points.append(({"VARIANT": variant, "SETTING": setting}, {"throughput_bps": rate / slowness}))
    results = measured(tmp_path, "atc11/stream", points, emulated=True)
    chart, table = listed.draw("atc11-fig3", results), listed.draw("atc11-table1", results)
    strict = chart.data[(chart.data.x == "strict") & (chart.data.panel != "c")]
    assert {(row.series, row.metric): round(row.value, 2) for row in strict.itertuples()} == {
        ("native", "instructions_against_native_off"): 2.5,
        ("samecore", "throughput_bps_against_own_off"): 0.25,
        ("sidecore", "throughput_bps_against_own_off"): 0.25,
    }
    assert list(table.data.value) == pytest.approx([2.5, 0.25, 0.25])
    assert "Native has its instructions, and a guest its throughput" in table.caption


def test_only_a_sidecore_has_useful_work_and_guests_keep_their_cycles(tmp_path):
    load = {"throughput_bps": 1e8, "cpu_percent": 90, "map_tables_cycles_per_map": 5000}
    points = [
        ({"VARIANT": "magazine-strict", "SETTING": "native"} | COUNTED, load | {"instructions_per_mib": 1e6}),
        ({"VARIANT": "magazine-strict", "SETTING": "sidecore"}, load | {"sidecore_useful_percent": 30}),
    ]
    drawn = listed.draw(
        "atc11-fig3", measured(tmp_path / "stream", "atc11/stream", points, emulated=True)
    ).data
    busy = {row.series: row.value for row in drawn[drawn.panel == "c"].itertuples()}
    assert busy == pytest.approx({"sidecore": 90, "the sidecore's useful work": 30}, rel=0.02)
    cycles = listed.draw("atc11-fig2", measured(tmp_path / "cycles", "atc11/cycles", points, emulated=True))
    assert set(cycles.data.x) == {"native", "sidecore"}
    assert dict(zip(cycles.data.x, cycles.data.metric, strict=True)) == {
        "sidecore": "map_cycles",
        "native": "map_instructions",
    }


@pytest.mark.parametrize("kind", [{}, SIMULATED], ids=["hardware", "simulated"])
def test_true_rates_are_drawn_and_the_wall_clock_s_are_not_drawn_beside_them(tmp_path, kind):
    point = {"VARIANT": "lazy", "MTU": 1500, "RATE": 100}
    measured(tmp_path / "lab", "peerj23/mtu", [(point, {"throughput_bps": 15e10})], **kind)
    guest = {"dut": XEON | {"cpu": "QEMU"}, "emulated": True, "testbed_id": "guests"}
    metrics = {"throughput_bps": 3e8, "instructions_per_mib": 3e6}
    measured(tmp_path / "laptop", "peerj23/mtu", [(point | COUNTED, metrics)], **guest)
    chart = listed.draw("peerj23-fig8", Results(tmp_path))
    assert chart.data[["metric", "campaign"]].to_numpy().tolist() == [["throughput_bps", "lab"]]
    assert "leaves out the other runs" in chart.caption


def test_advice_goes_by_the_count(tmp_path):
    modes(tmp_path)
    found = json.loads(cli("advise", "--max-window", "any", "--results", tmp_path, "--json").out)
    assert (found["best"]["variant"], found["metric"], found["cannot_tell_from"]) == (
        "off",
        "instructions_per_mib",
        [],
    )
    assert "leave out every wait" in cli("advise", "--max-window", "any", "--results", tmp_path).out


def test_compare_goes_by_the_count(tmp_path):
    modes(tmp_path / "runs")
    options = ["--results", tmp_path / "runs", "--out", tmp_path / "out", "--fail-on-regression", 2]
    worse, better = cli("compare", "lazy", "strict", *options), cli("compare", "strict", "lazy", *options)
    assert (worse.code, better.code) == (1, 0)
    assert "instructions_per_mib is 33.3% worse" in worse.err
    assert "leave out every wait" in worse.out


@pytest.mark.parametrize("conditions", [COUNTED, {}])
def test_a_time_is_not_measured_on_emulated_runs_that_are_not_simulated(tmp_path, conditions):
    points = [
        (
            {"VARIANT": variant, "MESSAGE_BYTES": 16384} | conditions,
            {"instructions_per_mib": 1e9 / rate, "throughput_bps": rate},
        )
        for variant, rate in (("eiovar-strict", 237), ("rbtree-strict", 100))
    ]
    claim = next(claim for claim in ledger.claims() if claim.id == "fast15-stream-strict-mellanox")
    found = findings.judge(measured(tmp_path, "fast15/messages", points, emulated=True), claim)
    assert (found.verdict, found.measured_text) == ("not measured", "")
    assert "it takes hardware or simulated time" in found.reason


def test_a_campaign_that_goes_on_in_simulated_time_is_shown_by_its_simulated_runs(tmp_path):
    modes(tmp_path)
    points = [({"VARIANT": "off", "SETTING": "native"}, {"throughput_bps": 2e10})]
    results = measured(tmp_path, "mainline/modes", points, testbed_id="new", **SIMULATED)
    chart = listed.draw("mainline-modes", results)
    assert chart.data[["metric", "simulated"]].to_numpy().tolist() == [["throughput_bps", True]]
    assert "Not drawn: the runs on synthetic without simulated time (emulated)." in chart.caption
