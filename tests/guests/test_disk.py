"""A DUT alone with an NVMe disk: as a QEMU testbed, and as a server that may only be switched."""

import hashlib
import subprocess

import alone
import pytest
from helpers import IOMMULAB, cli, run_campaign, write

from iommulab.support import processes
from iommulab.testbeds.qemu.simulation import Simulation

pytestmark = [pytest.mark.guests, pytest.mark.xdist_group("guests")]

WRITES = """%variables
VARIANT=strict
TEST_DEVICE=disk
%script@dut sudo=true
dd if=/dev/zero of=$DISK count=1 bs=4096 oflag=direct status=none
echo RESULT 1
"""
SHORT = ["--scale", "smoke", "--set", "DURATION=0.1"]


def checksum(file):
    return hashlib.sha256(file.read_bytes()).hexdigest()


def test_strict_invalidates_once_for_each_read_and_a_write_fails_its_run(tmp_path):
    scripts = ["disk/reads", "mainline/modes", write(tmp_path / "writes.npf", WRITES)]
    campaign = run_campaign(tmp_path, *scripts, "-i", "qemu-nvme", "--set", "VARIANT=strict,lazy", *SHORT)
    runs = {(run.experiment, run.variables["VARIANT"]): run for run in campaign.runs()}
    strict, lazy = (runs["disk/reads", name] for name in ("strict", "lazy"))
    assert (strict.proof["iommu_group_type"], lazy.proof["iommu_group_type"]) == ("DMA", "DMA-FQ")
    assert strict.metrics["iotlb_invalidations_per_io"] == pytest.approx(1, abs=0.02)
    assert lazy.metrics["iotlb_invalidations_per_io"] < 0.05
    assert strict.metrics["payload_bytes"] == strict.metrics["device_bytes"] == 4096 * strict.metrics["ios"]
    assert strict.metrics["iops"] < lazy.metrics["iops"]
    assert Simulation.disk_latency_ns / 1e9 < lazy.metrics["latency_p50_s"] < strict.metrics["latency_p50_s"]
    assert strict.proof["dut"]["io_scheduler"] == lazy.proof["dut"]["io_scheduler"] == "none"
    assert (runs["mainline/modes", "lazy"].status, runs["mainline/modes", "lazy"].reason) == (
        "not_measurable",
        "it needs a generator",
    )
    assert "writes to the test disk on qemu-dut: asked for 0, found 1" in runs["writes", "lazy"].reason


@pytest.fixture(scope="module")
def guest():
    with alone.booted() as booted:
        booted.as_found = booted.state()
        yield booted


@pytest.fixture
def inventory(guest, tmp_path):
    return alone.over_ssh(tmp_path / "alone.yml", guest.dut, iommulab_disk="iommulab", iommulab_switch=True)


def test_three_modes_are_measured_with_no_reboot_and_nothing_is_changed(guest, inventory, tmp_path):
    before = checksum(guest.disk_file)
    runs = {
        run.variables["VARIANT"]: run
        for run in run_campaign(tmp_path, "disk/reads", "-i", inventory, *SHORT).runs()
    }
    assert "takes a reboot" in runs.pop("off").reason
    assert {name: run.proof["iommu_mode"] for name, run in runs.items()} == {
        name: name for name in ("passthrough", "strict", "lazy")
    }
    for run in runs.values():
        assert 0 < run.metrics["latency_p50_s"] <= run.metrics["latency_p99_s"] < 1
        assert run.metrics["iops"] == pytest.approx(run.metrics["ios"] / 0.1, rel=0.3)
    assert (guest.state(), checksum(guest.disk_file)) == (guest.as_found, before)
    assert "against passthrough" in cli("advise", "--max-window", 0, "--results", tmp_path / "results").out


def test_a_killed_campaign_is_put_back_but_not_under_a_mount(guest, inventory, tmp_path):
    command = [*IOMMULAB, "run", "disk/reads", "-i", str(inventory), "--set=VARIANT=strict", "--no-report"]
    with processes.start_tethered(command, cwd=tmp_path) as campaign:
        assert processes.poll(lambda: guest.dut.run("pgrep -x fio || true"), 300, period=1)
        campaign.kill()
    assert guest.state()[1] == "DMA"
    assert processes.poll(lambda: not guest.dut.run("pgrep -x fio || true"), 30, period=1)

    # A mount holds a disk in just this way.
    holding = f'perl -MFcntl -e \'sysopen(F, "{alone.NODE}", O_EXCL) or die; print "\\n"; close STDOUT; <>\''
    with guest.dut.start(holding) as holder:
        holder.stdout.readline()
        refused = cli("restore", "-i", inventory)
        assert (refused.code, guest.state()[1]) == (1, "DMA")
        assert f"{alone.NODE} is in use" in refused.err
    assert cli("restore", "-i", inventory).out == "put back: alone\n"
    assert guest.state() == guest.as_found


def test_a_killed_campaign_s_scheduler_is_put_back(guest, inventory, tmp_path):
    guest.dut.run("echo mq-deadline >/sys/block/nvme0n1/queue/scheduler")
    before = guest.state()
    command = [*IOMMULAB, "run", "disk/reads", "-i", str(inventory), "--set=VARIANT=current", "--no-report"]
    with processes.start_tethered(command, cwd=tmp_path) as campaign:
        assert processes.poll(lambda: guest.dut.run("pgrep -x fio || true"), 300, period=1)
        campaign.kill()
    assert ("[mq-deadline]" in before, "[none]" in guest.state()) == (True, True)
    assert cli("restore", "-i", inventory).code == 0
    assert guest.state() == before
    guest.dut.run("echo none >/sys/block/nvme0n1/queue/scheduler")


@pytest.mark.parametrize(
    ("use", "undo", "cause"),
    [
        ("mount {0} /mnt", "umount /mnt", "is mounted on /mnt"),
        ("mkswap -f {0} && swapon {0}", "swapoff {0}", "is in use as swap"),
        (
            "unshare -m sh -c 'mount {0} /mnt && exec setsid -f sleep 600 >&- 2>&-'",
            "pkill -x sleep",
            "alone",
        ),
    ],
)
def test_a_disk_in_use_is_refused_before_any_change(guest, inventory, tmp_path, use, undo, cause):
    subprocess.run(["mkfs.ext4", "-qF", guest.disk_file], check=True)
    guest.dut.run(use.format(alone.NODE))
    try:
        refused = cli("run", "disk/reads", "-i", inventory, *SHORT, "--results", tmp_path / "results")
        assert (refused.code, guest.state()) == (1, guest.as_found)
        assert f"test disk: {alone.NODE} " in refused.err
        assert cause in refused.err
    finally:
        guest.dut.run(undo.format(alone.NODE))
