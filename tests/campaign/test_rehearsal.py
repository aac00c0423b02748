"""Rehearsals of a few scripts on loopback hosts, of which one is broken on purpose."""

import json
import os
import subprocess
import zipfile

import pytest
from helpers import write
from loopback import hosts

from iommulab_analysis.store.campaigns import Campaign

pytestmark = pytest.mark.slow

SECRET = "correct-horse-battery"
SCRIPTS = {
    "sound": "echo RESULT $N",
    "broken": '[ -e {mended} ] || {{ echo "no licence for $TOKEN" >&2; exit 3; }}; echo RESULT $N',
    "picky": "[ $N != 1 ] || exit 4; echo RESULT $N",
}


@pytest.fixture
def run(tmp_path):
    for name, script in SCRIPTS.items():
        content = f"%variables\nN=[1-5]\n%script@dut\n{script.format(mended=tmp_path / 'mended')}\n"
        write(tmp_path / f"{name}.npf", content)

    def run(*options):
        scripts = [f"{name}.npf" for name in SCRIPTS]
        usual = ["-i", lab.inventory, "--scale=smoke", "--campaign=c", "--no-report", "--secret=TOKEN"]
        command, environment = [*hosts.IOMMULAB, "run", *scripts, *usual, *options], {"TOKEN": SECRET}
        return subprocess.run(
            command, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True
        )

    with hosts.lab() as lab:
        yield run


def outcomes(folder, experiment):
    runs = Campaign(folder / "results/c").runs()
    return [(run.variables["N"], run.status) for run in runs if run.experiment == experiment]


def test_a_rehearsal_alone_names_what_is_broken_and_leaves_a_file_without_secrets(run, tmp_path):
    done = run("--rehearse")
    works, fails, _ = done.stdout.splitlines()
    assert (done.returncode, works) == (1, "Works: picky, sound.")
    assert fails.startswith("Fails: broken: ")
    assert "no licence" in fails
    assert outcomes(tmp_path, "sound") == [(1, "ok")]
    assert outcomes(tmp_path, "broken") == [(1, "failed"), (2, "failed")]

    with zipfile.ZipFile(tmp_path / "results/c/rehearsal.zip") as bundle:
        files = [bundle.read(name) for name in bundle.namelist() if not name.endswith(".gz")]
    assert any(b"no licence" in content for content in files)
    assert not [word for word in (SECRET, "dut0") for content in files if word.encode() in content]
    assert SECRET not in done.stdout + done.stderr

    (tmp_path / "mended").touch()
    again = run("--rehearse", "--json")
    assert {kind["status"] for kind in json.loads(again.stdout)["kinds"]} == {"ok"}
    assert again.returncode == 0


def test_a_campaign_goes_on_without_what_failed_and_a_resume_tries_that_again(run, tmp_path):
    done = run()
    assert done.returncode == 1
    assert "3 runs are left out, since they need broken" in done.stderr
    runs = list(Campaign(tmp_path / "results/c").runs())
    assert {run.experiment for run in runs[:3]} == set(SCRIPTS)
    assert sum(run.reason.startswith("not tried, since broken failed") for run in runs) == 3
    assert outcomes(tmp_path, "sound") == [(n, "ok") for n in range(1, 6)]
    assert outcomes(tmp_path, "picky") == [(1, "failed"), *((n, "ok") for n in range(2, 6))]

    (tmp_path / "mended").touch()
    counts = json.loads(run("--json").stdout)
    assert (counts["ok"], counts["failed"], counts["kept"]) == (5, 1, 9)
