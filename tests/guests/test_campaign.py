"""Whole campaigns on real guests, through the command line.

Two run at once. The first is killed in mid-sweep and resumed; the second meets every kind of trouble.
"""

import json
import subprocess
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from helpers import IOMMULAB, write

from iommulab.support import processes
from iommulab_analysis.report import summaries
from iommulab_analysis.results import Results
from iommulab_analysis.store.campaigns import Campaign, is_campaign

pytestmark = [pytest.mark.guests, pytest.mark.xdist_group("guests")]

PATIENCE_SECONDS = 1200

MECHANISMS = """%variables
{
VARIANT={lazy,lazy,lazy,strict,off}
MTU={1500,9000,1500,1500,1500}
LRO={off,off,on,off,off}
}
RATE=100
CORES=1
%include workloads/iperf2-rx.npf
%include counters/host.npf
%include counters/iotlb.npf
"""

TROUBLED_TESTBED = """[dut]
a
[generator]
b
[all:vars]
iommulab_testbed=qemu
iommulab_qemu_caching_mode=on
iommulab_qemu_nic=e1000e
"""

TROUBLE = """%variables
{
VARIANT={strict,strict,strict,lazy}
ACTION={panic,connect,connect,connect}
LRO={off,off,on,off}
}
%script@generator ifeq-ACTION=connect
exec 3<>/dev/tcp/${dut:0:ip}/22 && echo RESULT-CONNECTED 1
%script@dut ifeq-ACTION=panic
echo c >/proc/sysrq-trigger
"""

# The generator outlives the DUT, and so remembers that it has had its crash.
ONE_CRASH = """%variables
VARIANT=strict
N={1,2}
%script@generator
if [ $N = 1 ] && mkdir /tmp/has-crashed; then echo EVENT crash; sleep 60; fi
echo RESULT-VALUE $N
%script@dut waitfor=crash autokill=false
echo c >/proc/sysrq-trigger
"""


def stored(folder):
    return list(Campaign(folder).runs()) if is_campaign(folder) else []


def measured(folder):
    return [run for run in stored(folder) if run.status == "ok"]


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    home = tmp_path_factory.mktemp("campaigns")
    started = []

    def start(name, *arguments):
        command = [
            *IOMMULAB,
            "run",
            f"{name}.npf",
            "--scale",
            "smoke",
            "--campaign",
            name,
            "--json",
            *arguments,
        ]
        started.append(processes.start_tethered(command, cwd=home, stdout=subprocess.PIPE))
        return started[-1]

    def finish(process):
        printed = process.communicate(timeout=PATIENCE_SECONDS)[0]
        return json.loads(printed) | {"exit": process.returncode}

    write(home / "mechanisms.npf", MECHANISMS)
    write(home / "trouble.npf", TROUBLE)
    write(home / "troubled.ini", TROUBLED_TESTBED)
    found = SimpleNamespace(home=home, campaign=home / "results/mechanisms")
    try:
        troubled = start("trouble", "-i", "troubled.ini", "--no-report")
        victim = start("mechanisms", "--no-report")
        processes.poll(lambda: measured(found.campaign) or victim.poll() is not None, PATIENCE_SECONDS)
        found.killed_with = {}
        for pid in processes.descendants(victim.pid):
            with suppress(OSError):
                found.killed_with[pid] = Path(f"/proc/{pid}/comm").read_text()
        victim.kill()
        victim.wait()
        processes.poll(lambda: not any(map(processes.is_running, found.killed_with)), 10)
        found.survivors = list(filter(processes.is_running, found.killed_with))
        found.before_kill = measured(found.campaign)
        resumed = start("mechanisms", "--no-report")
        found.troubled, found.resumed = finish(troubled), finish(resumed)
        found.again = finish(start("mechanisms", "--no-report"))
    finally:
        for process in started:
            processes.stop(process)
    found.runs = {
        tuple(run.variables[name] for name in ("VARIANT", "MTU", "LRO")): run
        for run in measured(found.campaign)
    }
    found.trouble = {
        tuple(run.variables[name] for name in ("VARIANT", "ACTION", "LRO")): run
        for run in stored(home / "results/trouble")
    }
    return found


def metric(story, name, variant, mtu=1500, lro="off"):
    return story.runs[variant, mtu, lro].metrics[name]


def test_strict_invalidates_once_a_packet_and_lazy_far_less(story):
    strict = metric(story, "iotlb_invalidations_per_mib", "strict")
    segments_per_mib = 2**20 / 1448
    assert segments_per_mib <= strict < 1.25 * segments_per_mib  # the rest are ACKs
    assert 0 < metric(story, "iotlb_invalidations_per_mib", "lazy") < strict / 20


def test_jumbo_frames_and_lro_lower_the_misses(story):
    base = metric(story, "iotlb_misses_per_mib", "lazy")
    assert 0 < metric(story, "iotlb_misses_per_mib", "lazy", mtu=9000) < 0.75 * base
    assert 0 < metric(story, "iotlb_misses_per_mib", "lazy", lro="on") < 0.75 * base


def test_off_moves_data_without_translation(story):
    assert metric(story, "payload_bytes", "off") > 2**20
    assert [metric(story, f"iotlb_{kind}", "off") for kind in ("hits", "misses", "invalidations")] == [
        0,
        0,
        0,
    ]


def test_a_run_carries_its_proof_provenance_and_time_series(story):
    run, campaign = story.runs["lazy", 9000, "off"], Campaign(story.campaign)
    assert (run.emulated, run.simulated) == (True, True)
    assert run.proof["iommu_group_type"] == "DMA-FQ"
    assert (run.proof["dut"]["mtu"], run.proof["generator"]["mtu"], run.proof["dut"]["cpus"]) == (
        9000,
        9000,
        [0],
    )
    assert {tuple(cpus) for cpus in run.proof["dut"]["interrupts"].values()} == {(0,)}
    dut = next(boot for boot in campaign.boots() if boot.id == run.boot).hosts["dut"]
    assert "iommu.strict=0" in dut["command_line"]
    assert (dut["driver"]["driver"], dut["release"][:5], dut["packages"]["iperf"][:2]) == (
        "vmxnet3",
        "6.12.",
        "2.",
    )
    raw = campaign.raw(run.id)
    assert raw["timed"]["series"]["iotlb"]["misses"][-1] == run.metrics["iotlb_misses"]
    received = raw["timed"]["series"]["host"]["rx_bytes"]
    assert received[-1] - received[0] > run.metrics["payload_bytes"] / 2


def test_no_guest_outlives_a_killed_run(story):
    assert sum(name == "qemu\n" for name in story.killed_with.values()) == 2
    assert story.survivors == []


def test_resuming_keeps_every_finished_run_and_repeats_none(story):
    runs, kept = measured(story.campaign), len(story.before_kill)
    assert 0 < kept < 5
    assert runs[:kept] == story.before_kill
    assert len(runs) == len(story.runs) == 5
    assert (story.resumed["exit"], story.resumed["kept"], story.resumed["ok"]) == (0, kept, 5 - kept)
    assert (story.again["exit"], story.again["kept"], story.again["boots"]) == (0, 5, 0)


def test_lazy_under_caching_mode_is_caught_and_gives_no_number(story):
    run = story.trouble["lazy", "connect", "off"]
    assert (run.status, run.metrics) == ("failed", {})
    assert "asked for lazy (group type DMA-FQ), found strict (group type DMA)" in run.reason


def test_the_sweep_goes_on_after_a_panic_and_exits_1(story):
    panicked, after = story.trouble["strict", "panic", "off"], story.trouble["strict", "connect", "off"]
    assert (panicked.status, after.metrics) == ("failed", {"connected": 1})
    assert "Kernel panic" in panicked.reason
    assert panicked.boot != after.boot
    assert (story.troubled["exit"], story.troubled["failed"], story.troubled["retried"]) == (1, 2, 2)


def test_an_offload_that_the_nic_lacks_is_not_measurable(story):
    run = story.trouble["strict", "connect", "on"]
    assert run.status == "not_measurable"
    assert "e1000e on a has no LRO" in run.reason


def test_a_campaign_that_meets_one_crash_measures_every_point_once_and_exits_0(tmp_path):
    command = [
        *IOMMULAB,
        "run",
        str(write(tmp_path / "crash.npf", ONE_CRASH)),
        "--scale=smoke",
        "--no-report",
    ]
    assert processes.start_tethered(command, cwd=tmp_path).wait(PATIENCE_SECONDS) == 0
    results = Results(tmp_path / "results")
    crashed, *others = results.campaigns[0].runs()
    assert (crashed.status, "Kernel panic" in crashed.reason) == ("failed", True)
    assert sorted((run.status, run.metrics["value"]) for run in others) == [("ok", 1), ("ok", 2)]
    (row,) = summaries.failures(results).to_dict("records")
    assert (row["now"], row["ids for iommulab show"]) == ("measured", crashed.id)


def test_killing_either_emulator_loses_no_run_and_leaves_no_process(tmp_path):
    script = "%variables\nVARIANT=strict\nN=[1-4]\n%script@generator\nsleep 1; echo RESULT-VALUE $N\n"
    command = [*IOMMULAB, "run", str(write(tmp_path / "e.npf", script)), "--scale=smoke", "--no-report"]
    folder, seen, kept = tmp_path / "results/e", set(), []
    with processes.start_tethered([*command, "--campaign=e"], cwd=tmp_path) as campaign:
        for role in ("dut", "generator"):
            assert processes.poll(lambda: len(measured(folder)) > len(kept), PATIENCE_SECONDS)  # noqa: B023
            kept, running = measured(folder), processes.descendants(campaign.pid)
            seen.update(running)
            for pid in running:
                with suppress(psutil.Error):
                    if f"iommulab-{role}" in psutil.Process(pid).cmdline():
                        psutil.Process(pid).kill()
        assert campaign.wait(PATIENCE_SECONDS) == 0
    assert measured(folder)[: len(kept)] == kept
    assert sorted(run.metrics["value"] for run in measured(folder)) == [1, 2, 3, 4]
    assert len(list(Campaign(folder).boots())) == 3
    assert processes.poll(lambda: not any(map(processes.is_running, seen)), 10)
