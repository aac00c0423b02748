"""Where results have two kernels, neither is dropped or pooled with the other in silence."""

import pytest
from helpers import make_run, store

from iommulab_analysis.api import Study
from iommulab_analysis.catalogue import ledger
from iommulab_analysis.claims import findings
from iommulab_analysis.report import headlines

RATES = {"stock": {"off": 100, "strict": 50}, "mine": {"off": 200, "strict": 160}}


def runs_on(kernel, build=None, experiment="mainline/modes", **variables):
    return [
        make_run(
            experiment=experiment,
            variables={"VARIANT": variant, "KERNEL": kernel, "SETTING": "native"} | variables,
            repetition=repetition,
            point=f"{variant} {build or kernel}",
            kernel_id=build or kernel,
            metrics={"throughput_bps": rate, "iotlb_misses_per_mib": 420 + repetition},
        )
        for variant, rate in RATES[kernel].items()
        for repetition in (1, 2, 3)
    ]


def test_a_figure_names_the_kernel_that_it_draws_and_the_one_that_it_does_not(tmp_path):
    store(tmp_path, runs_on("stock") + runs_on("mine"))
    figure = Study(tmp_path).figure("mainline-modes")
    (drawn,) = set(figure.runs.KERNEL)
    (other,) = RATES.keys() - {drawn}
    assert f"Kernel: {drawn}." in figure.conditions
    assert f"Not drawn: the runs on the kernel {other}." in figure.caption


def test_a_verdict_names_the_kernel_that_it_leaves_out(tmp_path):
    point = {"experiment": "peerj23/rate", "VARIANT": "lazy", "MTU": 1500, "RATE": 50}
    results = store(tmp_path, runs_on("stock", **point) + runs_on("mine", **point)[:3])
    claim = next(listed for listed in ledger.claims() if listed.id == "peerj23-misses-1500")
    assert "it leaves out the runs on the kernel mine" in findings.judge(results, claim).reason


def test_the_first_page_has_each_kernel_against_its_own_off(tmp_path):
    results = store(tmp_path, runs_on("stock") + runs_on("mine"))
    mine, stock = headlines.findings(results)
    assert "with the kernel mine, strict reaches 0.80 times the rate of off" in mine
    assert "with the kernel stock, strict reaches 0.50 times the rate of off" in stock
    (choices,) = headlines.choices(results)
    assert "with the kernel mine and the kernel stock" in choices.source


def test_the_first_page_says_where_a_mode_and_its_base_had_other_settings(tmp_path):
    runs = runs_on("stock")
    for run in runs:
        run.proof["dut"] = {"queues": 1 if run.variables["VARIANT"] == "off" else 8}
    (finding,) = headlines.findings(store(tmp_path, runs))
    assert "with QUEUES=8 in place of 1" in finding


def test_the_first_page_names_a_kernel_of_another_campaign(tmp_path):
    store(tmp_path / "a", runs_on("stock"))
    store(tmp_path / "b", runs_on("mine")[:3])
    (finding,) = headlines.findings(Study(tmp_path))
    assert "This leaves out the runs on the kernel mine." in finding


@pytest.mark.parametrize("name", ["mainline/modes", "mainline-modes"])
def test_two_builds_of_one_name_are_not_pooled(tmp_path, name):
    store(tmp_path, runs_on("mine", "aa") + runs_on("mine", "bb"))
    figure = Study(tmp_path).figure(name)
    assert set(figure.data.runs) == {3}
    assert all(f"mine build {build}" in figure.caption + figure.conditions for build in ("aa", "bb"))
