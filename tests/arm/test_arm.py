"""Guests on 64-bit Arm, behind QEMU's SMMUv3."""

import json

import alone
import disk_integrity
import pytest
from helpers import cli, run_campaign, write

pytestmark = pytest.mark.arm


@pytest.fixture
def with_disk(tmp_path):
    return write(tmp_path / "arm.ini", "[dut]\na iommulab_testbed=qemu iommulab_architecture=aarch64\n")


def test_mainline_s_modes_have_proof_and_counts(tmp_path):
    campaign = run_campaign(tmp_path, "mainline/modes", "-i", "qemu-arm64", "--scale", "smoke")
    runs = {run.proof["iommu_mode"]: run.metrics for run in campaign.runs()}
    invalidations = {mode: metrics["iotlb_invalidations_per_mib"] for mode, metrics in runs.items()}
    assert invalidations["off"] == invalidations["passthrough"] == 0
    assert 0 < 20 * invalidations["lazy"] < invalidations["strict"]
    assert invalidations["strict"] == pytest.approx(2**20 / 1448, rel=0.1)  # one for each full segment
    assert runs["strict"]["instructions_per_mib"] > runs["passthrough"]["instructions_per_mib"]
    assert runs["strict"]["iotlb_misses_per_mib"] > 256


def test_the_vendor_neutral_designs_read_what_the_disk_holds(tmp_path, with_disk):
    disk_integrity.check(tmp_path, with_disk, without=["async"])


def test_a_server_is_audited_switched_and_known_for_a_guest(tmp_path, with_disk):
    with alone.booted(with_disk, "strict") as guest:
        as_found = guest.state()
        inventory = alone.over_ssh(
            tmp_path / "a.yml", guest.dut, iommulab_disk=alone.PCI, iommulab_switch=True
        )
        (audit,) = json.loads(cli("audit", "-i", inventory, "--json").out)
        assert [device["mode"] for device in audit["devices"] if device["driver"] == "nvme"] == ["strict"]
        runs = list(
            run_campaign(
                tmp_path, "disk/reads", "-i", inventory, "--scale=smoke", "--set=DURATION=0.1"
            ).runs()
        )
        assert guest.state() == as_found
    assert [run.reason for run in runs if run.status != "ok"] == [
        "Linux has no parameter that turns an SMMU off; passthrough is the nearest"
    ]
    assert (len(runs), all(run.emulated for run in runs)) == (4, True)
    advice = json.loads(cli("advise", "--max-window", 0, "--json", "--results", tmp_path / "results").out)
    assert advice["best"]["boot_parameters"] == "iommu.passthrough=0 iommu.strict=1"
