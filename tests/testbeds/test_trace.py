"""Counting one device's events in QEMU's trace."""

import itertools

from hypothesis import given
from hypothesis import strategies as st

from iommulab.testbeds.qemu import trace

# Synthetic, in the format of QEMU's trace-events. Device 0x8 is in domain 4, and 0x10 in domain 5.
TRACE = b"""\
vtd_inv_desc_iotlb_pages iotlb invalidate domain 0x4 addr 0xffe00000 mask 0x0
vtd_iotlb_page_update IOTLB page update sid 0x8 iova 0xffe01000 slpte 0x2a1003 domain 0x4
123@1700000000.000001:vtd_iotlb_page_hit IOTLB page hit sid 0x8 iova 0xffe01010 slpte 0x2a1003 domain 0x4
vtd_iotlb_page_hit IOTLB page hit sid 0x8 iova 0xffe01020 slpte 0x2a1003 domain 0x4
vtd_iotlb_page_update IOTLB page update sid 0x10 iova 0xffe01000 slpte 0x3b1003 domain 0x5
vtd_inv_desc_iotlb_pages iotlb invalidate domain 0x5 addr 0xffe01000 mask 0x0
vtd_inv_desc_iotlb_domain iotlb invalidate whole domain 0x4
vtd_inv_desc_iotlb_global iotlb invalidate global
"""


@given(st.lists(st.integers(0, len(TRACE)), max_size=6))
def test_the_trace_counts_one_device_however_it_is_split(cuts):
    counter = trace.TraceCounter(trace.source_id("0000:00:01.0"))
    edges = [0, *sorted(cuts), len(TRACE)]
    for start, end in itertools.pairwise(edges):
        counter.feed(TRACE[start:end])
    assert counter.totals() == {
        "misses": 1,
        "hits": 2,
        "invalidations": 3,
        "huge_translations": 0,
        "replay_misses": 1,
        "replay_walk_reads": 4,
    }
