"""Computes the columns that figures and claims derive from a run's own."""

import pandas as pd

# The lab kernel's parts of the cycles, grouped as ATC'15 does in its figure 2.
CYCLE_SHARES = {
    "allocator_lock_percent": ("allocator_lock_cycles_per_map",),
    "allocator_work_percent": ("alloc_cycles_per_map", "free_cycles_per_unmap"),
    "invalidation_lock_percent": ("queue_lock_cycles_per_unmap",),
    "invalidation_work_percent": ("invalidation_cycles_per_unmap",),
    "page_tables_percent": ("map_tables_cycles_per_map", "unmap_tables_cycles_per_unmap"),
}
_PREAMBLE_AND_GAP_BYTES = 20
_SUMS = {
    "map_logic_cycles": ("alloc_cycles_per_map", "allocator_lock_cycles_per_map", "map_other_cycles_per_map"),
    "map_cycles": ("map_logic_cycles", "map_tables_cycles_per_map"),
    "unmap_rest_cycles": ("unmap_other_cycles_per_unmap", "queue_lock_cycles_per_unmap"),
    "unmap_logic_cycles": ("unmap_rest_cycles", "free_cycles_per_unmap", "unmap_tables_cycles_per_unmap"),
    "unmap_cycles": ("unmap_logic_cycles", "invalidation_cycles_per_unmap"),
    "map_and_unmap_cycles": ("map_cycles", "unmap_cycles"),
}


def add(runs: pd.DataFrame) -> pd.DataFrame:
    """Adds the derived columns. A column is empty where one of its sources is."""
    found: dict[str, pd.Series] = {}

    def column(name: str) -> pd.Series:
        values = found.get(name, runs.get(name, pd.Series(index=runs.index, dtype=float)))
        return pd.to_numeric(values, errors="coerce")

    asked_bps = column("link_bps") * column("RATE") / 100
    # Only pktgen counts what it really offered.
    runs = runs.assign(offered_bps=column("offered_bps").fillna(asked_bps))
    asked_packets_per_s = asked_bps / 8 / (column("FRAME_BYTES") + _PREAMBLE_AND_GAP_BYTES)
    found["offered_percent"] = 100 * column("offered_packets_per_s") / asked_packets_per_s
    found["forwarded_percent"] = 100 * column("forwarded_packets_per_s") / column("offered_packets_per_s")
    found["link_percent"] = 100 * column("throughput_bps") / column("link_bps")
    found["cpu_percent_per_gbps"] = column("cpu_percent") / column("throughput_bps") * 1e9
    found["cpu_percent_per_ktps"] = column("cpu_percent") / column("transactions_per_s") * 1e3
    found["cpu_percent_per_kiops"] = column("cpu_percent") / column("iops") * 1e3
    # Each miss reads its leaf.
    found["iotlb_upper_reads_per_mib"] = column("iotlb_walk_reads_per_mib") - column("iotlb_misses_per_mib")
    for name, parts in _SUMS.items():
        found[name] = sum(map(column, parts))
    found["unmap_invalidation_percent"] = (
        100 * column("invalidation_cycles_per_unmap") / found["unmap_cycles"]
    )
    for name, parts in CYCLE_SHARES.items():
        spent = sum(column(part) * column(f"dma_{part.rpartition('_')[2]}s_per_s") for part in parts)
        found[name] = 100 * spent / column("cycles_per_s")
    found["allocator_percent"] = found["allocator_lock_percent"] + found["allocator_work_percent"]
    new = pd.DataFrame({name: values for name, values in found.items() if name not in runs}, index=runs.index)
    return pd.concat([runs, new], axis=1)
