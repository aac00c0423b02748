"""Parses the samples of counters/dma.npf: the lab kernel's counters for the test NIC's domain."""

import re
from collections.abc import Sequence

from iommulab.parsers.samples import Sample

NAME = "dma-sampler"

# Each part's cycles, and the operation that they are divided over.
_CYCLES = {
    "alloc": "map",
    "map_tables": "map",
    "map_other": "map",
    "allocator_lock": "map",
    "free": "unmap",
    "unmap_tables": "unmap",
    "invalidation": "unmap",
    "unmap_other": "unmap",
    "queue_lock": "unmap",
}


def designs(output: str) -> dict[str, str]:
    """Reads the domain's designs. They are empty where it is not the lab kernel's."""
    return dict(re.findall(r"^(allocator|invalidation|reuse) (\w+)$", output, re.MULTILINE))


def metrics(inside: Sequence[Sample], final: Sample, design: dict[str, str]) -> dict[str, float]:
    """Computes counts and means over the measured interval, and peaks over the whole run.

    What a design does not have, such as a free list, is left out.
    """
    found: dict[str, float] = {
        "page_table_pages": final.counters["page_table_pages"],
        "stale_mappings_peak": final.counters["stale_peak"],
        "stale_window_s": final.counters["stale_longest_ns"] / 1e9,
    }
    if mapped := [
        sample.counters["mapped_bytes"] for sample in (*inside, final) if "mapped_bytes" in sample.counters
    ]:
        found["reachable_bytes"] = max(mapped)
    if len(inside) < 2:
        return found
    grown = {name: count - inside[0].counters[name] for name, count in inside[-1].counters.items()}
    for operation in ("map", "unmap"):
        grown[operation] = sum(count for name, count in grown.items() if name.startswith(f"{operation}s_"))
    found |= {
        "dma_maps": grown["map"],
        "dma_unmaps": grown["unmap"],
        "iova_allocations": grown["allocations"],
    }
    found |= {f"dma_{op}s_per_s": grown[op] / (inside[-1].taken - inside[0].taken) for op in ("map", "unmap")}
    found |= {f"dma_{name}": grown[name] for name in ("range_invalidations", "full_flushes")}

    def mean(name: str, total: str, over: str, scale: int = 1) -> None:
        if grown[over]:
            found[name] = scale * grown[total] / grown[over]

    mean("single_page_maps_percent", "maps_1", "map", 100)
    for part, operation in _CYCLES.items():
        mean(f"{part}_cycles_per_{operation}", f"cycles_{part}", operation)
    if design["allocator"] == "nextfit":
        found["iova_wraps"] = grown["wraps"]
    else:
        mean("iova_search_steps", "search_steps", "allocations")
    if design["allocator"] in ("eiovar", "magazine"):
        mean("freelist_hit_percent", "freelist_hits", "allocations", 100)
    if design["allocator"] == "eiovar":
        mean("freelist_mean_ranges", "freelist_size_sum", "freelist_samples")
        found["freelist_peak_ranges"] = final.counters["freelist_peak"]
    if design["allocator"] in ("identity", "kmalloc"):
        mean("iova_fallback_percent", "fallbacks", "map", 100)
    if design["allocator"] == "kmalloc" and "dma_zone_blocks" in grown:
        mean("iova_dma_zone_percent", "dma_zone_blocks", "allocations", 100)
    if design["reuse"] != "none" and "evictions" in grown:
        found["reuse_evictions"] = grown["evictions"]
    if design["reuse"] != "none":
        mean("reuse_hit_percent", "reuse_hits", "map", 100)
    if design["reuse"] == "optimistic":
        mean("stale_overdue_percent", "stale_overdue", "unmap", 100)
    return found
