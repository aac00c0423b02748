"""Counting one device's events in QEMU's trace."""

import itertools

from hypothesis import given
from hypothesis import strategies as st

from iommulab.model.architectures import SmmuTrace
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


# Synthetic likewise, with QEMU 7.2's names and then QEMU 10's. Device 0x8 is in domain 1.
SMMU_TRACE = b"""\
smmu_iotlb_lookup_miss IOTLB cache MISS asid=1 addr=0xffe01000 hit=0 miss=1 hit rate=0
smmu_iotlb_insert IOTLB ++ asid=1 addr=0xffe01000 tg=1 level=3
smmuv3_translate_success smmuv3-iommu-memory-region-8-0 sid=0x8 iova=0xffe01010 translated=0x4a010 perm=0x3
smmu_iotlb_lookup_miss IOTLB cache MISS asid=1 addr=0xffc00000 hit=0 miss=2 hit rate=0
smmu_iotlb_insert IOTLB ++ asid=1 addr=0xffc00000 tg=1 level=2
smmuv3_translate_success smmuv3-iommu-memory-region-8-0 sid=0x8 iova=0xffc00000 translated=0x200000 perm=0x3
smmu_iotlb_lookup_hit IOTLB cache HIT asid=1 vmid=-1 addr=0xffc05000 hit=1 miss=2 hit rate=33
smmuv3_translate_success smmuv3-iommu-memory-region-8-0 sid=0x8 iova=0xffc05000 translated=0x205000 perm=0x3
smmuv3_cmdq_opcode <--- SMMU_CMD_TLBI_NH_VA
smmuv3_s1_range_inval vmid=0 asid=1 addr=0xffe00000 tg=1 num_pages=0x2 ttl=3 leaf=1
smmuv3_range_inval vmid=0 asid=1 addr=0xffe02000 tg=1 num_pages=0x1 ttl=3 leaf=1 stage=1
smmuv3_cmdq_opcode <--- SMMU_CMD_SYNC
smmu_iotlb_lookup_miss IOTLB cache MISS asid=1 addr=0xffe01000 hit=1 miss=3 hit rate=25
smmuv3_translate_success smmuv3-iommu-memory-region-8-0 sid=0x8 iova=0xffe01010 translated=0x4b010 perm=0x3
smmu_iotlb_lookup_miss IOTLB cache MISS asid=2 addr=0xffe01000 hit=1 miss=4 hit rate=20
smmuv3_translate_success smmuv3-iommu-memory-region-16-1 sid=0x10 iova=0xffe01000 translated=0x5000 perm=0x3
smmuv3_cmdq_opcode <--- SMMU_CMD_TLBI_NH_ASID
smmuv3_cmdq_tlbi_nh_asid asid=2
smmuv3_cmdq_opcode <--- SMMU_CMD_TLBI_NH_ASID
smmuv3_cmdq_tlbi_nh_asid asid=1
"""


@given(st.integers(0, len(SMMU_TRACE)))
def test_an_smmu_s_command_counts_once_however_qemu_splits_it(cut):
    counter = trace.TraceCounter(0x8, form=SmmuTrace)
    counter.feed(SMMU_TRACE[:cut])
    counter.feed(SMMU_TRACE[cut:])
    expected = {"misses": 3, "hits": 1, "invalidations": 2, "huge_translations": 2, "replay_misses": 3}
    assert expected.items() <= counter.totals().items()
