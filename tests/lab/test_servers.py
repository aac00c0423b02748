"""Campaigns on two small servers. setup/bios says which variants are sabotaged, and how."""

import json
from contextlib import closing
from types import SimpleNamespace

import pytest
from campaigns import running, start, stored
from helpers import cli, write
from machines import Small
from rack import CONTROL_MACS, NAMES

from iommulab.instruments.samplers.iommu.perf import PerfCounter
from iommulab.instruments.samplers.iommu.sampling import Sampling
from iommulab.support import processes
from iommulab.testbeds import catalogue as testbeds
from iommulab.testbeds.inventory import loading
from iommulab_analysis.store.campaigns import Campaign

pytestmark = pytest.mark.lab

SWEEP = """%variables
VARIANT={passthrough,nextfit,strict,eiovar-strict}
MTU={1500,3000}
RATE=10
%include workloads/iperf2-rx.npf
%include counters/host.npf
%include counters/dma.npf
%include counters/iotlb.npf
"""

MISHAPS = """%variables
VARIANT=lazy
ACTION={hang,report,linger}
MTU=4000
PACE_GBPS=0.1
%config
timeout=600
%script@dut ifeq-ACTION=hang sudo=true
echo 0 >/proc/sys/kernel/panic; echo c >/proc/sysrq-trigger
%script@dut ifeq-ACTION=report
echo RESULT $(cat /proc/sys/net/core/rmem_max)
%script@generator ifeq-ACTION=linger
touch /tmp/lingering; sleep 500
"""


@pytest.fixture(scope="module")
def rack():
    with running(Small()) as rack:
        yield rack


def findings(lab):
    outcome = cli("doctor", "-i", lab, "--json")
    return outcome.code, {(c["host"].split(".")[0], c["subject"]): c for c in json.loads(outcome.out)}


def test_doctor_passes_and_changes_nothing(rack, tmp_path):
    code, found = findings(rack.inventory(tmp_path))
    assert (code, found["dut", "one-shot boot"]["status"]) == (0, "ok")
    assert "memcached" in found["generator", "tools"]["finding"]
    assert "netperf" in found["generator", "workloads"]["finding"]
    assert rack.state() == rack.as_found


@pytest.mark.parametrize(
    ("damage", "repair", "cause"),
    [
        ("sed -i.old s/next_entry/other/ grub.cfg", "mv grub.cfg.old grub.cfg", "does not read next_entry"),
        ("grub-reboot 1", "grub-editenv grubenv unset next_entry", "someone has chosen its next boot"),
    ],
)
def test_a_one_shot_boot_that_cannot_be_trusted_is_refused(rack, tmp_path, damage, repair, cause):
    rack.hosts["dut"].run(f"cd /boot/grub; {damage}", root=True)
    try:
        outcome = cli("run", "modes", "-i", rack.inventory(tmp_path), "--results", tmp_path / "out")
    finally:
        rack.hosts["dut"].run(f"cd /boot/grub; {repair}", root=True)
    assert outcome.code == 1, outcome.err
    assert cause in outcome.err
    assert rack.state() == rack.as_found


def test_the_nic_that_carries_ssh_is_refused(rack, tmp_path):
    lab = rack.inventory(tmp_path, iommulab_nic=CONTROL_MACS["dut"])
    outcome = cli("run", "modes", "-i", lab, "--results", tmp_path / "out")
    assert outcome.code == 1, outcome.err
    assert "carries SSH" in outcome.err


def test_a_second_provisioning_changes_nothing_and_a_second_campaign_is_refused(rack, tmp_path):
    lab = rack.inventory(tmp_path)
    with (
        processes.scratch_folder() as scratch,
        closing(testbeds.for_inventory(loading.load(lab)).open(scratch)) as pair,
    ):
        pair.claim([])
        assert pair.provision() > 0
        tuned = rack.state()
        assert pair.provision() == 0
        for command in (["run", "modes", "--results", tmp_path / "out"], ["restore"]):
            outcome = cli(*command, "-i", lab)
            assert outcome.code == 1, outcome.err
            assert "is running" in outcome.err
        assert rack.state() == tuned
    for part in ("sysctl", "firewall", "services", "link", "nic"):
        assert tuned[f"generator {part}"] != rack.as_found[f"generator {part}"]
    assert rack.state() == rack.as_found


def test_perf_is_sampled_around_a_workload(rack):
    """No guest has an IOMMU's PMU, so page faults stand in for its events."""
    dut = rack.hosts["dut"]
    with Sampling(dut, PerfCounter("perf", "perf", {"misses": {"page-faults": 1}})) as sampling:
        dut.run("python3 -c 'import mmap; m = mmap.mmap(-1, 50_000 << 12); m[::4096] = bytes(50_000)'")
    assert 50_000 < sampling.counts().totals["misses"] < 100_000
    assert dut.run("pgrep -x perf || true") == ""


@pytest.fixture(scope="module")
def swept(rack, tmp_path_factory):
    home = tmp_path_factory.mktemp("sweep")
    script = write(home / "sweep.npf", SWEEP)
    options = ["--repetitions", 2, "--boot-each-variant"]  # the rack spoils the boots of some variants
    status = start(home, script, "-i", rack.inventory(home), *options).wait(3 * 3600)
    runs, boots = {}, {}
    for run in stored(home):
        runs.setdefault(run.variables["VARIANT"], []).append(run)
    for boot in Campaign(home / "out/c").boots():
        boots.setdefault(boot.asked["variant"], []).append(boot)
    return SimpleNamespace(status=status, runs=runs, boots=boots, state=rack.state())


@pytest.mark.parametrize(("variant", "kernel"), [("strict", "-amd64"), ("eiovar-strict", "-lab-")])
def test_a_variant_is_measured_in_spite_of_the_drop_in(swept, variant, kernel):
    assert [(run.status, run.reason) for run in swept.runs[variant]] == 4 * [("ok", "")]
    for run in swept.runs[variant]:
        assert run.proof["iommu_mode"] == variant
        assert kernel in run.proof["kernel"]
        assert run.emulated
        assert run.metrics["throughput_bps"] > 0
        assert "iotlb_misses_per_mib" in run.unmeasured.keys() - run.metrics.keys()
    for boot in swept.boots[variant]:
        words, tuning = (boot.hosts["dut"][key] for key in ("command_line", "tuning"))
        assert "site.rack=7" in words
        assert "iommu=pt" not in words.split()
        assert (tuning["socket_buffer_mib"], tuning["governor"]) == ("64", "absent")


@pytest.mark.parametrize(
    ("variant", "how"), [("passthrough", "by itself"), ("nextfit", "after a power cycle")]
)
def test_a_kernel_that_panics_or_hangs_is_tried_once_and_its_log_kept(swept, variant, how):
    (boot,) = swept.boots[variant]
    assert how in boot.failure
    assert "Kernel panic" in boot.log
    assert [(run.status, run.metrics) for run in swept.runs[variant]] == 4 * [("failed", {})]
    assert swept.status == 1


def test_the_sweep_leaves_the_servers_as_found(rack, swept):
    assert swept.state == rack.as_found


def test_without_a_power_cycle_an_unreachable_boot_ends_by_itself(rack, tmp_path):
    script = write(tmp_path / "e.npf", "%variables\nVARIANT=off\n%script\necho RESULT 1\n")
    assert start(tmp_path, script, "-i", rack.inventory(tmp_path, with_power_cycle=False)).wait(1800) == 1
    assert "by itself" in stored(tmp_path)[0].reason
    assert rack.state() == rack.as_found


def test_the_watchdog_ends_a_hang_and_restore_follows_a_killed_controller(rack, tmp_path):
    lab = rack.inventory(tmp_path, with_power_cycle=False)
    controller = start(tmp_path, write(tmp_path / "mishaps.npf", MISHAPS), "-i", lab)
    try:
        processes.poll(lambda: len(stored(tmp_path)) == 2 or controller.poll() is not None, 1800, period=1)
        assert processes.poll(
            lambda: rack.hosts["generator"].run("ls /tmp").count("lingering"), 120, period=2
        )
    finally:
        processes.stop(controller)
    hung, after = stored(tmp_path)
    assert (hung.status, after.metrics) == ("failed", {"result": 64 << 20})
    assert "iommulab.boot=" in rack.state()["dut kernel"]
    assert "has not put this host back" in findings(lab)[1]["generator", "campaign"]["finding"]

    assert json.loads(cli("restore", "-i", lab, "--json").out)["restored"] == sorted(NAMES.values())
    assert rack.state() == rack.as_found
    assert cli("restore", "-i", lab).out == "nothing to put back\n"


# Not KVM: its guest hangs while it boots on the rack's single thread of emulation.
def test_a_server_hosts_xen_and_is_left_as_found(rack, tmp_path):
    sweep = "VARIANT=strict\nKERNEL=distro\nSETTING=xen-domu\nRATE=5"
    script = write(tmp_path / "guests.npf", f"%variables\n{sweep}\n%include workloads/iperf2-rx.npf\n")
    lab = rack.inventory(tmp_path, iommulab_boot_timeout_seconds=600)
    start(tmp_path, script, "-i", lab).wait(3600)
    (run,) = stored(tmp_path)
    assert (run.status, run.reason, run.proof["setting"]["dut"]["hypervisor"]) == ("ok", "", "xen")
    assert rack.state() == rack.as_found
