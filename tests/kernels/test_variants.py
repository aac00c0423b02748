"""The patched kernel in real guests: its KUnit suites, and data through every variant."""

import re
import subprocess

import pytest
from helpers import BOOTABLE, TROUBLE, warnings_of

from iommulab.builds.kernel import KernelBuild
from iommulab.inventory import loading
from iommulab.model import variants
from iommulab.support import processes
from iommulab.testbeds.qemu.accelerator import QEMU

KUNIT = "kunit.enable=1 kunit_shutdown=reboot"


def test_kunit(kernel):
    with processes.scratch_folder() as scratch:
        image = KernelBuild(kernel, loading.load()).build(scratch) / "vmlinuz"
    # fmt: off
    command = [
        QEMU, "-machine", "q35", "-smp", "4", "-m", "1024", "-accel", "tcg,thread=multi", "-nodefaults",
        "-display", "none", "-no-reboot", "-serial", "stdio", "-kernel", image,
        # The suites map one frame many times on purpose, which DMA-API debugging would report.
        "-append", f"console=ttyS0 printk.time=0 panic=-1 maxcpus=1 {KUNIT} dma_debug=off",
    ]
    # fmt: on
    log = subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True, timeout=900)
    results = log.partition("KTAP version")[2]
    print(results)
    suites = re.findall(r"^(ok|not ok) \d+ (\w+)", results, re.MULTILINE)
    assert suites == [
        ("ok", f"iommu_lab_{name}") for name in ("allocators", "policies", "page_pool", "threads")
    ]
    assert not re.findall(r".*(?:not ok|# SKIP|WARNING|BUG|DMA-API).*", results)
    random_use = results.partition("Subtest: random_use")[2].partition("# random_use")[0]
    tried = re.findall(r"^\s+ok \d+ ([\w-]+)", random_use, re.MULTILINE)
    # hugepage maps as magazine-percpu does.
    assert {*tried, "hugepage"} == {name for name in BOOTABLE if variants.catalogue()[name].designs}


@pytest.mark.debug_kernel
def test_the_series_builds_with_the_drivers_of_real_nics():
    with processes.scratch_folder() as scratch:
        config = KernelBuild("lab-debug", loading.load()).build(scratch) / "config"
    assert {"CONFIG_MLX5_CORE_EN=y", "CONFIG_BNXT=y", "CONFIG_ICE=y"} <= set(config.read_text().splitlines())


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
    mapped = run.metrics.get("huge_parts" if name == "hugepage" else "dma_maps", 0)
    assert (mapped > 1000) == bool(variants.catalogue()[name].designs)
