"""Text from hosts, inventories and other people's campaigns stays text."""

import csv
import json
import subprocess
from html.parser import HTMLParser

import pytest
from helpers import FROZEN, IOMMULAB, write

from iommulab.hosts import ansible
from iommulab.support import credentials, paths
from iommulab_analysis.store.records import Boot

HOSTILE = '=cmd|<script>alert(1)</script>"><img src=x onerror=y> $\\input{x}$ {{7*7}} $(touch ran) \x1b[2J'


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.names = set()
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.names |= {tag, *(name for name, _ in attributes)}


@pytest.mark.slow
def test_opening_a_hostile_campaign_runs_nothing_and_shows_it_as_text(tmp_path):
    runs, boots = (
        list(map(json.loads, (FROZEN / f"{name}.jsonl").read_text().splitlines()))
        for name in ("runs", "boots")
    )
    runs = [run for run in runs if run["experiment"] in ("mainline/modes", "atc11/stream")]
    runs += [run | {"experiment": HOSTILE.replace("/", ""), "point": "own"} for run in runs[:1]]
    runs += [run | {"status": "failed", "reason": HOSTILE, "point": "failed"} for run in runs[:1]]
    for run in runs:
        run |= {"testbed": HOSTILE, "kernel_warnings": [HOSTILE]}
        run["variables"]["-" + HOSTILE] = HOSTILE
        run["metrics"][HOSTILE] = 1
    for host in (host for boot in boots for host in boot["hosts"].values()):
        host |= dict.fromkeys(("cpu", "os", "release", "command_line"), HOSTILE)
    for name, records in (("runs", runs), ("boots", boots)):
        write(tmp_path / f"{name}.jsonl", "".join(f"{json.dumps(record)}\n" for record in records))
    write(tmp_path / "campaign.json", '{"format": 1}')
    for module in ("pandas", "sitecustomize", "IPython", "iommulab_analysis"):
        write(tmp_path / f"{module}.py", f"open({str(tmp_path / 'ran')!r}, 'w')")

    def printed(*arguments):
        # -P, as the installed command: `python -m` alone would import from this folder.
        command = [IOMMULAB[0], "-P", *IOMMULAB[1:], *arguments, "--results", "."]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    assert "\x1b" not in printed("claims") + printed("compare", "off", "lazy")
    printed("export", "--out", "runs.csv")
    printed("report")
    page = "".join(file.read_text() for file in tmp_path.glob("report/*.html"))
    assert "&lt;script&gt;" in page
    assert not {"script", "onerror"} & Tags(page).names
    assert not any("\\input" in file.read_text() for file in tmp_path.glob("report/figures/*.tex"))
    cells = {
        cell
        for file in tmp_path.rglob("*.csv")
        for row in csv.reader(file.read_text().split("\n"))
        for cell in row
    }
    assert {cell[0] for cell in cells if "cmd|" in cell}.isdisjoint("=-")
    assert not (tmp_path / "ran").exists()


def test_a_playbook_takes_its_variables_as_text(tmp_path, monkeypatch):
    play = {
        "hosts": "localhost",
        "gather_facts": False,
        "tasks": [{"debug": {"msg": "{{ given.words[0] }}"}}],
    }
    write(tmp_path / "playbooks/echo.yml", json.dumps([play]))
    monkeypatch.setattr(paths, "shipped", tmp_path.joinpath)
    said = []
    given = {"given": {"words": [HOSTILE]}}
    ansible.run_playbook(
        "echo", tmp_path, variables=given, on_result=lambda _, result: said.append(result["msg"])
    )
    assert said == [HOSTILE]


@pytest.mark.parametrize(
    "word",
    [
        "rootpw=hunter2",
        "cifspass=hunter2",
        "rd.luks.key=hunter2",
        "tailscale.authkey=hunter2",
        'rd.luks.passphrase="my hunter2"',
        "systemd.set_credential=name:hunter2",
        "netroot=iscsi:me:hunter2@10.0.0.1::::iqn",
        "ds=nocloud;s=https://me:hunter2@example.org/",
    ],
)
def test_a_password_on_a_kernel_s_command_line_is_not_stored(word):
    line = f"quiet {word} arm-smmu.disable_bypass=0 iommu.passthrough=0"
    boot = Boot(asked={}, testbed={}, software={}, hosts={"dut": {"command_line": line}}, log=line)
    stored = credentials.hide_in(boot)
    assert "hunter2" not in repr(stored)
    assert stored.log.startswith("quiet ") and stored.log.endswith(
        " arm-smmu.disable_bypass=0 iommu.passthrough=0"
    )
