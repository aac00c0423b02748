"""Scripts that were written for NPF itself, on loopback hosts."""

import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from helpers import cli, write
from loopback import hosts, stock_npf

from iommulab_analysis.results import Results
from iommulab_analysis.store.campaigns import campaigns_in_all

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def lab():
    with hosts.lab() as started:
        yield started


def run(lab, script, *options):
    command = [
        *hosts.IOMMULAB,
        "run",
        script,
        "-i",
        lab.inventory,
        "--repetitions=1",
        "--no-report",
        *options,
    ]
    ended = subprocess.run(command, cwd=script.parent, capture_output=True, text=True, timeout=300)
    assert "Traceback" not in ended.stderr
    return Results(script.parent / "results").table, ended


def test_a_script_gives_the_same_results_as_under_npf(lab, tmp_path):
    script = shutil.copytree(Path(__file__).parent / "scripts", tmp_path / "own") / "as-for-npf.npf"
    ours, _ = run(lab, script, "--tags=large,squares", "--role=client=generator", "--role=server=dut")
    roles = {"client": "generator0", "server": "dut0"}
    theirs = stock_npf.run(lab, script, roles, "--tags", "large", "squares")

    assert ours.SIZE.tolist() == [int(row["SIZE"]) for row in theirs] == [20, 30]
    names = [name[2:] for name in theirs[0] if name.startswith("y_")]
    assert sorted(names) == ["ASKED", "LINES", "RATIO", "SERVED", "SHIFTED", "TAGGED", "WORD"]
    for name in names:
        assert ours[name.lower()].tolist() == [float(row[f"y_{name}"]) for row in theirs]
    assert "left_out" not in ours
    # NPF runs %pypost only as it draws.
    assert ours.share.tolist() == [105 / 140, 105 / 210]


def test_an_error_in_pyexit_keeps_what_was_measured(lab, tmp_path):
    content = "%script@dut\necho RESULT-A 2\n%pyexit\nRESULTS['B'] = 3\nRESULTS['C'] = RESULTS['NONE']\n"
    table, ended = run(lab, write(tmp_path / "own.npf", content))
    assert table[["status", "a", "b"]].values.tolist() == [["ok", 2, 3]]
    assert "KeyError" in next(tmp_path.glob("results/*/runs.jsonl")).read_text()
    assert "KeyError" in ended.stderr


def test_a_program_that_npf_would_build_is_met_by_the_host_s_own_or_named(lab, tmp_path):
    content = "%script@dut deps={}\necho RESULT 1\n"
    met, _ = run(lab, write(tmp_path / "met/own.npf", content.format("ethtool")))
    assert met.status.tolist() == ["ok"]
    lacking, _ = run(lab, write(tmp_path / "lacking/own.npf", content.format("fastclick")))
    assert lacking.status.tolist() == ["not_measurable"]
    assert "build it from https://" in lacking.reason[0]


VERSIONS = """%variables
VERSION=0
KIND={6.0:old}
%late_variables
LABEL=EXPAND(v$VERSION)
HALF=EXPAND($(( 10 / 2 )))
%late_variables
COPY=EXPAND($VERSION)
%script@dut jinja
echo "got $VERSION {{VERSION}} $LABEL $COPY $HALF $KIND"
echo RESULT-TWICE {{VERSION * 2}}
{% if VERSION < 0 %}ping ${generator:1:ip}{% endif %}
"""


def test_a_value_is_as_typed_in_the_script_the_store_and_the_export(lab, tmp_path):
    typed = ["5.1", "5.10", "007", "7", "1e3", "9876e54"]
    table, _ = run(lab, write(tmp_path / "own.npf", VERSIONS), f"--set=VERSION={','.join(typed)}")
    (campaign,) = campaigns_in_all([tmp_path / "results"])
    assert sorted(map(str, table.VERSION)) == sorted(typed)
    for row in table.itertuples():
        version, (script,) = row.VERSION, campaign.raw(row.id)["timed"]["scripts"]
        assert script["stdout"].startswith(f"got {version} {version} v{version} {version} 5 6.0\n")
        assert row.twice == pytest.approx(2 * float(row.VERSION))

    for name in ("runs.csv", "runs.parquet"):
        assert cli("export", "--results", tmp_path / "results", "--out", tmp_path / name).code == 0
    assert sorted(pd.read_csv(tmp_path / "runs.csv", dtype=str).VERSION) == sorted(typed)
    assert sorted(pd.read_parquet(tmp_path / "runs.parquet").VERSION) == sorted(typed)
