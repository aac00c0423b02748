"""Huge receive buffers in real guests: their misses, their proof, and what they leave behind."""

import functools

import pytest
from helpers import TROUBLE, own_script, qemu_inventory, run_campaign, warnings_of, write

RESTARTS = {"lab": 10, "lab-debug": 100}
RECEIVING = "RATE=100\nCORES=1\n%include workloads/iperf2-rx.npf\n"

# In this order on one boot: out of the XDP path and back into it.
PATHS = f"""%variables
{{
VARIANT={{hugepage,hugepage,hugepage,lazy,lazy,lazy}}
PAGE_POOL={{on,on,on,on,off,on}}
MTU={{1500,9000,1500,1500,9000,3000}}
LRO={{off,off,on,off,off,off}}
}}
KERNEL=lab
{RECEIVING}%include counters/iotlb.npf
"""


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    home = tmp_path_factory.mktemp("paths")
    greedy = write(home / "greedy.npf", f"%variables\nVARIANT=hugepage\nHUGE_POOL=1024\n{RECEIVING}")
    fresh = write(
        home / "fresh.npf", f"%variables\nVARIANT=hugepage\nHUGE_RECYCLE=off\nMTU=2000\nLRO=off\n{RECEIVING}"
    )
    campaign = run_campaign(home, write(home / "paths.npf", PATHS), greedy, fresh)
    names = ("VARIANT", "MTU", "LRO")
    return campaign, {tuple(run.variables.get(name) for name in names): run for run in campaign.runs()}


@pytest.mark.kernels
def test_huge_mappings_cut_the_misses_of_the_same_path(paths):
    small, huge = (paths[1][name, 1500, "off"] for name in ("lazy", "hugepage"))
    assert small.proof["dut"]["page_pool_pages"] > 0
    assert small.metrics["iotlb_misses_per_mib"] >= 10 * huge.metrics["iotlb_misses_per_mib"] > 0
    assert small.metrics["huge_translations_percent"] == 0 < huge.metrics["huge_translations_percent"]


@pytest.mark.kernels
def test_recycling_spares_nearly_all_fresh_huge_pages_and_their_flushes(paths):
    recycled, fresh = paths[1]["hugepage", 1500, "off"].metrics, paths[1]["hugepage", 2000, "off"].metrics
    assert fresh["slow_path_pages"] == fresh["huge_parts"] + fresh["huge_fallback_pages"]
    assert recycled["slow_path_pages"] < recycled["huge_parts"] / 5
    assert recycled["huge_flushes"] < fresh["huge_flushes"]
    assert fresh["huge_background_percent"] > 0


@pytest.mark.kernels
def test_both_slow_paths_are_timed(paths):
    campaign, runs = paths
    for name in ("lazy", "hugepage"):
        run = runs[name, 1500, "off"]
        assert sum(campaign.raw(run.id)["timed"]["series"]["page_cost"]["pages"]) >= 1024
        assert 1e-8 < run.metrics["page_allocation_s"] < 1e-3


@pytest.mark.kernels
def test_a_point_after_the_xdp_path_gets_jumbo_frames_again(paths):
    jumbo, after = paths[1]["lazy", 9000, "off"], paths[1]["lazy", 3000, "off"]
    assert (jumbo.reason, jumbo.proof["dut"]["xdp"], jumbo.proof["dut"]["page_pool_pages"]) == ("", False, 0)
    assert (after.reason, after.proof["dut"]["xdp"]) == ("", True)


@pytest.mark.kernels
@pytest.mark.parametrize(
    ("mtu", "lro", "reason"),
    [
        (9000, "off", "bypasses page_pool above MTU"),
        (1500, "on", "bypasses page_pool with LRO"),
        (None, None, "short of HUGE_POOL"),
    ],
)
def test_a_point_that_cannot_have_its_huge_pages_gives_no_number(paths, mtu, lro, reason):
    run = paths[1]["hugepage", mtu, lro]
    assert (run.status, run.metrics) == ("not_measurable", {})
    assert reason in run.reason


@pytest.mark.kernels
def test_a_driver_without_page_pool_is_not_measurable(tmp_path):
    script = write(tmp_path / "e.npf", f"%variables\nVARIANT=hugepage\n{RECEIVING}")
    (run,) = run_campaign(tmp_path, script, "-i", qemu_inventory(tmp_path, "iommulab_qemu_nic=e1000e")).runs()
    assert (run.status, run.metrics) == ("not_measurable", {})
    assert "e1000e on a bypasses page_pool" in run.reason


@pytest.fixture(scope="module")
def ordeals(tmp_path_factory):
    @functools.cache
    def run(kernel):
        home = tmp_path_factory.mktemp("ordeals")
        sweep = (
            f"VARIANT=hugepage\nKERNEL={kernel}\nRX_RING=256\nRESTARTS={RESTARTS[kernel]}\n"
            "{\nORDEAL={restarts,pressure,restarts,starvation}\nHUGE_POOL={0,0,8,0}\nHUGE_RECYCLE={on,on,off,on}\n}"
        )
        # Small, for DMA-API debugging is slow over each part, and KASAN over each page that is taken.
        lab = qemu_inventory(home, "iommulab_qemu_memory_mib=384")
        return run_campaign(home, own_script(home, "ordeal", sweep), "-i", lab)

    return run


@pytest.mark.parametrize(("ordeal", "pool"), [("restarts", 0), ("restarts", 8), ("pressure", 0)])
def test_nothing_leaks_and_no_data_is_corrupted(ordeals, kernel, ordeal, pool):
    campaign = ordeals(kernel)
    (run,) = (
        r for r in campaign.runs() if (r.variables["ORDEAL"], r.variables["HUGE_POOL"]) == (ordeal, pool)
    )
    found = run.metrics
    print(found)
    assert (run.status, run.reason, warnings_of(run)) == ("ok", "", [])
    for boot in campaign.boots():
        assert not list(filter(TROUBLE.search, boot.hosts["dut"]["kernel_warnings"]))
    assert (found["corrupt_blocks"], found["checksum_errors"], found["after_blocks"]) == (0, 0, 0)
    # The kernel's other users come and go, but by less than one huge page.
    assert found["after_unaccounted_pages"] - found["before_unaccounted_pages"] < 512
    if kernel == "lab-debug":
        assert found["after_mappings"] == found["before_mappings"]
    if ordeal == "restarts":
        assert found["intact_blocks"] >= 2 * found["restarts"] == 2 * RESTARTS[kernel]
    else:
        assert found["huge_fallback_pages"] > 0 == found["late_fallback_pages"]


def test_a_run_that_got_mostly_small_pages_fails(ordeals, kernel):
    (run,) = (run for run in ordeals(kernel).runs() if run.variables["ORDEAL"] == "starvation")
    assert (run.status, run.metrics) == ("failed", {})
    assert "for want of huge pages" in run.reason
