"""The replay of page walks."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from iommulab.testbeds.qemu.trace import TraceCounter
from iommulab.testbeds.qemu.walk_replay import WalkCaches

SMALL, HUGE, GIANT = 2**12, 2**21, 2**30


def reads_of(caches, *walks):
    before = caches.reads
    for walk in walks:
        caches.walk(*walk)
    return caches.reads - before


def test_a_walk_reads_one_entry_for_each_level_below_a_hit():
    caches = WalkCaches(4)
    walks = [(0, False), (SMALL, False), (HUGE, False), (GIANT, False), (3 * HUGE, True), (2 * GIANT, True)]
    assert [reads_of(caches, walk) for walk in walks] == [4, 1, 2, 3, 1, 2]


@given(st.integers(1, 12), st.integers(1, 12))
def test_a_ring_that_outgrows_the_lowest_cache_misses_it_each_time(entries, regions):
    caches, lap = WalkCaches(entries), [(number * HUGE, False) for number in range(regions)]
    reads_of(caches, *lap)
    assert reads_of(caches, *lap) == regions * (1 if regions <= entries else 2)


@pytest.mark.parametrize(
    ("high", "reads"), [(b"ffe01040", 4 + 1), (b"ffe01000", 4 + 4)], ids=["hint", "none"]
)
def test_the_hint_keeps_the_upper_levels(high, reads):
    use = b"vtd_iotlb_page_update IOTLB page update sid 0x8 iova 0xffe01000 slpte 0x2a1003 domain 0x4\n"
    invalidation = (
        b"vtd_inv_desc invalidate desc type iotlb high 0x%s low 0x400f2\n"
        b"vtd_inv_desc_iotlb_pages iotlb invalidate domain 0x4 addr 0xffe01000 mask 0x0\n"
        b"vtd_inv_desc invalidate desc type wait high 0x1c0e0c4 low 0x200000025\n"
    )
    counter = TraceCounter(0x8)
    counter.feed(use + use + invalidation % high + use)
    totals = counter.totals()
    assert (totals["invalidations"], totals["replay_misses"], totals["replay_walk_reads"]) == (1, 2, reads)
    counter.feed(b"vtd_inv_desc_iotlb_domain iotlb invalidate whole domain 0x4\n" + use)
    assert counter.totals()["replay_walk_reads"] == reads + 4
