"""KVM and Xen on the emulated DUT, in one campaign."""

import pytest
from helpers import own_script, run_campaign, warnings_of, write

pytestmark = pytest.mark.virt

MIB = 2
NETPERF = "MTU=1500\nLRO=off\n%include counters/host.npf\n%include workloads/netperf-rx.npf"
ENDINGS = {"deferring": "\n%include counters/dma.npf", "enduring": " DURATION=1"}
UNMODIFIED = "VARIANT=strict\nKERNEL=distro\nSETTING={samecore,sidecore}\n"
SWEEPS = {
    "unmodified": UNMODIFIED,
    "enduring": "VARIANT=strict\nKERNEL=distro\nSETTING=sidecore\n",
    "xen": "{\nVARIANT={strict,strict,off}\nSETTING={xen-dom0,xen-domu,xen-dom0}\n}\n",
    "no-viommu": "VARIANT=off\nSETTING=samecore\n",
    "deferring": "VARIANT={magazine-strict,magazine-percpu,optimistic}\nSETTING=samecore\n",
    "lazy": "VARIANT=lazy\nSETTING=samecore\n",
    "napping": "VARIANT=strict\nSETTING=sidecore\nSIDECORE_SLEEP_US=50\n",
    "two-vcpus": "VARIANT=strict\nSETTING=samecore\nCORES=2\n",
}
PANIC = """%variables
VARIANT=off
KERNEL=distro
SETTING=samecore
%script@dut
echo c >/proc/sysrq-trigger
"""


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    home = tmp_path_factory.mktemp("settings")
    scripts = [
        write(home / f"{name}.npf", f"%variables\n{sweep}{NETPERF}{ENDINGS.get(name, '')}\n")
        for name, sweep in SWEEPS.items()
    ]
    scripts.append(write(home / "panic.npf", PANIC))
    return run_campaign(home, *scripts, own_script(home, "integrity", f"{UNMODIFIED}MIB={MIB}"))


@pytest.fixture
def measured(campaign):
    def find(experiment, **variables):
        (run,) = (
            run
            for run in campaign.runs()
            if run.experiment == experiment and variables.items() <= run.variables.items()
        )
        assert (run.status, run.reason) == ("ok", "")
        return run

    return find


@pytest.mark.parametrize("setting", ["samecore", "sidecore"])
def test_netperf_moves_data_in_a_kvm_guest_with_proof_from_both_sides(measured, setting):
    run = measured("unmodified", SETTING=setting)
    host, guest = run.proof["setting"]["host"], run.proof["setting"]["dut"]
    assert run.metrics["payload_bytes"] > 2**20
    assert (host["hypervisor"], host["iommu_group_type"], host["nic_driver"]) == ("kvm", "DMA", "vfio-pci")
    assert (host["viommu"]["sidecore"], len(host["poller_cpus"])) == (setting == "sidecore",) * 2
    assert (guest["hypervisor"], guest["caching_mode"], run.proof["iommu_mode"]) == ("kvm", [True], "strict")
    assert min(run.metrics[name] for name in ("vm_exits_per_s", "host_maps", "host_unmaps")) > 0


@pytest.mark.parametrize(
    ("setting", "variant", "mode"),
    [("xen-dom0", "strict", "strict"), ("xen-domu", "strict", "strict"), ("xen-dom0", "off", "none")],
)
def test_netperf_moves_data_under_xen_with_proof_from_both_sides(measured, setting, variant, mode):
    run = measured("xen", SETTING=setting, VARIANT=variant)
    host, domain = run.proof["setting"]["host"], run.proof["setting"]["dut"]
    assert run.metrics["payload_bytes"] > 2**20
    assert (host["hypervisor"], host["dom0_iommu"], run.proof["iommu_mode"]) == ("xen", mode, variant)
    assert (domain["hypervisor"], domain["has_paravirtual_nic"]) == ("xen", setting == "xen-domu")
    assert 0 < run.metrics["cpu_percent"] <= 100


def test_the_sidecore_spares_an_unmodified_guest_nine_traps_in_ten(measured):
    same, side = (
        measured("unmodified", SETTING=setting).metrics["iommu_register_traps_per_mib"]
        for setting in ("samecore", "sidecore")
    )
    assert same > 100
    assert 10 * side <= same


def test_a_guest_outlasts_a_long_race_with_its_sidecore(measured):
    assert measured("enduring").metrics["host_unmaps"] > 20_000


@pytest.mark.parametrize("setting", ["samecore", "sidecore"])
def test_checksummed_data_arrives_intact(measured, setting):
    run = measured("integrity", SETTING=setting)
    assert (run.metrics["intact_bytes"], run.metrics["checksum_errors"]) == (2 * MIB << 20, 0)
    assert warnings_of(run) == []


def test_a_guest_with_no_emulated_iommu_maps_nothing_as_it_runs(measured):
    run = measured("no-viommu")
    assert run.proof["setting"]["host"]["viommu"] is None
    assert (run.metrics["host_maps"], run.metrics["iommu_register_traps"]) == (0, 0)


def test_guests_really_defer(measured):
    strict, deferred, optimistic = (
        measured("deferring", VARIANT=variant).metrics
        for variant in ("magazine-strict", "magazine-percpu", "optimistic")
    )
    assert strict["stale_mappings_peak"] == 0 < min(m["stale_mappings_peak"] for m in (deferred, optimistic))
    assert 0 < deferred["dma_full_flushes"] < deferred["dma_unmaps"] / 2
    assert measured("lazy").proof["iommu_group_type"] == "DMA-FQ"


def test_the_poller_accounts_for_its_time_and_naps_only_when_told_to(measured):
    spinning, napping = measured("unmodified", SETTING="sidecore").metrics, measured("napping").metrics
    assert 0 < spinning["sidecore_useful_percent"] < 100
    assert spinning["sidecore_asleep_percent"] == 0 < napping["sidecore_asleep_percent"]


def test_each_vcpu_has_a_cpu_of_its_own(measured):
    assert sorted(measured("two-vcpus").proof["setting"]["host"]["guest_cpus"]) == [[0], [1]]


def test_the_reason_for_a_run_whose_guest_crashed_quotes_its_console(campaign):
    (run,) = (run for run in campaign.runs() if run.experiment == "panic")
    assert (run.status, run.metrics) == ("failed", {})
    assert "Kernel panic - not syncing: sysrq triggered crash" in run.reason
