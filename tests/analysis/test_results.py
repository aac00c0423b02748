import csv
import io
import math

import pandas as pd
import pytest
from helpers import cli, make_run, store

from iommulab_analysis import stats
from iommulab_analysis.figures import listed
from iommulab_analysis.report import summaries
from iommulab_analysis.results import Results
from iommulab_analysis.store.campaigns import CampaignWriter
from iommulab_analysis.store.records import Boot


def rate_runs(variant, throughputs, **variables):
    return [
        make_run(
            experiment="peerj23/rate",
            variables={"VARIANT": variant, "RATE": 50, "MTU": 1500} | variables,
            repetition=repetition,
            metrics={"throughput_bps": throughput},
        )
        for repetition, throughput in enumerate(throughputs, 1)
    ]


def test_a_figure_draws_the_median_with_min_and_max(tmp_path):
    plate = listed.draw("peerj23-fig1", store(tmp_path, rate_runs("lazy", [10e6, 90e6, 20e6])))
    (row,) = plate.data.itertuples()
    assert (row.series, row.x, row.value, row.low, row.high, row.runs) == ("lazy", 5e8, 20e6, 10e6, 90e6, 3)
    assert plate.figure.axes[0].lines[0].get_xydata().tolist() == [[500, 20]]
    assert row.emulated
    assert "synthetic (emulated)" in plate.caption
    assert plate.figure.get_supxlabel() == "Emulated"


def test_the_drop_is_against_off_at_the_same_rate(tmp_path):
    runs = rate_runs("off", [99, 100, 101]) + rate_runs("lazy", [79, 80, 81]) + rate_runs("off", [9], RATE=10)
    (row,) = listed.draw("peerj23-fig2", store(tmp_path, runs)).data.itertuples()
    assert [row.low, row.value, row.high] == pytest.approx([16.6, 20, 23.3], abs=0.1)


def test_one_run_gives_a_ratio_but_no_interval():
    estimate = stats.ratio([1], [2, 2])
    assert estimate.value == 0.5
    assert math.isnan(estimate.low)


def test_runs_under_other_conditions_are_never_pooled(tmp_path):
    runs = rate_runs("lazy", [10, 10], CORES=1) + rate_runs("lazy", [500], CORES=2)
    assert listed.draw("peerj23-fig1", store(tmp_path, runs)).data[["high", "runs"]].to_numpy().tolist() == [
        [10, 2]
    ]


def test_a_figure_without_data_says_why(tmp_path):
    results = store(tmp_path, [make_run(status="not_measurable", reason="e1000e has no LRO")])
    assert "e1000e has no LRO" in listed.draw("mainline-modes", results).figure.texts[0].get_text()
    assert "iommulab run peerj23-fig7" in listed.draw("peerj23-fig7", results).figure.texts[0].get_text()


def test_a_failure_is_listed_until_it_is_measured(tmp_path):
    failed = make_run(status="failed", reason="timed out")
    assert summaries.failures(store(tmp_path, [failed])).now.tolist() == ["missing"]
    assert summaries.failures(store(tmp_path, [make_run(metrics={"throughput_bps": 1})])).now.tolist() == [
        "measured"
    ]


def test_export_leaves_what_was_not_measured_empty(tmp_path):
    zero = make_run(
        variables={"VARIANT": "off", "MTU": 1500, "SIZE": "big"}, metrics={"iotlb_misses_per_mib": 0}
    )
    store(tmp_path, [zero, make_run(variables={"SIZE": 1}, status="failed", reason="=1+1")])
    first, second = csv.DictReader(io.StringIO(cli("export", "--results", tmp_path).out))
    assert (first["MTU"], first["iotlb_misses_per_mib"], first["throughput_bps"]) == ("1500", "0", "")
    assert (second["MTU"], second["iotlb_misses_per_mib"], second["reason"]) == ("", "", "'=1+1")

    assert cli("export", "--results", tmp_path, "--out", tmp_path / "runs.parquet").code == 0
    assert pd.read_parquet(tmp_path / "runs.parquet").SIZE.tolist() == ["big", "1"]


def test_a_tunable_of_one_variant_does_not_part_it_from_the_others(tmp_path):
    def run(variant, **tunables):
        made = make_run(
            experiment="peerj23/huge-rate",
            variables={"VARIANT": variant, "RATE": 50} | tunables,
            metrics={"throughput_bps": 1},
        )
        made.proof["lab_report"] = {name.lower(): str(value) for name, value in tunables.items()}
        return made

    drawn = listed.draw("peerj23-fig13", store(tmp_path, [run("lazy"), run("hugepage", HUGE_POOL=0)])).data
    assert set(drawn.series) == {"lazy", "hugepage"}
    assert listed.draw(
        "peerj23-fig13", store(tmp_path, [run("hugepage", HUGE_POOL=8)])
    ).data.runs.tolist() == [1]


def test_a_figure_by_processor_has_a_series_for_each_with_its_own_testbed(tmp_path):
    for name, cpu in (
        ("a", "Intel(R) Xeon(R) Gold 6346 CPU @ 3.10GHz"),
        ("b", "AMD EPYC 74F3 24-Core Processor"),
    ):
        with CampaignWriter(tmp_path / name) as writer:
            writer.add_boot(boot := Boot(asked={}, testbed={}, software={}, hosts={"dut": {"cpu": cpu}}))
            point = {"VARIANT": "off", "RATE": 100, "MTU": 1500}
            fields = {
                "testbed": name,
                "emulated": name == "a",
                "boot": boot.id,
                "metrics": {"throughput_bps": 1},
            }
            writer.add_run(make_run(experiment="peerj23/mtu", variables=point, **fields))
    drawn = listed.draw("peerj23-fig8", Results(tmp_path)).data
    assert drawn[["series", "testbed", "emulated"]].to_numpy().tolist() == [
        ["off, AMD EPYC 74F3", "b", False],
        ["off, Intel Xeon Gold 6346 CPU", "a", True],
    ]


@pytest.mark.parametrize("seconds", [10, 0.7, 0.1])
def test_misses_over_time_are_divided_by_the_bytes_of_their_own_window(tmp_path, seconds):
    point = {"VARIANT": "hugepage", "HUGE_POOL": 0, "HUGE_ORDERED": "off", "DURATION": seconds}
    host = {"time_s": [0, 1, 6, 11], "rx_bytes": [0, 0, 5 * 2**20, 15 * 2**20]}
    iotlb = {"time_s": [-1, 1, 11], "misses": [0, 900, 1900]}
    for sampled in (host, iotlb):
        sampled["time_s"] = [time * seconds / 10 for time in sampled["time_s"]]
    one_pass = {"events": {"measure_start": seconds / 10}, "series": {"host": host, "iotlb": iotlb}}
    with CampaignWriter(tmp_path) as writer:
        writer.add_run(make_run(experiment="peerj23/shuffling", variables=point), {"timed": one_pass})
    drawn = listed.draw("peerj23-fig16", Results(tmp_path)).data
    assert drawn[drawn.panel == "a"].value.tolist() == pytest.approx([100] * 5 + [50] * 5)


def test_a_table_of_medians_keeps_microseconds(tmp_path):
    results = store(tmp_path, [make_run(metrics={"map_latency_s": 1.5e-6})])
    assert list(summaries.medians(results, "mainline/modes", ["map_latency_s"]).map_latency_s) == ["1.5e-06"]


def test_a_stored_run_that_its_nic_belies_keeps_its_record_and_loses_its_numbers(tmp_path):
    proof = {"iommu_mode": "lazy", "workload_tool": "memcaslap"}
    seen = {"sampled_s": 2, "rx_bps": 4e6, "tx_bps": 4e6, "rx_packets_per_s": 1000}
    runs = [
        make_run(
            repetition=number, proof=proof, metrics=seen | {"throughput_bps": bits, "payload_bytes": bits / 4}
        )
        for number, bits in enumerate([8e6, 12e6], 1)
    ]
    results = store(tmp_path, runs)
    good, wrong = results.latest_attempts().to_dict("records")
    assert (good["status"], good["throughput_bps"]) == ("ok", 8e6)
    assert (wrong["status"], pd.isna(wrong["throughput_bps"])) == ("withdrawn", True)
    assert "50% more than the NIC's 8,000,000" in wrong["reason"]
    assert list(results.campaigns[0].runs()) == runs


def test_a_table_of_medians_is_in_the_order_of_its_points(tmp_path):
    runs = [make_run(variables={"VARIANT": "lazy", "K": k}) for k in (250, "unbounded", 64, 1000)]
    points = summaries.medians(store(tmp_path, runs), "mainline/modes", []).point
    assert [label.split("=")[-1] for label in points] == ["64", "250", "1000", "unbounded"]
