"""Whatever reads a run from before simulated time gets the misses of its replay, and not those of QEMU."""

import json

import pytest
from helpers import FROZEN, cli, make_run, store

from iommulab_analysis.api import Study
from iommulab_analysis.catalogue import ledger
from iommulab_analysis.claims import findings


@pytest.fixture(scope="module")
def study():
    return Study(FROZEN)


def judged(study, name):
    return findings.judge(study, next(claim for claim in ledger.claims() if claim.id == name))


def test_the_claims_are_judged_on_the_replay(study):
    found = judged(study, "peerj23-misses-1500")
    assert found.measured.value == pytest.approx(378, abs=2)
    assert judged(study, "peerj23-fewer-at-9000").measured.value == pytest.approx(0.97, abs=0.01)


@pytest.mark.parametrize("name", ["peerj23-fig2", "peerj23-fig11"])
def test_no_figure_has_a_step_from_qemu_s_iotlb(study, name):
    figure = study.figure(name)
    misses = figure.data[figure.data.metric.str.contains("misses")]
    assert set(misses.metric) == {"iotlb_misses_per_mib"}
    assert 370 < misses.low.min() <= misses.high.max() < 395
    assert "IOTLB entries: 64." in figure.conditions


def test_hits_and_walks_follow_and_qemu_s_counts_stay_readable(tmp_path):
    stored = {"misses": 10, "hits": 990, "replay_misses": 400, "replay_walk_reads": 450}
    read = {"misses": 400, "hits": 600, "walk_reads": 450, "qemu_misses": 10, "qemu_hits": 990}
    scales = ("", "_per_mib", "_per_io")
    metrics = {f"iotlb_{kind}{scale}": count for kind, count in stored.items() for scale in scales}
    series = {
        "iotlb": {kind: [0, count] for kind, count in stored.items()},
        "iterations": {name: [count, None] for name, count in metrics.items()},
    }
    run = make_run(metrics=metrics)
    store(tmp_path, [run], {"traced": {"series": series}})
    study = Study(tmp_path)
    row, sampled = study.runs().iloc[0], study.series(run.id, "traced")
    shown = json.loads(cli("show", run.id, "--results", tmp_path, "--json").out)["metrics"]
    for kind, count in (stored | read).items():
        assert sampled["iotlb"][kind].tolist() == [0, count]
        for name in (f"iotlb_{kind}{scale}" for scale in scales):
            assert row[name] == shown[name] == sampled["iterations"][name][0] == count
    assert study.attempts.iotlb_upper_reads_per_mib[0] == 50


def test_a_server_s_counts_stay_its_own(tmp_path):
    metrics = {"iotlb_misses_per_mib": 420, "iotlb_hits_per_mib": 900}
    store(tmp_path, [make_run(emulated=False, metrics=metrics)])
    study = Study(tmp_path)
    assert study.runs().filter(like="iotlb_").iloc[0].to_dict() == metrics
    assert "IOTLB entries" not in study.figure("mainline-modes").conditions


def test_a_comparison_goes_by_the_replay(tmp_path):
    sides = ("lazy,RATE=50,MTU=1500", "lazy,RATE=50,MTU=9000")
    cli("compare", *sides, "--results", FROZEN, "--out", tmp_path)
    rows = json.loads((tmp_path / "comparison.json").read_text())["comparisons"]
    (row,) = (
        compared
        for compared in rows
        if (compared["experiment"], compared["metric"]) == ("peerj23/mtu", "iotlb_misses_per_mib")
    )
    assert row["ratio"]["value"] == pytest.approx(0.97, abs=0.01)


def test_one_run_s_replay_gives_the_curve_over_the_iotlb_s_size(tmp_path):
    run = make_run(
        experiment="peerj23/iotlb-size",
        variables={"VARIANT": "lazy", "PAGE_POOL": "on"},
        metrics={"traced_payload_bytes": 2 * 2**20, "iotlb_replay_misses_per_mib": 300},
        proof={"iotlb_replay_entries": 64},
    )
    curve = {"entries": [16, 64, 256], "misses": [800, 600, 20]}
    store(tmp_path, [run], {"timed": {"series": {}}, "traced": {"series": {"replay": curve}}})
    figure = Study(tmp_path).figure("iotlb-size")
    assert figure.data[["x", "value"]].to_numpy().tolist() == [[16, 400], [64, 300], [256, 10]]
    assert "IOTLB entries" not in figure.conditions


def test_misses_over_time_go_by_the_bytes_of_the_traced_pass(tmp_path):
    def sampled(mib, **more):
        return {"events": {}, "series": {"host": {"time_s": [0, 10], "rx_bytes": [0, mib * 2**20]}, **more}}

    iotlb = {"time_s": [0, 10], "misses": [0, 7], "replay_misses": [0, 900]}
    point = {"VARIANT": "hugepage", "HUGE_POOL": 0, "HUGE_ORDERED": "off", "DURATION": 10}
    run = make_run(experiment="peerj23/shuffling", variables=point)
    store(tmp_path, [run], {"timed": sampled(90), "traced": sampled(9, iotlb=iotlb)})
    drawn = Study(tmp_path).figure("peerj23-fig16").data
    assert drawn[drawn.panel == "a"].value.tolist() == pytest.approx([100] * 10)


def test_a_sweep_does_not_take_the_replay_s_by_products_for_a_script_s_results(study):
    drawn = set(study.figure("peerj23/mtu").data.metric)
    assert drawn == {"instructions_per_mib", "iotlb_misses_per_mib", "iotlb_invalidations_per_mib"}
