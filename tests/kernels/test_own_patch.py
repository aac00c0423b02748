"""A patch of the user's, from its file to a verdict."""

import itertools
import json

import pytest
from busy import busy_cores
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


RECEIVING = [
    "mainline/modes",
    "--set",
    "VARIANT=strict",
    "--set",
    "KERNEL=lab",
    "--repetitions",
    3,
    "--no-report",
]


def test_five_percent_more_instructions_are_flagged_and_named_on_a_busy_machine(tmp_path):
    results, patch = ["--results", tmp_path / "results"], ROOT / "tests/kernels/costly-unmap.patch"
    patched = ["--kernel", f"costly={patch}"]
    assert cli("run", *RECEIVING, *patched, "--repetitions", 1, "--results", tmp_path / "built").code == 0
    with busy_cores():
        assert cli("run", *RECEIVING, *patched, *results).code == 0
    found = cli(
        "compare", "lab", "costly", "--fail-on-regression", 2, "--json", "--out", tmp_path / "out", *results
    )
    record = json.loads(found.out)
    (cost,) = (row for row in record["comparisons"] if row["metric"] == "instructions_per_mib")
    assert (found.code, cost["verdict"]) == (1, "worse")
    assert cost["ratio"]["value"] == pytest.approx(1.05, abs=0.02)
    assert record["functions"][0]["function"] == "dawdle"
    assert "dawdle grew most" in found.err


def test_a_kernel_is_no_regression_of_itself_on_a_busy_machine(tmp_path):
    results, campaigns = ["--results", tmp_path / "results"], "abcde"
    with busy_cores():
        for name in campaigns:
            assert cli("run", *RECEIVING, "--set", "PROFILE=off", "--campaign", name, *results).code == 0
    gate = ["--fail-on-regression", 2, "--out", tmp_path / "out", *results]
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
