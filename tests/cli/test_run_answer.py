"""What `run` ends with."""

import dataclasses
import re
import shlex
import subprocess

import pytest
from helpers import FROZEN, cli, make_run, store, write
from loopback import hosts
from made_up.campaigns import SIMULATED

from iommulab.campaign.recorder import Tally
from iommulab.cli import run_answer
from iommulab_analysis.store.campaigns import Campaign


def answer(folder, capsys, wanted=lambda run: True):
    runs = list(filter(wanted, Campaign(folder).summaries()))
    found = run_answer.first_costs(
        folder, {run.point for run in runs}, dict.fromkeys(run.experiment for run in runs)
    )
    for each in found:
        run_answer.print_costs(each, ["MTU"])
    rows = [re.split(r"  +", line.strip()) for line in capsys.readouterr().out.splitlines()]
    return rows, run_answer.next_command(folder, Tally(), found)


def runs_of(variant, bits, cpu, mtu=1500):
    variables = {"VARIANT": variant, "KERNEL": "distro", "SETTING": "native", "MTU": mtu}
    return [
        make_run(
            variables=variables,
            repetition=n,
            emulated=False,
            metrics={"throughput_bps": bits, "cpu_percent": cpu},
        )
        for n in (1, 2)
    ]


def test_servers_get_the_rate_and_the_cpu_of_this_command_s_points(tmp_path, capsys):
    asked = [*runs_of("strict", 50e9, 60), *runs_of("off", 100e9, 40)]
    store(
        tmp_path,
        [*asked, *(run for name in ("off", "strict", "lazy") for run in runs_of(name, 1e9, 1, 9000))],
    )
    rows, following = answer(tmp_path, capsys, lambda run: run.variables["MTU"] == 1500)
    assert rows[1] == ["mainline/modes on synthetic, at MTU=1500:"]
    assert rows[2][:2] == ["Throughput (Gb/s)", "times off"]
    assert rows[3:] == [["off", "100", "0.4"], ["strict", "50", "0.5 (0.5 to 0.5)", "1.2", "3 (3 to 3)"]]
    assert "compare off strict" in following


def test_simulated_runs_end_as_a_server_s_do_and_say_what_they_are(tmp_path, capsys):
    runs = [*runs_of("strict", 10e9, 60), *runs_of("off", 20e9, 40)]
    store(tmp_path, [dataclasses.replace(run, **SIMULATED) for run in runs])
    rows, _ = answer(tmp_path, capsys)
    assert rows[1] == ["mainline/modes on synthetic (simulated), at MTU=1500:"]
    assert rows[4][:3] == ["strict", "10", "0.5 (0.5 to 0.5)"]
    assert rows[5] == ["Simulated times rest on cited constants, and show at most a direction."]


def test_a_whole_campaign_ends_with_a_few_lines_and_a_command_that_works(capsys, tmp_path):
    rows, following = answer(FROZEN, capsys)
    assert len(rows) < 20
    assert [row[0] for row in rows[3:7]] == ["off", "passthrough", "lazy", "strict"]
    assert "(emulated)" in rows[1][0]
    assert rows[2] == ["Instructions per MiB (millions)", "times off"]
    assert cli(*shlex.split(following.split("`")[1])[1:], "--out", tmp_path).code == 0


@pytest.mark.slow
def test_a_script_s_own_result_is_the_answer(tmp_path):
    write(tmp_path / "own.npf", "%script@dut\necho RESULT-WIDGETS 42\n%include counters/host.npf\n")
    with hosts.lab() as lab:
        command = [*hosts.IOMMULAB, "run", "own.npf", "-i", lab.inventory, "--no-report"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    # On a virtual machine, a sentence on emulation follows the table.
    table = r"(?i)widgets\n +current +42\n(.*emulation.*\n)?"
    assert re.search(table + r"\nNext, `iommulab export --results results/loopback-night`", done.stdout)
