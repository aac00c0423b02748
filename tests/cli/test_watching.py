"""status, show and shell, and a report that is written meanwhile."""

import itertools
import json
import subprocess
from contextlib import closing

import pytest
from helpers import FROZEN, cli, make_run, store, write
from loopback import hosts

from iommulab.campaign import reporting
from iommulab.support import processes
from iommulab.support.errors import LabError
from iommulab_analysis.report import summaries
from iommulab_analysis.store.campaigns import Campaign

# Its second run fails, and its third waits.
SWEEP = """%variables
N=[1-4]
%script@dut
[ $N != 2 ] || { echo "the tool's own complaint" >&2; exit 7; }
[ $N != 3 ] || { touch {folder}/waiting; sleep 987; }
echo RESULT-VALUE $N
"""


def status(folder):
    (found,) = json.loads(cli("status", "--results", folder / "results", "--json").out)
    return found


@pytest.mark.slow
def test_a_campaign_is_watched_from_another_terminal_and_its_failure_is_shown(tmp_path):
    write(tmp_path / "sweep.npf", SWEEP.replace("{folder}", str(tmp_path)))
    with hosts.lab() as lab:
        command = [*hosts.IOMMULAB, "run", "sweep.npf", "-i", str(lab.inventory), "--no-report"]
        with processes.start_tethered(
            [*command, "--repetitions", "2"], cwd=tmp_path, stderr=subprocess.PIPE
        ) as run:
            try:
                assert processes.poll((tmp_path / "waiting").exists, 120)
                running, printed = status(tmp_path), cli("status", "--results", tmp_path / "results").out
            finally:
                run.kill()
            said = run.stderr.read().decode()
    assert [running[key] for key in ("alive", "ok", "failed", "runs_left")] == [True, 1, 1, 6]
    assert running["seconds_left"] > 0
    assert "now: sweep VARIANT=current N=3 #1\n  next: current: 4 of sweep" in printed
    assert [status(tmp_path)[key] for key in ("alive", "state", "seconds_left")] == [False, "killed", None]

    (failure,) = running["failures"]
    assert f"iommulab show {failure['id']}" in said
    shown = cli("show", failure["id"][:8], "--results", tmp_path / "results").out
    assert "(exit 7)\n" in shown
    assert "stderr\nthe tool's own complaint" in shown


@pytest.mark.slow
def test_a_shell_runs_on_the_dut_and_leaves_it_clear(tmp_path):
    with hosts.lab() as lab:
        command = [*hosts.IOMMULAB, "shell", "current", "--set", "MTU=1400", "-i", str(lab.inventory)]
        typed = "cat /sys/class/net/test0/mtu; echo $TMPDIR\n"
        first = subprocess.run(command, input=typed, capture_output=True, text=True, cwd=tmp_path, check=True)
        after = [*hosts.IOMMULAB, "shell", "current", "-i", str(lab.inventory), "--run", f"{typed}exit 3"]
        second = subprocess.run(after, capture_output=True, text=True, cwd=tmp_path, check=False)
        assert first.stdout.split()[-2:] == ["1400", str(lab.hosts["dut0"].tmp)]
    assert (second.returncode, second.stdout.split()[0]) == (1, "1500")
    assert list(tmp_path.iterdir()) == []


def test_show_gives_a_stored_run_s_scripts_output_and_proof():
    run = next(run for run in Campaign(FROZEN).runs() if run.experiment == "mainline/modes")
    shown = cli("show", run.id, "--results", FROZEN).out
    for part in ("(emulated)", "== proof\n", "iommu_group_type:", "iperf --server", "Server listening on"):
        assert part in shown


@pytest.mark.parametrize(("start", "message"), [("zz", "no run in"), ("", "give more of it")])
def test_show_refuses_an_id_that_is_not_one_run_s(start, message):
    outcome = cli("show", start, "--results", FROZEN)
    assert (outcome.code, message in outcome.err) == (2, True)


def test_the_report_gives_the_id_of_each_failure(tmp_path):
    runs = [make_run(status="failed", reason="it broke", repetition=number) for number in (1, 2)]
    (row,) = summaries.failures(store(tmp_path, runs)).to_dict("records")
    assert (row["runs"], row["ids for iommulab show"].split()) == (2, [run.id for run in runs])


def test_neither_a_run_nor_the_campaign_s_end_waits_for_a_refresh(monkeypatch):
    monkeypatch.setattr(reporting, "_FIRST_PAUSE_SECONDS", 0.01)
    started, said = [], []

    def never_ending(on_start):
        started.append(processes.start_tethered(["sleep", "987"]))
        on_start(started[-1])
        started[-1].wait()
        raise LabError("the report failed")

    refresher = reporting.Refresher(never_ending, lambda: 1, lambda: False, said.append)
    assert processes.poll(lambda: started, 60)
    refresher.close()
    assert ([process.wait(60) for process in started], said) == ([-9], [])


def test_the_report_is_refreshed_only_when_there_are_new_runs(monkeypatch):
    monkeypatch.setattr(reporting, "_FIRST_PAUSE_SECONDS", 0.01)
    counts, asked, drawn = iter([0, 1, 1, 1, 4]), [], []

    def count_runs():
        asked.append(next(counts, 4))
        return asked[-1]

    with closing(reporting.Refresher(lambda _: drawn.append(asked[-1]), count_runs, lambda: False, print)):
        assert processes.poll(lambda: len(asked) > 7, 60)
    assert drawn == [1, 4]


def test_the_main_figures_are_drawn_once_without_waiting_for_the_pause():
    counts, drawn = itertools.count(1), []
    with closing(reporting.Refresher(drawn.append, lambda: next(counts), lambda: True, print)):
        assert processes.poll(lambda: drawn, 60)
        assert not processes.poll(lambda: drawn[1:], 0.3)


def test_claims_are_filtered():
    options = ["--paper", "ols07,peerj23", "--figure", "peerj23-fig7", "--verdict", "not-measured"]
    found = json.loads(cli("claims", "--results", FROZEN, "--json", *options).out)
    assert {(claim["figure"], claim["verdict"]) for claim in found} == {("peerj23-fig7", "not measured")}
    assert "did you mean 'contradicted'" in cli("claims", "--verdict", "contradited").err


def test_report_draws_single_figures(tmp_path):
    outcome = cli("report", "peerj23-fig14", "atc15-table2", "--results", FROZEN, "--out", tmp_path)
    assert outcome.out.split() == [
        f"{tmp_path}/figures/{name}.pdf" for name in ("peerj23-fig14", "atc15-table2")
    ]
    assert {file.stem for file in tmp_path.rglob("*.*")} == {"peerj23-fig14", "atc15-table2"}
    assert "Ours: added" in (tmp_path / "figures/atc15-table2.csv").read_text()
