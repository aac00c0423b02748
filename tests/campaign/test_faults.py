"""What a night's campaign meets, with real processes on loopback hosts. tests/guests has a real panic."""

import json
import os
import random
import shlex
import signal
import subprocess
import time
from collections import Counter

import pytest
from helpers import write
from loopback import hosts

from iommulab.support import processes
from iommulab_analysis.store.campaigns import Campaign, is_campaign

pytestmark = pytest.mark.slow

PATIENCE_SECONDS = 120
# The server has a daemon, which leaves its process group. Each run notes that it began.
SWEEP = """%variables
N=[1-{points}]
%script@dut autokill=false
[ $N != {stalls} ] || setsid sleep 987 >/dev/null 2>&1 &
echo EVENT ready
sleep 987
%script@generator waitfor=ready
echo $N >>{home}/begun
[ $N != {stalls} ] || [ -e {home}/calm ] || sleep 987
sleep {seconds}
echo "$(head -c {noise} /dev/urandom | base64)"
echo RESULT-VALUE $N
"""


class Night:
    def __init__(self, lab, home):
        self.lab, self.home, self.results = lab, home, home / "results"
        self.controllers = []

    def sweep(self, points, stalls=0, seconds=0, noise=1):
        home = shlex.quote(str(self.home))
        content = SWEEP.format(points=points, stalls=stalls, seconds=seconds, noise=noise, home=home)
        write(self.home / "sweep.npf", content)

    def command(self, *arguments, campaign="night", lab=None):
        scripts = arguments or ["sweep.npf"]
        options = ["--repetitions", "1", "--campaign", campaign, "--no-report", "--json"]
        return [*hosts.IOMMULAB, "run", *scripts, "-i", str((lab or self.lab).inventory), *options]

    def start(self, command=None):
        pipe = subprocess.PIPE
        # Under a shell's `&`, the tests themselves ignore SIGINT.
        command = ["env", "--default-signal", *(command or self.command())]
        self.controllers.append(processes.start_tethered(command, cwd=self.home, stdout=pipe, stderr=pipe))
        return self.controllers[-1]

    def finish(self, controller):
        out, err = (part.decode() for part in controller.communicate(timeout=PATIENCE_SECONDS))
        assert "Traceback" not in err
        return controller.returncode, json.loads(out or "{}"), err

    def runs(self, campaign="night"):
        return list(Campaign(self.results / campaign).runs()) if is_campaign(self.results / campaign) else []

    def begun(self):
        log = self.home / "begun"
        return list(map(int, log.read_text().split())) if log.exists() else []

    def start_until_stalled(self):
        """Of three runs, the first is stored and the second under way."""
        self.sweep(3, stalls=2)
        controller = self.start()
        assert processes.poll(lambda: 2 in self.begun(), PATIENCE_SECONDS)
        (self.home / "calm").touch()
        return controller

    def leftovers(self):
        def found():
            return [
                leftover
                for host in self.lab.hosts.values()
                for leftover in (*host.processes().values(), *host.tmp.iterdir())
            ]

        # A host may accept a dead controller's last connection late, so it must be clear twice in a row.
        return [] if processes.poll(lambda: not found() and not found(), 30) else found()

    def assert_whole(self, points, campaign="night"):
        """Each point has one number, which is its own, and the hosts are clear."""
        runs = self.runs(campaign)
        measured = sorted((run.variables["N"], run.metrics) for run in runs if run.status == "ok")
        assert measured == [(n, {"value": n}) for n in range(1, points + 1)]
        for run in runs:
            if run.status == "ok":
                assert "RESULT-VALUE" in json.dumps(Campaign(self.results / campaign).raw(run.id))
            else:
                assert run.metrics == {}
                assert run.reason != ""
        assert self.leftovers() == []


@pytest.fixture
def night(tmp_path):
    with hosts.lab() as lab:
        (tmp_path / "a night").mkdir()
        begun = Night(lab, tmp_path / "a night")
        yield begun
        for controller in begun.controllers:
            processes.stop(controller)


def test_fifty_kills_at_random_moments_lose_and_repeat_nothing(night):
    chance, points, starting = random.Random(9), 200, None
    night.sweep(points, seconds=0.02)
    kept, moments = [], Counter()
    for _ in range(50):
        begun, controller, began = len(night.begun()), night.start(), time.monotonic()
        if starting and chance.random() < 0.4:
            time.sleep(chance.uniform(0, starting))
        else:
            assert processes.poll(lambda: len(night.begun()) > begun, PATIENCE_SECONDS, 0.01)  # noqa: B023
            starting = time.monotonic() - began
            time.sleep(chance.uniform(0, 0.35))
        children = processes.descendants(controller.pid)
        controller.kill()
        told = night.finish(controller)[2].count(": ok")
        assert processes.poll(lambda: not any(map(processes.is_running, children)), 30)  # noqa: B023
        assert night.leftovers() == []
        runs = night.runs()
        assert runs[: len(kept)] == kept
        assert len(runs) - len(kept) in (told, told + 1)
        # At most the run under way is measured again.
        assert len(night.begun()) - begun - (len(runs) - len(kept)) in (0, 1)
        moments[len(runs) > len(kept)] += 1
        kept = runs
    assert min(moments[True], moments[False]) >= 3
    code, counts, _ = night.finish(night.start())
    assert (code, counts["kept"], counts["ok"]) == (0, len(kept), points - len(kept))
    night.assert_whole(points)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_ended_controller_leaves_no_daemon_and_resumes(night, number):
    controller = night.start_until_stalled()
    os.killpg(controller.pid, number)  # as a terminal does
    code, _, err = night.finish(controller)
    assert (code, "the same command resumes" in err) == (
        (-9, False) if number == signal.SIGKILL else (130, True)
    )
    night.assert_whole(1)
    assert night.finish(night.start())[0] == 0
    night.assert_whole(3)
    assert night.begun() == [1, 2, 2, 3]


def test_a_killed_controller_of_two_pairs_leaves_nothing_and_resumes(tmp_path):
    with hosts.lab(pairs=2) as lab:
        night = Night(lab, tmp_path)
        night.sweep(3, stalls=2)
        (tmp_path / "twin.npf").write_bytes((tmp_path / "sweep.npf").read_bytes())
        command = night.command("sweep.npf", "twin.npf")
        controller = night.start(command)
        assert processes.poll(lambda: night.begun().count(2) == 2, PATIENCE_SECONDS)
        children = processes.descendants(controller.pid)
        processes.stop(controller)
        assert processes.poll(lambda: not any(map(processes.is_running, children)), 30)
        assert night.leftovers() == []
        (tmp_path / "calm").touch()
        code, counts, _ = night.finish(night.start(command))
    assert (code, counts["kept"], counts["ok"]) == (0, 2, 4)
    measured = sorted((run.experiment, run.metrics["value"]) for run in night.runs())
    assert measured == [(name, n) for name in ("sweep", "twin") for n in (1, 2, 3)]


@pytest.mark.parametrize(
    ("host", "fault"), [("generator0", "drop_connections"), ("dut0", "drop_connections"), ("dut0", "reboot")]
)
def test_a_run_whose_host_goes_away_is_tried_again_and_stays_on_record(night, host, fault):
    controller = night.start_until_stalled()
    getattr(night.lab.hosts[host], fault)()
    code, counts, _ = night.finish(controller)
    assert (code, counts["ok"], counts["failed"], counts["retried"], counts["boots"]) == (0, 3, 0, 1, 2)
    assert f"lost the SSH connection to {host[:-1]}" in night.runs()[1].reason
    assert night.begun() == [1, 2, 3, 2]
    night.assert_whole(3)


def test_a_run_that_always_loses_its_host_has_three_attempts_and_spares_the_others(night):
    script = "%variables\nN=[1-2]\n%script@dut\n[ $N != 1 ] || pkill -KILL sshd\necho RESULT-VALUE $N\n"
    write(night.home / "sweep.npf", script)
    code, counts, _ = night.finish(night.start([*night.command(), "--repetitions", "2"]))
    assert (code, counts["ok"], counts["failed"], counts["retried"]) == (1, 2, 2, 4)
    attempts = Counter((run.variables["N"], run.status) for run in night.runs())
    assert attempts == {(1, "failed"): 6, (2, "ok"): 2}


def test_a_load_that_was_cut_short_is_tried_again(night):
    script = f"""%script@dut
        echo ASKED 1 stream for 1 s; echo EVENT measure_start
        [ ! -e {shlex.quote(str(night.home))}/calm ] || sleep 1
        echo EVENT measure_stop; echo RESULT-VALUE 1; touch {shlex.quote(str(night.home))}/calm
    """
    write(night.home / "sweep.npf", script.replace("    ", ""))
    code, counts, _ = night.finish(night.start())
    assert (code, counts["boots"], [run.status for run in night.runs()]) == (0, 1, ["failed", "ok"])


def test_what_is_not_measurable_is_decided_anew_and_stored_once(night):
    tool = night.home / "tool"
    script = (
        f"%require\n[ -e {shlex.quote(str(tool))} ] || {{ echo no tool; exit 1; }}\n%script\necho RESULT 1\n"
    )
    write(night.home / "sweep.npf", script)
    for _ in range(2):
        code, counts, _ = night.finish(night.start())
        assert (code, counts["not_measurable"], len(night.runs())) == (0, 1, 1)
    tool.touch()
    code, counts, _ = night.finish(night.start())
    assert (code, counts["ok"], [run.status for run in night.runs()]) == (0, 1, ["not_measurable", "ok"])


def test_a_withdrawn_run_is_measured_again(night):
    night.sweep(2)
    assert night.finish(night.start())[0] == 0
    records = night.results / "night/runs.jsonl"
    warning = '"kernel_warnings":["dut: test0: NETDEV WATCHDOG: CPU: 0: transmit queue 0 timed out 5000 ms"]'
    records.write_text(records.read_text().replace('"kernel_warnings":[]', warning, 1))
    code, counts, _ = night.finish(night.start())
    assert (code, counts["kept"], night.begun()) == (0, 1, [1, 2, 1])


BAD_TOOLS = {
    "hangs": ("%config\ntimeout=1\n%script\ntrap '' TERM; echo RESULT 1; sleep 987", "timed out after 1 s"),
    "escapes": (
        "%config\ntimeout=1\n%script\necho RESULT 1; timeout 900 sleep 987; :",
        "timed out after 1 s",
    ),
    "idles": ("%script\ntrue", "no script printed a result"),
    "idle-iperf": ("%script name=iperf2\necho RESULT 1", "iperf2"),
    "floods": ("%script\nyes RESULT 1", "printed over 8 MiB"),
    "floods-one-line": ("%script\necho RESULT 1; cat /dev/zero >&2", "printed over 8 MiB"),
    "sampler-killed": (
        "%include counters/host.npf\n%script@dut delay=0.5\n"
        "pkill -KILL -n -f '^perl .*/sys/class/net'; sleep 1; echo RESULT 1",
        "host-sampler on dut exited with status 137",
    ),
    "sampler-quits": (
        "%script name=host-sampler autokill=false\ntrue\n%script\nsleep 1; echo RESULT 1",
        "host sampler ended before the workload",
    ),
}


def test_a_bad_tool_gives_its_cause_and_no_number_and_spares_the_next_run(night):
    scripts = [
        write(night.home / f"{name}.npf", f"{script}\n").name for name, (script, _) in BAD_TOOLS.items()
    ]
    write(night.home / "after.npf", "%script\necho RESULT-STRAYS $(pgrep -cx 'sleep|yes|cat')\n")
    code, counts, _ = night.finish(night.start(night.command(*scripts, "after.npf")))
    assert (code, counts["failed"], counts["ok"]) == (1, len(BAD_TOOLS), 1)
    *bad, after = night.runs()
    for run in bad:
        assert run.metrics == {}, run
        assert BAD_TOOLS[run.experiment][1] in run.reason
    assert after.metrics == {"strays": 0}
    assert night.leftovers() == []


@pytest.mark.parametrize("noise", [1, 20_000], ids=["in a record", "in raw output"])
def test_a_full_disk_ends_the_campaign_and_loses_no_run(night, noise):
    night.sweep(12, noise=noise)
    # Without raw output on it, a record is the first thing that does not fit.
    disk = "disk/night/raw" if noise == 1 else "unused"
    on_small_disk = f"""
        mkdir disk raw && mount -t tmpfs -o size={"32k" if noise == 1 else "108k"} none disk || exit 99
        mkdir -p {disk} && mount --bind raw {disk}
        "$@" --results disk; status=$?
        cp -r disk results; exit $status
    """
    own_mounts = ["unshare", "--mount", *["--map-root-user"] * bool(os.getuid())]
    code, _, err = night.finish(night.start([*own_mounts, "sh", "-c", on_small_disk, "sh", *night.command()]))
    assert code == 1, err
    assert "cannot write to disk/night: No space left on device" in err
    stored = err.count(": ok")
    assert 0 < stored < 12
    night.assert_whole(stored)
    code, counts, _ = night.finish(night.start())
    assert (code, counts["kept"]) == (0, stored)
    night.assert_whole(12)


def test_a_torn_last_record_is_measured_again(night):
    night.sweep(3)
    assert night.finish(night.start())[0] == 0
    records = night.results / "night/runs.jsonl"
    records.write_bytes(records.read_bytes()[:-200] + bytes(100))  # as a power cut leaves it
    night.assert_whole(2)
    code, counts, _ = night.finish(night.start())
    assert (code, counts["kept"], counts["ok"]) == (0, 2, 1)
    night.assert_whole(3)


def test_two_campaigns_share_a_results_folder_but_neither_a_name_nor_a_host(night):
    first = night.start_until_stalled()
    with hosts.lab() as other:
        code, _, err = night.finish(night.start(night.command(lab=other)))
        assert code == 1
        assert "another run is writing" in err
        code, _, err = night.finish(night.start(night.command(campaign="rival")))
        assert code == 1
        assert "is running; wait until it ends" in err
        assert night.runs("rival") == []
        assert night.finish(night.start(night.command(campaign="beside", lab=other)))[0] == 0
    assert first.poll() is None
    first.terminate()
    night.finish(first)
    night.assert_whole(1)
    night.assert_whole(3, "beside")


def test_no_password_of_the_inventory_is_stored(night):
    listed = json.loads(night.lab.inventory.read_text())
    secrets = {
        "ansible_become_password": "hunter2",
        "iommulab_power_cycle": "ipmitool -P hunter2 power cycle",
    }
    night.lab.inventory.write_text(json.dumps(listed | {"all": {"vars": secrets}}))
    night.sweep(1)
    code, _, err = night.finish(night.start())
    campaign = Campaign(night.results / "night")
    stored = [*campaign.boots(), *campaign.runs(), campaign.raw(night.runs()[0].id)]
    assert code == 0
    assert "hunter2" not in f"{stored}{err}"
    assert str(night.lab.keys) not in str(stored)


def test_a_script_s_secret_reaches_it_and_is_no_part_of_a_point_or_a_result(night, monkeypatch):
    script = """%variables
        N=[1-2]
        DB_PASSWORD=none
        %script@generator
        echo "logging in with $DB_PASSWORD"
        [ $N = 1 ] || { echo "$DB_PASSWORD was refused" >&2; exit 1; }
        echo RESULT-LENGTH $(printf %s "$DB_PASSWORD" | wc -c)
        echo RESULT-IN_ARGUMENTS $(cat /proc/[0-9]*/cmdline 2>&1 | grep -ac 'hunter[2]')
    """
    write(night.home / "sweep.npf", script.replace("    ", ""))
    command, secret, said = [*night.command(), "--secret", "DB_PASSWORD"], "hunter2 $(x) 'y", ""
    for suffix in ("", "!"):
        monkeypatch.setenv("DB_PASSWORD", secret + suffix)
        _, counts, err = night.finish(night.start(command))
        said += err
    assert (counts["kept"], night.runs()[0].metrics) == (1, {"length": len(secret), "in_arguments": 0})
    assert "*** was refused" in said
    campaign = Campaign(night.results / "night")
    stored = [
        file.read_text() for file in campaign.folder.rglob("*") if file.suffix in (".jsonl", ".json", ".npf")
    ]
    assert "hunter2" not in f"{stored}{[campaign.raw(run.id) for run in night.runs()]}{said}"
