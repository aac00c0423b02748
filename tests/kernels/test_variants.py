"""The patched kernel in real guests: its KUnit suites, and data through every variant."""

import re
import subprocess

import pytest
from helpers import BOOTABLE, warnings_of

from iommulab import inventory, processes, variants
from iommulab.kernels.build import KernelBuild
from iommulab.testbeds.qemu.accelerator import QEMU

TROUBLE = re.compile(r"WARNING|BUG|DMAR|DMA-API|AMD-Vi|iommu|IOMMU|Call Trace")


@pytest.fixture(
    scope="module",
    params=[
        pytest.param("lab", marks=pytest.mark.kernels),
        pytest.param("lab-debug", marks=pytest.mark.debug_kernel),
    ],
)
def kernel(request):
    return request.param


def test_kunit(kernel):
    with processes.scratch_folder() as scratch:
        image = KernelBuild(kernel, inventory.load()).build(scratch, print) / "vmlinuz"
    # fmt: off
    command = [
        QEMU, "-machine", "q35", "-smp", "2", "-m", "1024", "-accel", "tcg,thread=single", "-nodefaults",
        "-display", "none", "-no-reboot", "-serial", "stdio", "-kernel", image,
        # The suites map one frame many times on purpose, which DMA-API debugging would report.
        "-append", "console=ttyS0 printk.time=0 panic=-1 kunit.enable=1 kunit_shutdown=reboot dma_debug=off",
    ]
    # fmt: on
    log = subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True, timeout=900)
    results = log.partition("KTAP version")[2]
    print(results)
    suites = re.findall(r"^(ok|not ok) \d+ (\w+)", results, re.MULTILINE)
    assert suites == [("ok", "iommu_lab_allocators"), ("ok", "iommu_lab_policies")]
    assert not re.findall(r".*(?:not ok|# SKIP|WARNING|BUG|DMA-API).*", results)
    tried = re.findall(r"^\s+ok \d+ (\S+)", results.rpartition("Subtest: random_use")[2], re.MULTILINE)
    assert set(tried) - {"random_use"} == {name for name in BOOTABLE if variants.catalogue()[name].designs}


@pytest.mark.parametrize("name", BOOTABLE)
def test_data_survives_both_ways_and_a_restart(campaign_on, kernel, name):
    campaign = campaign_on(kernel)
    (run,) = (r for r in campaign.runs() if (r.experiment, r.variables["VARIANT"]) == ("integrity", name))
    assert (run.status, run.reason, warnings_of(run)) == ("ok", "", [])
    assert run.proof["iommu_mode"] == name
    assert (run.metrics["cores"], run.metrics["checksum_errors"]) == (2, 0)
    assert run.metrics["intact_bytes"] == 4 * run.variables["MIB"] * 2**20
    (boot,) = (boot for boot in campaign.boots() if boot.id == run.boot)
    assert not list(filter(TROUBLE.search, boot.hosts["dut"]["kernel_warnings"]))
    assert (run.metrics.get("dma_maps", 0) > 1000) == bool(variants.catalogue()[name].designs)
