"""Simulated runs take a server's path through the analysis, and are called simulated. They are made up."""

import csv
import io
import json
import random
import re

import pytest
from helpers import cli, make_run, store
from made_up.campaigns import SIMULATED, XEON, measured

from iommulab.campaign.progress import Progress
from iommulab_analysis import stats
from iommulab_analysis.catalogue import ledger
from iommulab_analysis.claims import findings
from iommulab_analysis.comparison import judging
from iommulab_analysis.comparison.pairing import Side
from iommulab_analysis.figures import listed
from iommulab_analysis.report import headlines, provenance
from iommulab_analysis.results import Results
from iommulab_analysis.store.campaigns import CampaignWriter
from iommulab_analysis.store.records import Boot

CAUTION = "Simulated times rest on cited constants, and show at most a direction."
CLAIMS = {claim.id: claim for claim in ledger.claims()}


def modes(folder, **fields):
    """Their instructions rank them the wrong way round."""
    points = [
        (
            {"VARIANT": variant, "SETTING": "native", "DURATION": 0.1},
            {"throughput_bps": rate, "cpu_percent": 99, "instructions_per_mib": rate / 1e4},
        )
        for variant, rate in (("off", 20e9), ("lazy", 15e9), ("strict", 5e9))
    ]
    return measured(folder, "mainline/modes", points, **SIMULATED | fields)


def test_a_figure_has_a_server_s_numbers_and_says_that_they_are_simulated(tmp_path):
    chart = listed.draw("mainline-modes", modes(tmp_path / "pair"))
    servers = listed.draw("mainline-modes", modes(tmp_path / "rack", emulated=False, simulated=False))
    numbers = ["panel", "x", "metric", "value"]
    assert chart.data[numbers].equals(servers.data[numbers])
    assert set(chart.data.metric) == {"throughput_bps", "cpu_percent"}
    assert chart.data.simulated.all()
    assert (chart.figure.get_supxlabel(), servers.figure.get_supxlabel()) == ("Simulated", "")
    assert "on synthetic (simulated)" in chart.caption
    assert chart.caption.endswith(CAUTION)
    assert "emulat" not in chart.caption


def test_a_count_never_takes_the_place_of_a_simulated_time_that_is_missing(tmp_path):
    points = [({"VARIANT": "off", "CORES": 1}, {"instructions_per_transaction": 2e4})]
    assert listed.draw("atc15-fig4", measured(tmp_path, "atc15/round-trip", points, **SIMULATED)).data.empty


def test_hardware_stands_before_a_simulation_and_that_before_another_emulator(tmp_path):
    kinds = {"a": (True, False), "b": (True, True), "c": (False, False)}
    for name, (emulated, simulated) in kinds.items():
        modes(tmp_path / name, testbed=name, testbed_id=name, emulated=emulated, simulated=simulated)
        assert set(listed.draw("mainline-modes", Results(tmp_path)).data.testbed) == {name}
    assert headlines.testbeds(Results(tmp_path)) == ["c", "b (simulated)", "a (emulated)"]


def test_the_curve_over_the_iotlb_s_size_has_a_run_for_each_size(tmp_path):
    curve = [[16, 900], [64, 400], [256, 10]]
    runs = [
        make_run(
            experiment="peerj23/iotlb-size",
            variables={"VARIANT": "lazy", "PAGE_POOL": "on", "IOTLB_ENTRIES": entries},
            metrics={"iotlb_misses_per_mib": misses},
            proof={"iotlb_entries": entries, "iotlb_source": "emulator"},
            **SIMULATED,
        )
        for entries, misses in curve
    ]
    drawn = listed.draw("iotlb-size", store(tmp_path, runs, {"timed": {"series": {}}})).data
    assert drawn[["x", "value"]].to_numpy().tolist() == curve


def test_export_and_show_say_so(tmp_path):
    run = make_run(proof={"iotlb_entries": 128}, **SIMULATED)
    store(tmp_path, [run])
    (row,) = csv.DictReader(io.StringIO(cli("export", "--results", tmp_path).out))
    assert list(row.items())[2:4] == [("emulated", "True"), ("simulated", "True")]
    assert row["iotlb_entries"] == "128"
    shown = cli("show", run.id, "--results", tmp_path).out
    assert "on synthetic (simulated)" in shown
    assert CAUTION in shown


@pytest.mark.parametrize(
    ("metrics", "fields", "words"),
    [
        ({"throughput_bps": 23.456e9, "instructions_per_mib": 1e6}, SIMULATED, "ok, 23.46 Gb/s simulated"),
        ({"throughput_bps": 8e6, "transactions_per_s": 51234}, SIMULATED, "51,234 transactions/s simulated"),
        ({"throughput_bps": 3e9, "iops": 90000}, SIMULATED, "ok, 90,000 IOPS simulated"),
        ({"throughput_bps": 6e8, "iotlb_misses_per_mib": 378}, {}, "ok, 600 Mb/s emulated, 378 misses/MiB"),
        ({"throughput_bps": 185e9}, {"emulated": False}, "ok, 185.00 Gb/s ("),
    ],
)
def test_progress_gives_the_workload_s_rate(capsys, metrics, fields, words):
    with Progress() as progress:
        progress.stored("lazy", make_run(metrics=metrics, **fields))
    assert words in capsys.readouterr().err


def test_advice_and_the_headline_go_by_the_rate(tmp_path):
    results, asked = modes(tmp_path), ("advise", "--max-window", "any", "--results", tmp_path)
    found = json.loads(cli(*asked, "--json").out)
    assert (found["best"]["variant"], found["metric"], found["simulated"]) == ("off", "throughput_bps", True)
    assert f"These results are simulated. {CAUTION}" in cli(*asked).out
    (headline,) = headlines.findings(results)
    assert "strict reaches 0.25 times the rate of off" in headline
    assert headline.endswith(CAUTION)


def test_provenance_has_the_constants(tmp_path):
    testbed = {"kind": "qemu", "qemu": "10.0.2", "simulation": {"clock_mhz": 3300, "invalidation_ns": 645}}
    with CampaignWriter(tmp_path) as writer:
        writer.add_boot(boot := Boot(asked={}, testbed=testbed, software={}, hosts={"dut": XEON}))
        writer.add_run(make_run(boot=boot.id, **SIMULATED))
    (sentences,) = provenance.in_words(Results(tmp_path)).values()
    assert "simulated by QEMU 10.0.2, with clock_mhz=3300 and invalidation_ns=645." in sentences[0]


def test_boots_with_as_many_cpus_as_their_points_have_cores_are_compared(tmp_path):
    for cores in (1, 16):
        points = [({"VARIANT": "off", "CORES": cores, "RX_REMAP": "on"}, {"transactions_per_s": cores})]
        dut = XEON | {"online_cpus": list(range(cores))}
        results = measured(tmp_path, "atc15/parallel-rr", points, dut, **SIMULATED)
    found = findings.judge(results, CLAIMS["atc15-off-scaling"])
    assert (found.verdict, found.measured.value) == ("same direction", pytest.approx(16))


@pytest.mark.parametrize("name", ["atc11-native-strict", "atc11-sidecore-strict", "atc11-samecore-vcpus"])
def test_a_time_that_matches_its_paper_has_only_its_direction_whatever_its_cause(tmp_path, name):
    claim = CLAIMS[name]
    points = [(claim.of, {claim.metric: claim.low * 1e9}), (claim.over, {claim.metric: 1e9})]
    points = [({"VARIANT": "strict", "RX_REMAP": "on"} | point, metrics) for point, metrics in points]
    found = findings.judge(measured(tmp_path, claim.experiment, points, link_gbps=25, **SIMULATED), claim)
    assert (found.verdict, found.testbed_text) == ("same direction", "synthetic (simulated)")
    assert re.fullmatch(rf"{claim.low:g}x \(.*\), simulated", found.measured_text)


def test_a_simulated_time_needs_the_claim_s_conditions(tmp_path):
    claim = CLAIMS["ols07-dom0-cpu"]
    points = [(point, {"cpu_percent": 100}) for point in claim.points]
    found = findings.judge(measured(tmp_path, claim.experiment, points, **SIMULATED), claim)
    assert (found.verdict, found.reason.startswith("it takes spare CPU")) == ("not measured", True)
    assert found.reason.endswith(claim.differs_since)


def kernels(folder, loss, spreads, seed=1):
    """Two kernels with three runs of a point for each spread. `mine` has the loss at the first point."""
    noise = random.Random(seed)
    runs = [
        make_run(
            variables={"VARIANT": "lazy", "KERNEL": kernel, "CORES": cores},
            repetition=repetition,
            kernel_id=kernel,
            metrics={
                "throughput_bps": 15e9 * noise.gauss(1 - loss * (kernel == "mine" and cores == 1), spread),
                "cpu_percent": 100,
                "iotlb_misses_per_mib": 1000 * noise.gauss(1, spread),
            },
            **SIMULATED,
        )
        for cores, spread in enumerate(spreads, 1)
        for kernel in ("stock", "mine")
        for repetition in (1, 2, 3)
    ]
    return store(folder, runs)


@pytest.mark.parametrize(
    ("loss", "spreads", "code"),
    [
        (0.02, [0.002] * 4, 1),
        (0.02, [0.002, 0.05], 1),  # a noisy point does not hide the loss at a quiet one
        (0.02, [0], 1),
        (0.005, [0], 0),
        (0, [0.002] * 4, 0),
        (0, [0], 0),
    ],
)
def test_a_gate_of_one_percent_flags_a_loss_of_two(tmp_path, loss, spreads, code):
    kernels(tmp_path / "runs", loss, spreads)
    options = ("--results", tmp_path / "runs", "--out", tmp_path / "out", "--fail-on-regression", 1)
    outcome = cli("compare", "stock", "mine", *options)
    assert (outcome.code, "throughput_bps is" in outcome.err) == (code, bool(code))
    assert CAUTION in outcome.out


@pytest.mark.parametrize("loss", [0, 0.0001])
def test_runs_that_repeat_exactly_do_not_make_a_packet_s_difference_clear(tmp_path, loss):
    results = kernels(tmp_path, loss, [0])
    found = judging.compare(*(Side(name, results, {"KERNEL": name}) for name in ("stock", "mine")))
    assert [row.verdict for row in found.rows] == ["no clear difference"] * 3


def test_of_a_thousand_gates_nearly_all_flag_that_loss_and_none_a_kernel_against_itself():
    noise, flagged, alarms = random.Random(36), 0, 0
    for _ in range(1000):
        pairs = [
            tuple([noise.gauss(mean, 0.002) for _ in range(3)] for mean in (first, 1))
            for first in (0.98, *[1] * 11)
        ]
        slower, *same = stats.corrected_ratios(pairs, steady=[True] * len(pairs))
        flagged += slower.high < 1 and slower.value < 0.99
        alarms += any(ratio.high < 1 and ratio.value < 0.99 for ratio in same)
    print(f"{flagged} flagged, {alarms} false alarms")
    assert flagged >= 990
    assert alarms == 0


def test_the_interval_of_a_steady_pair_covers_its_ratio():
    noise, covered = random.Random(19), 0
    for _ in range(1000):
        pair = tuple([noise.lognormvariate(0, 0.01) for _ in range(3)] for _ in range(2))
        (found,) = stats.corrected_ratios([pair], steady=[True])
        covered += found.low <= 1 <= found.high
    assert covered >= 935
