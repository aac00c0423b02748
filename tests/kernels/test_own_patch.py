"""A patch of the user's, from its file to a verdict."""

import itertools
import json

import pytest
from busy import spinning
from helpers import ROOT, cli, write

from iommulab_analysis.figures import listed
from iommulab_analysis.results import Results

pytestmark = pytest.mark.kernels


def test_a_patch_that_slows_unmapping_is_flagged(tmp_path):
    results, patch = ["--results", tmp_path / "results"], ROOT / "tests/kernels/slow-unmap.patch"
    sweep = ["map-benchmark", "--set", "VARIANT=magazine-strict", "--set", "THREADS=1", "--repetitions", 5]
    assert cli("run", *sweep, "--rounds", 1, "--kernel", f"slow={patch}", "--no-report", *results).code == 0

    gate = ["--fail-on-regression", 50, "--json", "--out", tmp_path / "out", *results]
    slower, faster = cli("compare", "lab", "slow", *gate), cli("compare", "slow", "lab", *gate)
    assert (slower.code, faster.code) == (1, 0)
    found = json.loads(slower.out)
    (unmap,) = (row for row in found["comparisons"] if row["metric"] == "unmap_latency_s")
    assert unmap["verdict"] == "worse"
    assert min(unmap["candidate"]) > max(unmap["base"])
    assert {"kernel_id", "dut.release"} <= {row["fact"] for row in found["provenance"]}


GATE = ["--fail-on-regression", 1]
RECEIVING = [
    "mainline/modes",
    "--set",
    "VARIANT=lazy",
    "--set",
    "KERNEL=lab",
    "--repetitions",
    3,
    "--no-report",
]


def test_two_percent_more_for_a_packet_is_flagged_and_named_on_a_busy_machine(tmp_path):
    results, patch = ["--results", tmp_path / "results"], ROOT / "tests/kernels/costly-unmap.patch"
    patched = ["--kernel", f"costly={patch}"]
    assert cli("run", *RECEIVING, *patched, "--repetitions", 1, "--results", tmp_path / "built").code == 0
    with spinning(2):
        assert cli("run", *RECEIVING, *patched, *results).code == 0
    found = cli("compare", "lab", "costly", *GATE, "--json", "--out", tmp_path / "out", *results)
    record = json.loads(found.out)
    (rate,) = (row for row in record["comparisons"] if row["metric"] == "throughput_bps")
    print(rate)
    assert (found.code, rate["verdict"]) == (1, "worse")
    assert rate["ratio"]["value"] == pytest.approx(1 / 1.02, abs=0.01)
    assert record["functions"][0]["function"] == "dawdle"
    assert "dawdle grew most" in found.err


def test_a_lock_that_costs_one_core_little_is_flagged_on_four(tmp_path):
    results, patch = ["--results", tmp_path / "results"], ROOT / "tests/kernels/one-lock.patch"
    lab = write(tmp_path / "lab.ini", "[dut]\na iommulab_testbed=qemu iommulab_qemu_cpus=4\n")
    sweep = [
        "disk/jobs",
        "--set=VARIANT=lazy",
        "--set=KERNEL=lab",
        "--set=CORES=1,4",
        "-i",
        lab,
        "--no-report",
    ]
    assert cli("run", *sweep, "--kernel", f"locked={patch}", *results).code == 0
    found = cli("compare", "lab", "locked", *GATE, "--json", "--out", tmp_path / "out", *results)
    one, four = (row for row in json.loads(found.out)["comparisons"] if row["metric"] == "iops")
    print(one, four)
    assert (found.code, four["verdict"]) == (1, "worse")
    assert 1 - four["ratio"]["value"] > 3 * (1 - one["ratio"]["value"])


def test_a_kernel_is_no_regression_of_itself_on_a_busy_machine(tmp_path):
    results, campaigns = ["--results", tmp_path / "results"], "abcde"
    with spinning(2):
        for name in campaigns:
            assert cli("run", *RECEIVING, "--set", "PROFILE=off", "--campaign", name, *results).code == 0
    gate = [*GATE, "--out", tmp_path / "out", *results]
    assert [cli("compare", *pair, *gate).code for pair in itertools.combinations(campaigns, 2)] == [0] * 10


def test_the_documented_design_reaches_the_chart_and_a_false_proof_fails(tmp_path):
    examples, results = ROOT / "docs/examples", ["--results", tmp_path / "results"]
    rows = (examples / "variants.yml").read_text()
    for name, word in (("proven", "7"), ("unproven", "8")):
        proof = f"{{/sys/module/printk/parameters/console_suspend: N, /proc/sys/kernel/panic: {word}}}"
        rows += f"- {{name: {name}, mode: rbtree-strict, kernel: spare, proof: {proof},\n"
        rows += "   parameters: [printk.console_suspend=0, panic=7]}\n"
    patched = [
        "--variants",
        write(tmp_path / "rows.yml", rows),
        "--kernel",
        f"spare={examples / 'spare.patch'}",
    ]
    sweep = ["exposure/price", "exposure/stale-counters", "--set", "VARIANT=spare-strict,proven,unproven"]
    assert cli("run", *sweep, *patched, "--repetitions", 1, "--no-report", *results).code == 1
    runs = Results(tmp_path / "results").table.set_index(["VARIANT", "experiment"]).sort_index()
    assert set(runs.loc["spare-strict"].iommu_mode) == {"spare-strict"}
    assert set(runs.loc["proven"].status) == {"ok"}
    assert set(runs.loc["unproven"].reason) == {"/proc/sys/kernel/panic: asked for 8, found 7"}
    assert "spare-strict" in set(listed.draw("exposure-front", Results(tmp_path / "results")).data.series)
