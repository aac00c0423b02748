"""What figures call their axes and series."""

import pandas as pd

from iommulab_analysis import table

AXES = {
    "MTU": "MTU (bytes)",
    "CORES": "Cores",
    "VARIANT": "Mode",
    "DROP_PERCENT": "Packets dropped on purpose (%)",
    "FRAME_BYTES": "Frame (bytes)",
    "offered_bps": "Offered rate",
    "offered_percent": "Generator: offered of the rate asked (%)",
    "forwarded_percent": "DUT: forwarded of the rate offered (%)",
    "throughput_bps": "Throughput",
    "rx_bps": "Received rate",
    "throughput_drop_percent": "Throughput drop against off (%)",
    "cpu_percent": "DUT CPU (% of its cores in use)",
    "cpu_percent_per_gbps": "DUT CPU for each Gb/s (% of its cores in use)",
    "iotlb_misses_per_mib": "IOTLB misses per MiB",
    "iotlb_replay_misses_per_mib": "Replayed misses per MiB",
    "iotlb_invalidations_per_mib": "IOTLB invalidations per MiB",
    "iotlb_entries": "Entries of the replayed IOTLB",
    "tcp_retransmit_percent": "Segments sent again (%)",
    "latency_s": "Round trip",
    "page_cost_s": "Slow-path cost for each 4 KiB page",
    "pages_percent": "Pages that cost less (%)",
    "elapsed": "Time (s)",
    "MESSAGE_BYTES": "Message (bytes)",
    "CLIENTS": "Requests at once",
    "k": "Capacity k of the free lists",
    "SETTING": "Setting",
    "configuration": "Configuration",
    "iteration": "Iteration",
    "allocation": "Allocation",
    "transactions_per_s": "Transactions per second",
    "page_table_pages": "Pages of page tables",
    "iova_search_steps": "Mean search length (steps)",
    "search_steps": "Search length (steps)",
    "freelist_hit_percent": "Allocations from the free lists (%)",
    "freelist_mean_ranges": "Mean size of the free lists",
    "map_cycles": "Cycles for each map",
    "unmap_cycles": "Cycles for each unmap",
    "map_and_unmap_cycles": "Cycles for a map and an unmap",
    "cycles_percent": "Share of all cycles (%)",
    "alloc_cycles_per_map": "Cycles for each allocation",
    "throughput_against_off": "Throughput against off",
    "cpu_against_off": "CPU against off",
}
for _metric, _name in (
    ("throughput_bps", "Throughput"),
    ("latency_s", "Latency"),
    ("transactions_per_s", "Rate"),
):
    AXES[f"{_metric}_against_native_off"] = f"{_name} against native off"
    AXES[f"{_metric}_against_native"] = f"{_name} against native"


def series_part(name: str, value: object) -> str:
    """Empty for a value that needs no mention."""
    plain = table.plain(value)
    parts = {
        "VARIANT": plain,
        "subject": plain,
        "SETTING": plain,
        "k": f"k = {plain}".replace("inf", "\N{INFINITY}") if value else "",
        "testbed": plain,
        "RATE": f"{plain}% load",
        "PAGE_POOL": "page_pool" if value == "on" else "",
        "HUGE_POOL": f"pool of {plain}" if value else "no pool",
        "HUGE_ORDERED": "ordered" if value == "on" else "",
        "PAGE_KIB": "4 KiB pages" if value == 4 else "2 MiB pages" if value == 2048 else f"{plain} KiB pages",
    }
    return parts.get(name, f"{name} {plain}")


def unit(column: str, values: pd.Series) -> tuple[float, str]:
    """The divisor and the axis label: rates read best in Mb/s under QEMU and in Gb/s on servers."""
    label, greatest = AXES[column], values.max()
    if column.endswith("_bps"):
        return (1e9, f"{label} (Gb/s)") if greatest >= 2e9 else (1e6, f"{label} (Mb/s)")
    if column.endswith("_s") and not column.endswith("_per_s"):
        return (1e-3, f"{label} (ms)") if values.median() >= 1e-3 else (1e-6, f"{label} (µs)")
    return 1, label
