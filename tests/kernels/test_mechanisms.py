"""Each design does in a real guest what its paper says of its counts."""

import pytest
from helpers import invalidations_per_packet, qemu_inventory, run_campaign, warnings_of, write

pytestmark = pytest.mark.kernels

COUNTED = """RATE=100
%include workloads/iperf2-rx.npf
%include counters/dma.npf
"""


def only(designs, experiment, **variables):
    (run,) = (
        run
        for run in designs.runs()
        if run.experiment.endswith(experiment) and variables.items() <= run.variables.items()
    )
    return run


def counted(designs, run, counter):
    samples = designs.raw(run.id)["timed"]["series"]["dma"][counter]
    return samples[-1] - samples[0]


def test_every_run_succeeds_without_a_warning(designs):
    assert {(run.status, run.reason, *warnings_of(run)) for run in designs.runs()} == {("ok", "")}


def test_the_tree_searches_among_ranges_of_two_sizes_and_eiovar_does_not(designs):
    tree, eiovar = (
        only(designs, "allocators", VARIANT=f"{name}-strict", RX_LAYOUT="own")
        for name in ("rbtree", "eiovar")
    )
    assert tree.metrics["iova_search_steps"] >= 50
    assert eiovar.metrics["iova_search_steps"] < 1


def test_with_a_page_for_each_buffer_nearly_all_maps_are_of_one_page(designs):
    packed, page = (
        only(designs, "allocators", VARIANT="rbtree-strict", RX_LAYOUT=name) for name in ("own", "page")
    )
    assert packed.metrics["single_page_maps_percent"] < 70
    assert page.metrics["single_page_maps_percent"] > 99
    assert page.proof["dut"]["rx_layout"] == "page"


def test_page_pool_keeps_its_pages_mapped_unless_told_to_remap(designs):
    kept, remapped = (only(designs, "remapping", RX_REMAP=value) for value in ("off", "on"))
    assert "stay mapped" in kept.proof["receive_buffers"]
    assert invalidations_per_packet(kept) < 0.1
    assert "are unmapped" in remapped.proof["receive_buffers"]
    assert remapped.metrics["maps_per_packet"] == pytest.approx(0.5, abs=0.02)
    assert invalidations_per_packet(remapped) == pytest.approx(0.5, abs=0.02)


def test_optimistic_does_not_wait_where_the_iommu_can_spare_it(designs):
    run = only(designs, "reuse", VARIANT="optimistic", QUOTA=256)
    assert (run.proof["iommu_mode"], run.proof["lab_report"]["invalidation"]) == ("optimistic", "async")


def test_the_search_trace_agrees_with_the_mean(designs):
    run = only(designs, "search-trace")
    steps = designs.raw(run.id)["timed"]["series"]["result:search_steps"]["value"]
    assert len(steps) > 1000
    assert sum(steps) / len(steps) == pytest.approx(run.metrics["iova_search_steps"], rel=0.5)


def test_eiovar_serves_k_of_each_250(designs):
    small, short = (only(designs, "capacity", EIOVAR_K=k, MTU=1600).metrics for k in (64, 240))
    assert small["freelist_hit_percent"] == pytest.approx(100 * 64 / 250, abs=3)
    assert small["freelist_peak_ranges"] == 64
    assert short["freelist_hit_percent"] <= 100 * 240 / 250 + 1


@pytest.mark.parametrize("k", [250, 256])
def test_with_room_for_a_flush_the_lists_miss_only_while_empty_and_for_strays(designs, k):
    run = only(designs, "capacity", EIOVAR_K=k, MTU=1600)
    misses = counted(designs, run, "allocations") - counted(designs, run, "freelist_hits")
    # The lists are empty until the 251st unmap flushes the queue.
    while_empty = 251
    # Each range of two pages misses once, and then takes the place of one of the 250 at each flush.
    strays = counted(designs, run, "unmaps_2")
    crowded_out = max(0, 250 + strays - k) * counted(designs, run, "full_flushes")
    assert misses <= while_empty + strays + crowded_out


def test_searching_stops_once_the_lists_have_room_for_250_single_pages(designs):
    assert only(designs, "capacity", EIOVAR_K=256, MTU=1600).metrics["iova_search_steps"] < 1
    exact = only(designs, "capacity", EIOVAR_K=250, MTU=1600)
    strays = counted(designs, exact, "unmaps_2")
    # A stray leaves a range of each flush to the tree, where k = 64 leaves 186 of them.
    with_strays = only(designs, "capacity", EIOVAR_K=64, MTU=1600).metrics["iova_search_steps"] / 2
    assert exact.metrics["iova_search_steps"] < (with_strays if strays else 1)


@pytest.mark.parametrize("quota", [256, 4096])
def test_optimistic_reuses_mappings_within_its_quota(designs, quota):
    kept = only(designs, "reuse", VARIANT="optimistic", QUOTA=quota).metrics
    assert kept["reuse_hit_percent"] > only(designs, "reuse", VARIANT="shared").metrics["reuse_hit_percent"]
    assert 0 < kept["stale_mappings_peak"] <= quota


def test_optimistic_keeps_a_mapping_for_most_of_its_lifetime_and_no_longer(designs):
    kept = only(designs, "lifetime").metrics
    assert 0.008 <= kept["stale_window_s"] <= 0.01
    assert kept["stale_overdue_percent"] == 0


def test_strict_designs_leave_nothing_stale_and_persistent_never_invalidates(designs):
    for name in ("magazine-strict", "shared"):
        assert only(designs, "reuse", VARIANT=name).metrics["stale_mappings_peak"] == 0
    persistent = only(designs, "reuse", VARIANT="persistent").metrics
    assert persistent["iotlb_invalidations"] == 0
    assert persistent["stale_mappings_peak"] > 0


def test_nextfit_flushes_only_on_wrapping(designs):
    run = only(designs, "nextfit")
    assert run.metrics["dma_full_flushes"] == run.metrics["iova_wraps"] > 0
    assert run.metrics["dma_range_invalidations"] == 0
    # QEMU's own count, against the wraps of the same pass. The samples leave out its first and last moment.
    wraps = designs.raw(run.id)["timed"]["series"]["dma"]["wraps"]
    assert run.metrics["iotlb_invalidations"] == pytest.approx(wraps[-1] - wraps[0], abs=1)


def test_kmalloc_needs_more_page_tables_than_magazines(designs):
    kmalloc, magazine = (
        only(designs, "scalable", VARIANT=f"{name}-percpu").metrics for name in ("kmalloc", "magazine")
    )
    assert kmalloc["page_table_pages"] > magazine["page_table_pages"] >= 4
    assert (kmalloc["iova_fallback_percent"], kmalloc["iova_dma_zone_percent"]) == (0, 0)


def test_the_map_benchmark_sees_the_cost_of_a_strict_unmap(designs):
    strict, queued = (
        only(designs, "map-benchmark", VARIANT=f"magazine-{name}", THREADS=1).metrics
        for name in ("strict", "percpu")
    )
    assert strict["unmap_latency_s"] > queued["unmap_latency_s"] > 0


def test_caching_mode_defers_only_with_the_switch(tmp_path):
    script = f"%variables\nVARIANT=rbtree-deferred\nDEFER_IN_CACHING_MODE={{off,on}}\n{COUNTED}"
    lab = qemu_inventory(tmp_path, "iommulab_qemu_caching_mode=on")
    campaign = run_campaign(tmp_path, write(tmp_path / "e.npf", script), "-i", lab)
    refused, allowed = (only(campaign, "e", DEFER_IN_CACHING_MODE=value) for value in ("off", "on"))
    assert (refused.status, refused.metrics) == ("failed", {})
    assert "found strict" in refused.reason
    assert allowed.metrics["dma_full_flushes"] > 0 == allowed.metrics["dma_range_invalidations"]
