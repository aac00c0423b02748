import json
import os
import pty
import subprocess
import sys

import pytest
from helpers import IOMMULAB, ROOT, cli, qemu_inventory, write

from iommulab.planning import experiments
from iommulab.support import version


@pytest.mark.parametrize(
    ("options", "runs_of_a_round"),
    [([], [4, 2, 2, 2, 2, 2, 2]), (["--boot-each-variant"], [4, 4, 4, 4])],
    ids=["off is booted, and the other three switched to for each repetition", "each is booted"],
)
def test_plan_shares_boots_and_names_what_cannot_be_measured(tmp_path, options, runs_of_a_round):
    sweep = ["modes", "--set", "CORES=1,64", "cores", "--set=PACE_GBPS=25", "--repetitions=4", "--rounds=2"]
    planned = json.loads(cli("plan", *sweep, *options, "-i", qemu_inventory(tmp_path), "--json").out)
    steps = len(runs_of_a_round)
    assert [boot["round"] for boot in planned["boots"]] == [1] * steps + [2] * steps
    for number in (1, 2):
        runs = [boot["runs"] for boot in planned["boots"] if boot["round"] == number]
        assert sorted(runs, reverse=True) == runs_of_a_round
    reasons = {point["reason"] for point in planned["not_measurable"]}
    assert reasons == {"the pair gives a point at most 16 cores"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "mdoes"], "did you mean 'modes'"),
        (["rnu"], "did you mean 'run'"),
        (["run", "--repetitons=3"], "did you mean '--repetitions'"),
        (["run", "-i", "qemu-e1000"], "did you mean 'qemu-e1000e'"),
        (["run", "nowhere.npf"], "no such file"),
        (["run", "--set", "VARIANT=stirct"], "did you mean 'strict'"),
        (["run", "--set", "DB_PASSWORD=x"], "give --secret DB_PASSWORD"),
        (["run", "--secret", "DB_PASSWORD=x"], "and no value"),
        (["run", "modes", "--secret", "NOT_EXPORTED"], "export it first"),
        (["run", "--scale", "quik"], "did you mean 'quick'"),
        (["run", "--repetitions", "0"], "whole number"),
        (["run", "--campaign", "../elsewhere"], "only letters"),
        (["run", "-i", "nowhere.yml"], "no inventory at"),
        (["run", "modes", "-i", ROOT / "inventories/two-servers.yml"], "VARIANT=current"),
        (["export", "--results", "nowhere"], "no campaign"),
        (["export", "--format", "parquet"], "--out"),
        (["parse", "iperf", "-"], "did you mean 'iperf2'"),
        (["parse", "iperf2", "nowhere"], "cannot read"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    outcome = cli(*arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
    assert not list(tmp_path.iterdir())


def test_doctor_gives_the_remedy_for_a_missing_program(tmp_path):
    environment = os.environ | {"PATH": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    doctor = subprocess.run(
        [*IOMMULAB, "doctor"], env=environment, capture_output=True, text=True, check=False
    )
    assert doctor.returncode == 1
    assert "apt-get install qemu-utils" in doctor.stdout
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_is_a_bar_on_a_terminal_and_lines_elsewhere(tmp_path, terminal):
    program = f"""
import sys
sys.path.append({str(ROOT / "tests")!r})
from helpers import make_run
from iommulab.campaign.deadline import Pace
from iommulab.campaign.progress import Progress
with Progress() as progress:
    progress.begin(2, 600, 0, Pace())
    progress.stored("first", make_run())
    progress.doing("second")
"""
    reader, writer = pty.openpty() if terminal else os.pipe()
    environment = {key: value for key, value in os.environ.items() if key != "CI"} | {"TERM": "xterm"}
    subprocess.run(
        [sys.executable, write(tmp_path / "p.py", program)], stderr=writer, env=environment, check=True
    )
    shown = os.read(reader, 1 << 16).decode()
    assert "10 min left" in shown
    assert ("\x1b[" in shown, "[1/2] first: ok" in shown) == (terminal, not terminal)


def test_the_version_is_the_one_that_boots_record():
    printed = cli("--version")
    assert printed.code == 0
    assert dict(part.split() for part in printed.out.split(", ")) == version.software()


def test_each_shipped_experiment_is_listed_with_its_first_sentence():
    summaries = {row["name"]: row["summary"] for row in json.loads(cli("experiments", "--json").out)}
    assert list(summaries) == list(experiments.shipped())
    assert all(summary.endswith((".", "?")) and ". " not in summary for summary in summaries.values())
    assert summaries["disk/blocks"] == "Mainline's modes over the size of a read."
    assert dict(line.split(maxsplit=1) for line in cli("experiments").out.splitlines()) == summaries


def test_listing_the_experiments_starts_no_npf_worker(monkeypatch):
    monkeypatch.delattr(subprocess, "Popen")
    assert cli("experiments").code == 0
