"""Declares every metric. docs/method.md says where each comes from."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from iommulab_analysis.catalogue import stacks

BITS_PER_SECOND, SECONDS = "b/s", "s"


@dataclass(frozen=True)
class Metric:
    name: str
    unit: str  # empty for a count or a ratio
    label: str  # of an axis. Rates in bits and times get their unit with a prefix that suits the values
    more_is_better: bool = False
    combine: Callable[[Sequence[float]], float] = statistics.fmean  # over the iterations of one run


def _also_per_mib(name: str, label: str, more_is_better: bool = False) -> list[Metric]:
    per_mib = Metric(f"{name}_per_mib", "1/MiB", f"{label} per MiB", more_is_better)
    return [Metric(name, "", label, more_is_better), per_mib]


def _also_per_io(name: str, label: str, more_is_better: bool = False) -> list[Metric]:
    per_io = Metric(f"{name}_per_io", "", f"{label} per read", more_is_better)
    return [*_also_per_mib(name, label, more_is_better), per_io]


def _reads_and_writes(name: str, place: str) -> list[Metric]:
    return [Metric(f"{name}_{way}", "", f"{way.title()} that landed {place}") for way in ("reads", "writes")]


_OF_WORKLOADS = [
    Metric("throughput_bps", BITS_PER_SECOND, "Throughput", more_is_better=True),
    Metric("transactions_per_s", "1/s", "Transactions per second", more_is_better=True),
    Metric("transactions", "", "Transactions", more_is_better=True),
    Metric("latency_s", SECONDS, "Round trip"),
    Metric("iops", "1/s", "Reads per second", more_is_better=True),
    Metric("ios", "", "Reads", more_is_better=True),
    Metric("latency_p50_s", SECONDS, "Median latency"),
    Metric("latency_p99_s", SECONDS, "99th percentile of latency"),
    Metric("payload_bytes", "B", "Payload (bytes)", more_is_better=True),
    Metric("overrun_percent", "%", "Time beyond that asked for (%)"),
    Metric("get_miss_percent", "%", "Gets that missed (%)"),
    Metric("offered_bps", BITS_PER_SECOND, "Offered rate", more_is_better=True),
    Metric("knee_bps", BITS_PER_SECOND, "Highest offered rate without loss", more_is_better=True),
    Metric("offered_packets_per_s", "1/s", "Packets offered per second", more_is_better=True),
    Metric("forwarded_packets_per_s", "1/s", "Packets forwarded per second", more_is_better=True),
    Metric("forwarding_queues", "", "Forwarding queues", more_is_better=True),
    Metric("least_queue_percent", "%", "Share of the least busy queue (%)", more_is_better=True),
    Metric("datagrams_sent", "", "Datagrams sent", more_is_better=True),
    Metric("datagrams_lost_percent", "%", "Datagrams that were lost (%)"),
    Metric("probes_answered", "", "Probes answered", more_is_better=True),
    Metric("map_latency_s", SECONDS, "Time of a map"),
    Metric("map_stddev_s", SECONDS, "Standard deviation of a map's time"),
    Metric("unmap_latency_s", SECONDS, "Time of an unmap"),
    Metric("unmap_stddev_s", SECONDS, "Standard deviation of an unmap's time"),
]
_OF_THE_HOSTS = [
    Metric("sampled_s", SECONDS, "Measured interval"),
    Metric("cpu_percent", "%", "DUT CPU (% of its cores in use)"),
    Metric("generator_cpu_percent", "%", "Generator CPU (%)"),
    Metric("cycles_per_s", "1/s", "Cycles per second"),
    Metric("device_bytes", "B", "Bytes that the device carried", more_is_better=True),
    Metric("device_rx_packets", "", "Packets that the NIC received", more_is_better=True),
    Metric("rx_bps", BITS_PER_SECOND, "Received rate", more_is_better=True),
    Metric("tx_bps", BITS_PER_SECOND, "Sent rate", more_is_better=True),
    Metric("rx_packets_per_s", "1/s", "Packets received per second", more_is_better=True),
    Metric("tx_packets_per_s", "1/s", "Packets sent per second", more_is_better=True),
    Metric("rx_frame_bytes", "B", "Received frame (bytes)"),
    Metric("tx_frame_bytes", "B", "Sent frame (bytes)"),
    Metric("rx_drops_per_s", "1/s", "Drops per second on receiving"),
    Metric("tx_drops_per_s", "1/s", "Drops per second on sending"),
    Metric("rx_driver_drops", "", "Drops that only the driver counts"),
    Metric("nic_buffer_drops", "", "Frames that the NIC's buffer could not hold"),
    Metric("induced_drops", "", "Packets dropped on purpose"),
    Metric("tcp_retransmits", "", "Segments sent again"),
    Metric("tcp_retransmit_percent", "%", "Segments sent again (%)"),
    Metric("iommu_pages", "", "Pages that the IOMMU has", combine=max),
    *_also_per_mib("instructions", "Instructions"),
    Metric("instructions_per_transaction", "", "Instructions per transaction"),
    Metric("instructions_per_io", "", "Instructions per read"),
]
_OF_PROFILES = [Metric(name, "%", f"CPU time in {part} (%)") for name, part in stacks.METRICS.items()]
_OF_THE_IOTLB = [
    *_also_per_io("iotlb_misses", "IOTLB misses"),
    *_also_per_io("iotlb_hits", "IOTLB hits", more_is_better=True),
    *_also_per_io("iotlb_invalidations", "IOTLB invalidations"),
    *_also_per_io("iotlb_walk_reads", "Memory reads of page walks"),
    Metric("huge_translations_percent", "%", "Translations through huge pages (%)", more_is_better=True),
]
_OF_THE_LAB_KERNEL = [
    Metric("dma_maps", "", "Maps"),
    Metric("dma_unmaps", "", "Unmaps"),
    Metric("dma_maps_per_s", "1/s", "Maps per second"),
    Metric("dma_unmaps_per_s", "1/s", "Unmaps per second"),
    Metric("dma_range_invalidations", "", "Invalidations of a range"),
    Metric("dma_full_flushes", "", "Flushes of the whole domain"),
    Metric("maps_per_packet", "", "Writable maps for each received packet"),
    Metric("single_page_maps_percent", "%", "Maps of one page (%)"),
    Metric("page_table_pages", "", "Pages of page tables", combine=max),
    Metric("iova_allocations", "", "Allocations of an IOVA"),
    Metric("iova_search_steps", "", "Mean search length (steps)"),
    Metric("iova_wraps", "", "Wraps of the bitmap"),
    Metric("iova_fallback_percent", "%", "Maps that fell back to the tree (%)"),
    Metric("iova_dma_zone_percent", "%", "Addresses from ZONE_DMA (%)"),
    Metric("freelist_hit_percent", "%", "Allocations from the free lists (%)", more_is_better=True),
    Metric("freelist_mean_ranges", "", "Mean size of the free lists"),
    Metric("freelist_peak_ranges", "", "Greatest size of the free lists", combine=max),
    Metric("reuse_hit_percent", "%", "Maps that reused a mapping (%)", more_is_better=True),
    Metric("reuse_evictions", "", "Mappings torn down for want of addresses"),
    Metric("alloc_cycles_per_map", "cycles", "Cycles for each allocation"),
    Metric("allocator_lock_cycles_per_map", "cycles", "Cycles at the allocator's lock, for each map"),
    Metric("map_tables_cycles_per_map", "cycles", "Cycles in page tables, for each map"),
    Metric("map_other_cycles_per_map", "cycles", "Other cycles, for each map"),
    Metric("free_cycles_per_unmap", "cycles", "Cycles for each freeing"),
    Metric("queue_lock_cycles_per_unmap", "cycles", "Cycles at the queue's lock, for each unmap"),
    Metric("unmap_tables_cycles_per_unmap", "cycles", "Cycles in page tables, for each unmap"),
    Metric("invalidation_cycles_per_unmap", "cycles", "Cycles of invalidation, for each unmap"),
    Metric("unmap_other_cycles_per_unmap", "cycles", "Other cycles, for each unmap"),
]
_OF_PAGE_POOL = [
    Metric("page_allocation_s", SECONDS, "Mean slow-path cost for each 4 KiB page"),
    Metric("slow_path_pages", "", "Pages from the slow path"),
    Metric("huge_parts", "", "Pages cut from huge ones", more_is_better=True),
    Metric("huge_flushes", "", "Flushes for huge pages that were given up"),
    Metric("huge_fallback_pages", "", "Small pages in place of parts of huge ones"),
    Metric("huge_fallback_percent", "%", "Small pages in place of parts of huge ones (%)"),
    Metric("huge_background_percent", "%", "Huge pages prepared in the background (%)", more_is_better=True),
]
_OF_BUFFERS = [
    Metric("copies", "", "Copies to and from bounce or shadow buffers"),
    Metric("copied_bytes", "B", "Copied (bytes)"),
    Metric("copied_percent", "%", "Copied (% of the payload)"),
    Metric("buffers_per_batch", "", "Buffers for each invalidation", more_is_better=True),
    Metric("pooled_send_percent", "%", "Sent from huge pages (%)", more_is_better=True),
    Metric("huge_renewals", "", "Renewals of a shuffled pool"),
]
_OF_EXPOSURE = [
    Metric("reachable_bytes", "B", "Most memory mapped (bytes)", combine=max),
    Metric("stale_window_s", SECONDS, "Exposure after an unmap", combine=max),
    Metric("stale_window_idle_s", SECONDS, "Exposure after an unmap, when idle"),
    Metric("stale_window_busy_s", SECONDS, "Exposure after an unmap, when busy"),
    Metric("stale_mappings_peak", "", "Most stale mappings", combine=max),
    Metric("stale_overdue_percent", "%", "Stale mappings that outlived their limit (%)"),
    Metric("late_trials", "", "Writes tried after an unmap"),
    Metric("late_writes", "", "Writes that landed after an unmap"),
    Metric("longest_delay_writes", "", "Writes that landed after the longest delay"),
    *_reads_and_writes("beside_buffer", "beside a buffer"),
    *_reads_and_writes("neighbour", "in the next page"),
    *_reads_and_writes("returned_buffer", "in a buffer that was taken back"),
    *_reads_and_writes("unmapped_page", "in a page never mapped"),
    Metric("sent_buffer_writes", "", "Writes that landed in a buffer to be sent"),
]
_OF_HYPERVISORS = [
    *_also_per_mib("host_maps", "The host's maps"),
    *_also_per_mib("host_unmaps", "The host's unmaps"),
    *_also_per_mib("iommu_register_traps", "Traps at the IOMMU's registers"),
    Metric("host_maps_per_s", "1/s", "The host's maps per second"),
    Metric("host_unmaps_per_s", "1/s", "The host's unmaps per second"),
    Metric("iommu_register_traps_per_s", "1/s", "Traps at the IOMMU's registers per second"),
    Metric("vm_exits_per_s", "1/s", "Exits per second"),
    Metric("vm_exits_per_mib", "1/MiB", "Exits per MiB"),
    Metric("domain_cpu_percent", "%", "CPU of the DUT's own domain (%)"),
    Metric("sidecore_useful_percent", "%", "The sidecore's useful work (%)"),
    Metric("sidecore_idle_percent", "%", "The sidecore's idle time (%)"),
    Metric("sidecore_asleep_percent", "%", "The sidecore's time asleep (%)"),
]
# No run stores these: derived.py and series.py compute them.
_DERIVED = [
    Metric("link_percent", "%", "Throughput (% of the link)", more_is_better=True),
    Metric("offered_percent", "%", "Generator: offered of the rate asked (%)", more_is_better=True),
    Metric("forwarded_percent", "%", "DUT: forwarded of the rate offered (%)", more_is_better=True),
    Metric("cpu_percent_per_gbps", "%/(Gb/s)", "DUT CPU for each Gb/s (% of its cores in use)"),
    Metric("cpu_percent_per_ktps", "%/(1000/s)", "DUT CPU for 1,000 transactions a second (%)"),
    Metric("cpu_percent_per_kiops", "%/(1000/s)", "DUT CPU for 1,000 reads a second (%)"),
    Metric("iotlb_upper_reads_per_mib", "1/MiB", "Reads of upper page tables per MiB"),
    Metric("map_cycles", "cycles", "Cycles for each map"),
    Metric("unmap_cycles", "cycles", "Cycles for each unmap"),
    Metric("map_and_unmap_cycles", "cycles", "Cycles for a map and an unmap"),
    Metric("page_cost_s", SECONDS, "Slow-path cost for each 4 KiB page"),
]

DECLARED = {
    metric.name: metric
    for metric in (
        *_OF_WORKLOADS,
        *_OF_THE_HOSTS,
        *_OF_PROFILES,
        *_OF_THE_IOTLB,
        *_OF_THE_LAB_KERNEL,
        *_OF_PAGE_POOL,
        *_OF_BUFFERS,
        *_OF_EXPOSURE,
        *_OF_HYPERVISORS,
        *_DERIVED,
    )
}


def named(name: str) -> Metric:
    """Looks a metric up. A script's own RESULT has only its name to say that it is a peak."""
    return DECLARED.get(name) or Metric(name, "", name, combine=max if "peak" in name else statistics.fmean)
