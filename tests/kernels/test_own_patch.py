"""A patch of the user's, from its file to a verdict."""

import json

import pytest
from helpers import ROOT, cli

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
