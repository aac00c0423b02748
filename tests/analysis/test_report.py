"""Reports on made-up results, in a browser."""

import browsing
import pytest
from helpers import cli, make_run, store

pytestmark = pytest.mark.slow


def report_of(folder, runs):
    store(folder / "campaign", runs)
    assert cli("report", "--results", folder / "campaign", "--out", folder / "my report").code == 0
    return browsing.read(folder / "my report")


def test_a_user_s_experiment_alone_gets_a_figure_and_stays_text(tmp_path):
    runs = [
        make_run(
            experiment="mine",
            testbed="<b>$x$",
            variables={"VARIANT": variant, "SIZE": size},
            metrics={"widgets": size * factor},
        )
        for variant, factor in (("off", 42.5), ("lazy", 20))
        for size in (1, 2, 4)
    ]
    index = report_of(tmp_path, runs)["index.html"]
    assert "Measured on <b>$x$ (emulated)" in index
    assert "widgets: least 20 (lazy, SIZE=1), and most 170 (off, SIZE=4)." in index
    assert "the mode to run" not in index
    assert "<td>widgets</td>" in (tmp_path / "my report/index.html").read_text()


def modes(rates, **fields):
    return [
        make_run(
            variables={"VARIANT": variant, "SETTING": "native", "KERNEL": "distro"},
            repetition=repetition,
            point=variant + fields["testbed"],
            boot=f"{variant}{repetition}",
            metrics={"throughput_bps": rate * (1 + repetition / 1000)},
            **fields,
        )
        for variant, rate in zip(("off", "lazy", "strict"), rates, strict=True)
        for repetition in (1, 2, 3)
    ]


def test_each_page_says_that_its_results_are_simulated(tmp_path):
    texts = report_of(tmp_path, modes([20e9, 15e9, 5e9], testbed="pair", simulated=True))
    assert all("Simulated results (pair)" in text for text in texts.values())
    assert not any("Emulated results" in text for text in texts.values())
    assert "Measured on pair (simulated)" in texts["index.html"]


@pytest.mark.slow
def test_hardware_comes_before_emulation_and_failures_stand_apart(tmp_path):
    rack = {"testbed": "rack", "testbed_id": "rack", "emulated": False}
    runs = [
        make_run(status="failed", reason="the link fell", point="offrack", **rack),
        *modes((200e9, 150e9, 100e9), **rack),
        *modes((600e6, 590e6, 580e6), testbed="guests", testbed_id="guests"),
        make_run(status="failed", reason="<script>alert(1)</script> " + "x" * 300, point="lost"),
        make_run(status="not_measurable", reason="it has no LRO", point="lacking"),
        make_run(experiment="peerj23/rate", kernel_warnings=["dut: [ 1.5] DMAR: fault"], point="loud"),
    ]
    texts = report_of(tmp_path, runs)
    assert "Measured on rack, guests (emulated)" in texts["index.html"]
    assert "on rack in mainline/modes, strict reaches 0.50 times the rate of off" in texts["index.html"]
    assert "1 of the runs failed." in texts["index.html"]
    failures, rest = texts["testbed.html"].split("Points that cannot be measured")
    lacking, warnings = rest.split("Kernel warnings")
    assert "the link fell\tmeasured" in failures
    assert "<script>alert(1)</script>" in failures
    assert ("it has no LRO" in lacking, "it has no LRO" in failures) == (True, False)
    assert ("DMAR: fault" in warnings, "DMAR: fault" in failures) == (True, False)


def test_a_report_keeps_no_sweep_of_another_campaign(tmp_path):
    figures = tmp_path / "my report/figures"
    earlier = [
        make_run(experiment=name, point=name, metrics={"widgets": 1}) for name in ("gone", "disk/reads")
    ]
    store(tmp_path / "earlier", earlier)
    cli("report", "gone", "disk/reads", "--results", tmp_path / "earlier", "--out", figures.parent)
    assert (figures / "sweep-gone.png").exists()
    (figures / "my notes.txt").write_text("mine")
    report_of(tmp_path, [make_run(experiment="disk/reads", metrics={"widgets": 77})])
    assert {file.stem for file in figures.glob("sweep-*")} == {"sweep-disk-reads"}
    assert ",widgets,77," in (figures / "sweep-disk-reads.csv").read_text()
    assert (figures / "my notes.txt").exists()
