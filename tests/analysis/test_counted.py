"""Counted instructions in figures, verdicts, advice and comparisons. The runs are made up."""

import json
import random

import pytest
from helpers import cli, make_run, store
from made_up.campaigns import XEON, measured

from iommulab_analysis import stats
from iommulab_analysis.catalogue import ledger
from iommulab_analysis.claims import findings
from iommulab_analysis.figures import listed
from iommulab_analysis.results import Results

COUNTED = {"COUNT_INSTRUCTIONS": "on"}
CLAIMS = {claim.id: claim for claim in ledger.claims()}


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


def test_a_figure_draws_work_for_each_instruction_and_says_what_is_left_out(tmp_path):
    chart = listed.draw("mainline-modes", modes(tmp_path))
    assert list(chart.data.metric.unique()) == ["bits_per_instruction", "instructions_per_mib"]
    work = chart.data[chart.data.metric == "bits_per_instruction"].set_index("x").value
    assert work["off"] == pytest.approx(2 * work["strict"]) == pytest.approx(8 * 2**20 / 2e6, rel=0.01)
    assert chart.figure.axes[2].get_ylabel() == "Work for each\ninstruction (bits)"
    assert "waits for invalidations" in chart.caption


def test_timed_runs_are_not_drawn_among_counted_ones(tmp_path):
    points = [
        (
            {"VARIANT": "off", "CORES": 1} | COUNTED,
            {"instructions_per_transaction": 2e4, "transactions_per_s": 7},
        ),
        ({"VARIANT": "off", "CORES": 2}, {"transactions_per_s": 9}),
    ]
    chart = listed.draw("atc15-fig1", measured(tmp_path, "atc15/parallel-rr", points, emulated=True))
    assert (list(chart.data.x), list(chart.data.value)) == ([1], [pytest.approx(50, rel=0.01)])
    assert "3 runs that were not counted" in chart.caption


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
        ("native", "work_against_native_off"): 0.4,
        ("samecore", "throughput_bps_against_own_off"): 0.25,
        ("sidecore", "throughput_bps_against_own_off"): 0.25,
    }
    assert list(table.data.value) == pytest.approx([0.4, 0.25, 0.25])
    assert "guests are timed" in table.caption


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
    assert cycles.finding.startswith("(a) Cycles")


def test_hardware_keeps_its_rates_beside_counted_runs(tmp_path):
    point = {"VARIANT": "lazy", "MTU": 1500, "RATE": 100}
    measured(tmp_path / "lab", "peerj23/mtu", [(point, {"throughput_bps": 15e10})])
    guest = {"dut": XEON | {"cpu": "QEMU"}, "emulated": True, "testbed_id": "guests"}
    metrics = {"throughput_bps": 3e8, "instructions_per_mib": 3e6}
    measured(tmp_path / "laptop", "peerj23/mtu", [(point | COUNTED, metrics)], **guest)
    drawn = listed.draw("peerj23-fig8", Results(tmp_path)).data
    assert (set(drawn.metric), set(drawn.emulated)) == ({"throughput_bps"}, {True, False})


def test_advice_goes_by_the_count(tmp_path):
    modes(tmp_path)
    found = json.loads(cli("advise", "--max-window", "any", "--results", tmp_path, "--json").out)
    assert (found["best"]["variant"], found["metric"], found["cannot_tell_from"]) == (
        "off",
        "bits_per_instruction",
        [],
    )
    assert "waits for invalidations" in cli("advise", "--max-window", "any", "--results", tmp_path).out


def test_compare_goes_by_the_count(tmp_path):
    modes(tmp_path / "runs")
    options = ["--results", tmp_path / "runs", "--out", tmp_path / "out", "--fail-on-regression", 2]
    worse, better = cli("compare", "lazy", "strict", *options), cli("compare", "strict", "lazy", *options)
    assert (worse.code, better.code) == (1, 0)
    assert "instructions_per_mib is 33% worse" in worse.err
    assert "waits for invalidations" in worse.out


def test_every_time_claim_has_a_cause():
    causes = {claim.cause for claim in ledger.claims() if claim.kind == "time"}
    assert causes == {ledger.WORK, *ledger.CAUSES_IN_HARDWARE}


@pytest.mark.parametrize(
    ("claim", "conditions", "verdict", "reason"),
    [
        ("fast15-stream-strict-mellanox", COUNTED, "same direction", "counted under emulation"),
        ("fast15-stream-strict-mellanox", {}, "not measured", "were not counted"),
        ("fast15-strict-as-deferred", COUNTED, "not measured", "the wait for an invalidation"),
    ],
)
def test_only_a_claim_about_work_is_judged_under_emulation(tmp_path, claim, conditions, verdict, reason):
    runs = [
        make_run(
            experiment="fast15/messages",
            variables={"VARIANT": variant, "MESSAGE_BYTES": 16384} | conditions,
            repetition=number,
            metrics={"instructions_per_mib": cost + number, "throughput_bps": cost},
        )
        for variant, cost in (("eiovar-strict", 1000), ("rbtree-strict", 2370), ("rbtree-deferred", 1000))
        for number in (1, 2, 3)
    ]
    found = findings.judge(store(tmp_path, runs), CLAIMS[claim])
    assert found.verdict == verdict
    assert reason in found.reason
    assert (
        found.measured_text.startswith("2.37x")
        == found.measured_text.endswith("counted")
        == (verdict[0] == "s")
    )


def test_the_interval_of_two_sides_that_vary_alike_covers_their_ratio():
    noise, covered = random.Random(19), 0
    for _ in range(1000):
        pair = tuple([noise.lognormvariate(0, 0.01) for _ in range(3)] for _ in range(2))
        (found,) = stats.corrected_ratios([pair], ["count"], evenly_noisy=["count"])
        covered += found.low <= 1 <= found.high
    assert covered >= 935
