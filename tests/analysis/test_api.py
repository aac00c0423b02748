"""What a notebook of one's own can count on."""

import matplotlib as mpl
import pytest
from helpers import FROZEN, cli, make_run, store
from matplotlib.figure import Figure

from iommulab_analysis.api import Study

pytestmark = pytest.mark.xdist_group("api")


@pytest.fixture(scope="module")
def study():
    return Study(FROZEN)


def test_runs_have_their_machine_and_whole_numbers(study):
    runs = study.runs("mainline/modes", VARIANT="strict", testbed="qemu-vmxnet3")
    assert (set(runs.driver), set(runs.VARIANT), len(runs)) == ({"vmxnet3"}, {"strict"}, 3)
    assert runs.kernel.str.startswith("6.12").all()
    assert runs.cpu.str.contains("QEMU").all()
    assert [str(runs[name].dtype) for name in ("MTU", "payload_bytes")] == ["Int64"] * 2
    with pytest.raises(KeyError, match="no run has a MUT"):
        study.runs(MUT=1500)


def test_a_time_series_varies_and_agrees_with_its_run(study):
    run = study.runs("peerj23/shuffling").iloc[0]
    rates = study.over_time(run.id).query("1 < time_s < 9").rx_bps
    assert rates.nunique() > 3
    assert rates.median() == pytest.approx(run.throughput_bps, rel=0.15)


def test_a_profile_adds_up(study):
    shares = study.profile(study.runs("mainline/modes", VARIANT="strict", testbed="qemu-vmxnet3"))
    assert shares.sum() == pytest.approx(1)
    assert any("iommu" in name for name in shares.index[:15])


def test_a_figure_goes_on_the_user_s_axes_and_leaves_the_style_alone(study):
    before, axes = dict(mpl.rcParams), Figure().subplots()
    drawn = study.figure("peerj23-fig2", ax=axes, panel="b")
    drawn.png()
    assert axes.get_ylabel() == "IOTLB misses per MiB"
    assert axes.lines[0].get_ydata().tolist() == drawn.data.query("panel == 'b' and runs > 0").value.tolist()
    assert "Emulated" in [text.get_text() for text in axes.texts]
    assert dict(mpl.rcParams) == before


def test_a_wide_sweep_is_parted_and_loses_no_point(tmp_path):
    runs = [
        make_run(
            experiment="wide", variables={"VARIANT": f"v{v}", "A": a, "B": b}, metrics={"widgets": v + a}
        )
        for v in range(10)
        for a in (1, 2, 3)
        for b in "xy"
    ]
    store(tmp_path, runs)
    drawn = Study(tmp_path).figure("wide")
    assert len(drawn.data) == len(runs)
    assert max(len(axes.get_legend_handles_labels()[1]) for axes in drawn.figure.axes) <= 8
    printed = cli("report", "wide", "--results", tmp_path, "--out", tmp_path / "out").out
    assert printed == f"{tmp_path}/out/figures/sweep-wide.pdf\n"
    assert "on synthetic (emulated)" in (tmp_path / "out/figures/sweep-wide.txt").read_text()
