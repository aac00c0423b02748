"""The patched kernel in real guests: its KUnit suites, and data through every variant."""

import re
import subprocess

import pytest
from helpers import BOOTABLE, TROUBLE, own_script, run_campaign, warnings_of

from iommulab.model import variants
from iommulab.support import processes
from iommulab.testbeds.builds import qemu
from iommulab.testbeds.builds.kernel import KernelBuild
from iommulab.testbeds.inventory import loading

KUNIT = "kunit.enable=1 kunit_shutdown=reboot"


@pytest.mark.essential
def test_kunit(kernel):
    with processes.scratch_folder() as scratch:
        image = KernelBuild(kernel, loading.load()).build(scratch) / "vmlinuz"
        emulator = qemu.build(scratch)
    # fmt: off
    command = [
        emulator / "qemu", "-L", emulator, "-machine", "q35", "-smp", "4", "-m", "1024",
        "-accel", "tcg,thread=multi", "-nodefaults", "-display", "none", "-no-reboot",
        "-serial", "stdio", "-kernel", image,
        # The suites map one frame many times on purpose, which DMA-API debugging would report.
        "-append", f"console=ttyS0 printk.time=0 panic=-1 maxcpus=1 {KUNIT} dma_debug=off",
    ]
    # fmt: on
    log = subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True, timeout=900)
    results = log.partition("KTAP version")[2]
    print(results)
    suites = re.findall(r"^(ok|not ok) \d+ (\w+)", results, re.MULTILINE)
    assert suites == [
        ("ok", f"iommu_lab_{name}") for name in ("allocators", "policies", "page_pool", "buffers", "threads")
    ]
    assert not re.findall(r".*(?:not ok|# SKIP|WARNING|BUG|DMA-API).*", results)
    random_use = results.partition("Subtest: random_use")[2].partition("# test_random_data")[0]
    tried = re.findall(r"^ {8}ok \d+ ([\w-]+)", random_use, re.MULTILINE)
    # hugepage maps as magazine-percpu does.
    assert {*tried, "hugepage"} == {name for name in BOOTABLE if variants.catalogue()[name].designs}


@pytest.fixture(scope="module")
def campaign(kernel, tmp_path_factory):
    home = tmp_path_factory.mktemp(kernel)
    # A small space, so that nextfit wraps under load. The debug kernel is many times slower.
    sizes = "NEXTFIT_PAGES=16384\nMIB=4" if kernel == "lab" else "NEXTFIT_PAGES=8192\nMIB=1"
    sweep = f"VARIANT={{{','.join(BOOTABLE)}}}\nKERNEL={kernel}\n{sizes}\n"
    return run_campaign(home, own_script(home, "integrity", sweep))


@pytest.mark.essential
@pytest.mark.parametrize("name", BOOTABLE)
def test_data_survives_both_ways_and_a_restart(campaign, name):
    (run,) = (run for run in campaign.runs() if run.variables["VARIANT"] == name)
    assert (run.status, run.reason, warnings_of(run)) == ("ok", "", [])
    assert run.proof["iommu_mode"] == name
    assert (run.metrics["cores"], run.metrics["checksum_errors"]) == (2, 0)
    assert run.metrics["intact_bytes"] == 4 * run.variables["MIB"] * 2**20
    (boot,) = (boot for boot in campaign.boots() if boot.id == run.boot)
    assert not list(filter(TROUBLE.search, boot.hosts["dut"]["kernel_warnings"]))
    counters = {"hugepage": "huge_parts", "hugepool": "huge_parts", "bounce": "copies"}
    mapped = run.metrics.get(counters.get(name, "dma_maps"), 0)
    assert (mapped > 1000) == bool(variants.catalogue()[name].designs)


@pytest.mark.essential
def test_a_run_says_where_its_buffers_are_and_how_deep_its_table_is(campaign):
    proofs = {run.variables["VARIANT"]: run.proof["dut"] for run in campaign.runs()}
    with_own_memory = {name for name, proof in proofs.items() if proof["buffer_bytes_by_node"].get("0")}
    assert with_own_memory == {"hugepage", "hugepool", "shadow", "bounce", "untrusted"}
    depths = [proofs[name]["page_table_levels"] for name in ("off", "passthrough", "strict", "hugepage")]
    assert depths == [None, None, 4, 4]
    hosts = [boot.hosts["dut"] for boot in campaign.boots()]
    assert {(host["init_on_alloc"], bool(host["ats"])) for host in hosts} == {(False, False)}
