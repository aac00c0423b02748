"""What a script leaves out is as the driver chose it, and no table, figure or comparison hides that."""

import io
import json

import pandas as pd
import pytest
from helpers import FIXTURES, FROZEN, cli, make_run, store

from iommulab_analysis.api import Study
from iommulab_analysis.report import summaries


def run_with(dut, rate=100, repetition=1, **variables):
    return make_run(
        experiment="mine",
        variables={"VARIANT": "lazy"} | variables,
        repetition=repetition,
        metrics={"throughput_bps": rate},
        proof={"dut": dut},
    )


def lro(is_on):
    return {"features": {"large-receive-offload": is_on}}


def test_the_table_and_the_caption_of_a_sweep_have_what_the_script_left_out(tmp_path):
    features = {
        "large-receive-offload": False,
        "rx-gro-hw": True,
        "generic-receive-offload": True,
        "tcp-segmentation-offload": False,
    }
    same = {"queues": 4, "cpus": [2, 3], "features": features}
    rings = {1500: 256, 3000: 256, 9000: 288}
    store(tmp_path, [run_with(same | {"mtu": mtu, "rx_ring": ring}, MTU=mtu) for mtu, ring in rings.items()])
    exported = pd.read_csv(io.StringIO(cli("export", "--results", tmp_path).out))
    for table in (exported, Study(tmp_path).runs("mine")):
        assert table.filter(like="_in_force").iloc[-1].dropna().to_dict() == {
            "mtu_in_force": 9000,
            "rx_ring_in_force": 288,
            "queues_in_force": 4,
            "cores_in_force": 2,
            "lro_in_force": "on",
            "hardware_gro_in_force": "on",
            "gro_in_force": "on",
            "tso_in_force": "off",
        }
    figure = Study(tmp_path).figure("mine")
    assert figure.data.x.tolist() == list(rings)
    assert (
        "In force: MTU=1500 to 9000, RX_RING=256 (288 with MTU=9000), QUEUES=4, CORES=2, LRO=on, "
        "HARDWARE_GRO=on, GRO=on, TSO=off."
    ) in figure.caption


def test_stored_campaigns_have_them_too():
    study = Study(FROZEN)
    runs = study.runs("atc11/stream")
    assert ("LRO" in runs, set(runs.lro_in_force)) == (False, {"on"})
    assert "LRO=on" in study.figure("atc11-fig3").caption
    assert "PAGE_POOL=off (on with VARIANT=hugepage or hugepool)" in study.figure("exposure-front").caption
    assert "RX_RING=1024" in Study(FIXTURES / "release-0.1/campaign").figure("mainline-modes").caption


def test_runs_of_one_point_with_other_settings_are_not_pooled(tmp_path):
    states = [(False, 100), (False, 102), (True, 900)]
    store(tmp_path, [run_with(lro(is_on), rate, n) for n, (is_on, rate) in enumerate(states, 1)])
    study = Study(tmp_path)
    figure = study.figure("mine")
    assert figure.data[["value", "high", "runs"]].to_numpy().tolist() == [[101, 102, 2]]
    assert "Not drawn: 1 of the runs, for having LRO=on in place of off" in figure.caption
    for table in (summaries.own_experiments(study), summaries.medians(study, "mine", ["throughput_bps"])):
        assert table[["point", "runs"]].to_numpy().tolist() == [
            ["VARIANT=lazy lro_in_force=off", 2],
            ["VARIANT=lazy lro_in_force=on", 1],
        ]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (lro(True), lro(False), "LRO=off in place of on"),
        (
            {"io_scheduler": "none"},
            {"io_scheduler": "mq-deadline"},
            "IO_SCHEDULER=mq-deadline in place of none",
        ),
    ],
)
def test_a_comparison_says_that_its_sides_had_other_settings(tmp_path, old, new, words):
    sides = {"old": (old, 100), "new": (new, 60)}
    runs = [run_with(dut, rate + n, n, KERNEL=name) for name, (dut, rate) in sides.items() for n in (1, 2, 3)]
    store(tmp_path / "campaign", runs)
    options = ("--results", tmp_path / "campaign", "--out", tmp_path, "--fail-on-regression", 5)
    outcome = cli("compare", "old", "new", *options)
    assert f"| worse, with {words} |" in outcome.out
    assert f"worse, with {words}" in outcome.err
    assert words in (tmp_path / "comparison.txt").read_text()
    assert json.loads((tmp_path / "comparison.json").read_text())["comparisons"][0]["unlike"] == words


def test_a_setting_that_the_sides_name_needs_no_remark(tmp_path):
    store(tmp_path / "campaign", [run_with(lro(word == "on"), LRO=word) for word in ("off", "on")])
    found = cli(
        "compare", "LRO=off", "LRO=on", "--results", tmp_path / "campaign", "--out", tmp_path, "--json"
    )
    assert json.loads(found.out)["notes"] == []
