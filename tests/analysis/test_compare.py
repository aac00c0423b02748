import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import FROZEN, cli, make_run, store

from iommulab_analysis import stats
from iommulab_analysis.comparison import judging
from iommulab_analysis.comparison.pairing import Side
from iommulab_analysis.results import Results


def runs_of(kernel, rates, mtu=1500, variant="lazy", **fields):
    point = {"VARIANT": variant, "KERNEL": kernel, "MTU": mtu}
    return [
        make_run(variables=point, repetition=n, metrics={"throughput_bps": rate}, kernel_id=kernel, **fields)
        for n, rate in enumerate(rates, 1)
    ]


@pytest.fixture
def compare(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(runs, *arguments):
        store(tmp_path / "results/one", runs)
        return cli("compare", *arguments)

    return run


@pytest.mark.parametrize(
    ("rates", "percent", "verdict", "code"),
    [
        ([79, 80, 81], 10, "worse", 1),
        ([79, 80, 81], 30, "worse", 0),
        ([50, 80, 120], 10, "no clear difference", 0),
        ([119, 120, 121], 0, "better", 0),
    ],
)
def test_only_a_clear_loss_beyond_the_limit_fails(compare, rates, percent, verdict, code):
    runs = runs_of("stock", [99, 100, 101]) + runs_of("mine", rates)
    outcome = compare(runs, "stock", "mine", "--json", "--fail-on-regression", percent)
    (row,) = json.loads(outcome.out)["comparisons"]
    assert (row["verdict"], outcome.code) == (verdict, code)
    assert row["ratio"]["low"] < np.median(rates) / 100 < row["ratio"]["high"]


def test_the_files_name_the_testbed_and_what_else_differs(compare, tmp_path):
    runs = runs_of("stock", [9, 10], testbed="<b>|") + runs_of("mine", [7, 8], script="new", testbed="<b>|")
    page = compare(runs, "KERNEL=stock", "one,mine").out
    assert "\\<b\\>\\| (emulated)" in page
    assert "| kernel_id | stock | mine |\n| script of mainline/modes | s | new |" in page
    assert (tmp_path / "comparison/comparison.md").read_text() == page
    assert {file.suffix for file in tmp_path.glob("comparison/*")} == {
        ".md",
        ".json",
        ".pdf",
        ".png",
        ".csv",
        ".txt",
    }


@pytest.mark.parametrize(
    ("runs", "arguments", "cause"),
    [
        (runs_of("mine", [1, 2], mtu=9000), ["stock", "mine"], "no point in common"),
        (runs_of("mine", [1, 2], testbed_id="other"), ["stock", "mine"], "no point in common"),
        (runs_of("mine", [1]), ["stock", "mine", "--fail-on-regression", 5], "two runs or more"),
        (runs_of("mine", [1, 2]), ["stock", "mien"], "did you mean 'mine'"),
        (runs_of("mine", [1, 2]), ["stock", "mine", "--metric", "thruput_bps"], "'throughput_bps'"),
        (runs_of("mine", [1, 2]), ["stock", "mine", "--metric", "cpu_percent"], "has a metric"),
        (runs_of("one", [1, 2]), ["stock", "one"], "two meanings"),
    ],
)
def test_what_cannot_be_compared_is_an_error(compare, runs, arguments, cause):
    outcome = compare(runs_of("stock", [1, 2]) + runs, *arguments)
    assert outcome.code == 2
    assert cause in outcome.err


def test_a_build_that_crashes_is_not_passed_for_the_one_before_it(compare):
    crashed = runs_of("mine", [0], point="later", status="failed", reason="panic", started="2999")
    runs = runs_of("stock", [99, 100]) + runs_of("mine", [99, 100]) + crashed
    outcome = compare(runs, "stock", "mine", "--fail-on-regression", 5)
    assert outcome.code == 1
    assert "panic" in outcome.out


def test_variants_pair_on_one_kernel_where_they_can_and_campaigns_across_testbeds(tmp_path):
    lazy = runs_of("distro", [1, 1]) + runs_of("lab", [4, 4])
    one = store(tmp_path / "one", lazy + runs_of("lab", [8, 8], variant="hugepage"))
    found = judging.compare(*(Side(name, one, {"VARIANT": name}) for name in ("lazy", "hugepage")))
    assert [row.ratio.value for row in found.rows] == [pytest.approx(2)]

    other = store(tmp_path / "other", runs_of("distro", [3, 3], testbed="b", testbed_id="b"))
    found = judging.compare(Side("one", one, {}), Side("other", other, {}))
    assert [row.ratio.value for row in found.rows] == [pytest.approx(3)]
    assert ("testbed", "synthetic", "b") in found.differences


@pytest.mark.parametrize(
    "experiment", ["mainline/modes", "peerj23/rate", "designs/map-benchmark", "designs/reuse"]
)
def test_resampled_identical_data_raises_a_false_alarm_in_at_most_one_trial_in_twenty(experiment):
    same = Side("", Results(FROZEN), {"experiment": experiment})
    rows, random, alarms = judging.compare(same, same).rows, np.random.default_rng(1), 0
    assert len(rows) >= 3
    for _ in range(200):
        pairs = [random.choice(row.base, (2, len(row.base))) for row in rows]
        ratios = stats.corrected_ratios(pairs, [row.metric for row in rows])
        alarms += any(ratio.low > 1 or ratio.high < 1 for ratio in ratios)
    print(f"{alarms} false alarms over {len(rows)} comparisons")
    assert alarms <= 10


@pytest.mark.parametrize(
    "sides", [("one", "results/one"), ("stock", "stock"), ("one,stock", "stock"), ("lazy", "mine")]
)
def test_runs_are_never_set_against_themselves(compare, tmp_path, sides):
    outcome = compare(runs_of("stock", [99, 100]) + runs_of("mine", [79, 80]), *sides)
    assert (outcome.code, "the same runs" in outcome.err) == (2, True)
    assert not (tmp_path / "comparison").exists()


def test_a_bundle_s_campaign_is_told_from_yours_of_that_name(compare, tmp_path):
    store(tmp_path / "theirs/one", runs_of("stock", [199, 200, 201]))
    assert cli("bundle", "b.zip", "--results", "theirs", "--no-report").code == 0
    both = ("--results", "b.zip", "--results", "results")
    outcome = compare(runs_of("stock", [99, 100, 101]), "one", "results/one", *both)
    assert outcome.code == 2
    assert f"write {tmp_path}/b.zip/one or {tmp_path}/results/one" in outcome.err
    (row,) = json.loads(cli("compare", "b.zip/one", "results/one", *both, "--json").out)["comparisons"]
    assert row["ratio"]["value"] == pytest.approx(0.5, abs=0.001)

    assert cli("bundle", "copy.zip", "--no-report").code == 0
    assert "the same runs" in cli("compare", "copy.zip", "one").err


@pytest.mark.parametrize("options", [(), ("--results", "results")])
def test_a_gate_judges_the_shipped_reference_only_by_name(tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    gate = ("--fail-on-regression", 2, *options)
    assert cli("compare", "passthrough", "off", *gate).code == 2
    shutil.copytree(FROZEN, tmp_path / "results/reference")  # as in a checkout
    outcome = cli("compare", "passthrough", "off", *gate)
    assert (outcome.code, "holds no runs of yours" in outcome.err) == (2, True)
    assert cli("compare", "reference,passthrough", "reference,strict", *gate).code == 1


def test_a_full_disk_leaves_the_last_comparison_whole(compare, tmp_path, monkeypatch):
    compare(runs_of("stock", [99, 100]) + runs_of("mine", [79, 80]), "stock", "mine")
    before = {file: file.read_bytes() for file in tmp_path.glob("comparison/*")}

    def write_half(path, text, *_):
        path.write_bytes(text[:10].encode())
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_text", write_half)
    assert cli("compare", "mine", "stock").code != 0
    assert {file: file.read_bytes() for file in tmp_path.glob("comparison/*")} == before
