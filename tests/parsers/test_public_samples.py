"""Other people's captures, against their expected.json: in $IOMMULAB_SAMPLES, or in ../shared/samples."""

import json
import os
from pathlib import Path

import pytest
from helpers import ROOT, cli, write

from iommulab.parsers import PARSERS
from iommulab.testbeds.inventory import loading

SAMPLES = Path(os.environ.get("IOMMULAB_SAMPLES") or ROOT.parent / "shared/samples")

pytestmark = pytest.mark.skipif(not SAMPLES.exists(), reason=f"there is no folder {SAMPLES}")


def public_samples():
    files = json.loads((SAMPLES / "expected.json").read_text())["files"] if SAMPLES.exists() else {}
    files = {name: entry | {"tool": entry["tool"].removeprefix("dpdk-")} for name, entry in files.items()}
    return [pytest.param(name, entry, id=name) for name, entry in files.items() if entry["tool"] in PARSERS]


def in_the_shape_expected(parsed):
    """expected.json names each file's values in a way of its own."""
    if "stacks" in parsed:
        (stack,) = parsed["stacks"]
        first, *others = stack["parts_bytes_per_s"]
        idle = not any(count for part in others for count in part.values())
        return stack | {
            "part_rows": 1 + len(others),
            "part0_bytes_per_s": first,
            "other_parts_all_zero": idle,
        }
    if parsed.get("timestamps_s"):
        name, columns = next(iter(parsed["events"].items()))
        return parsed | columns | {"event": name} | {n: c["counts"] for n, c in parsed["events"].items()}
    return parsed


@pytest.mark.parametrize(("name", "expected"), public_samples())
def test_tool_output(name, expected):
    outcome = cli("parse", expected["tool"], SAMPLES / name)
    if expected["verdict"] in ("reject", "accept_fragment"):
        assert (outcome.code, outcome.out) == (1, "")
        return
    parsed = json.loads(outcome.out)
    if "warnings" in parsed:
        assert bool(parsed["warnings"]) == (expected["verdict"] == "accept_with_warning")
    parsed = in_the_shape_expected(parsed)
    for key, value in expected["values"].items():
        if key == "retries":
            continue
        found = parsed[key.removesuffix("_approx")]
        assert ({part: found[part] for part in value} if isinstance(value, dict) else found) == value


def test_a_cloudlab_manifest(tmp_path):
    command = ["inventory", "cloudlab", SAMPLES / "cloudlab/manifest-8-nodes.xml"]
    unnamed = cli(*command)
    assert unnamed.code == 2
    assert "node1 (xl170)" in unnamed.err
    assert "mysw" not in unnamed.err
    lab = loading.load(
        write(tmp_path / "lab.yml", cli(*command, "--dut", "node1", "--generator", "node2").out)
    )
    assert [host.get("nic") for host in lab.hosts] == ["9c:dc:71:5e:0f:b1", "9c:dc:71:5b:42:d1"]
