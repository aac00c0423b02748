"""Names the figures' axes and series."""

import pandas as pd

from iommulab_analysis.catalogue import metrics
from iommulab_analysis.tables import counts, table


class _Names(dict[str, str]):
    """Maps columns to labels. A user's own variable or metric goes by its name."""

    def __missing__(self, name: str) -> str:
        return name


AXES = _Names(
    {
        **{name: metric.label for name, metric in metrics.DECLARED.items()},
        "MTU": "MTU (bytes)",
        "CORES": "Cores",
        "VARIANT": "Mode",
        "DROP_PERCENT": "Packets dropped on purpose (%)",
        "FRAME_BYTES": "Frame (bytes)",
        "throughput_drop_percent": "Throughput drop against off (%)",
        "iotlb_entries": "Entries of the IOTLB",
        "pages_percent": "Pages that cost less (%)",
        "elapsed": "Time (s)",
        "MESSAGE_BYTES": "Message (bytes)",
        "BLOCK_BYTES": "Size of a read (bytes)",
        "QUEUE_DEPTH": "Reads at once",
        "CLIENTS": "Requests at once",
        "k": "Capacity k of the free lists",
        "SETTING": "Setting",
        "configuration": "Configuration",
        "iteration": "Iteration",
        "allocation": "Allocation",
        "search_steps": "Search length (steps)",
        "busy_percent": "Share of the busy time (%)",
        "cycles_percent": "Share of all cycles (%)",
        "throughput_against_off": "Throughput against off",
        "cpu_against_off": "CPU against off",
    }
)
for _base in ("off", "native_off", "native"):
    AXES[f"instructions_against_{_base}"] = f"Instructions against {_base.replace('_', ' ')}"
for _metric, _name in list(AXES.items()):
    if (_count := counts.in_instructions(_metric)) != _metric:
        _reworded = _name.replace("Cycles", "Instructions").replace("cycles", "instructions")
        AXES[_count] = _reworded if _reworded != _name else f"{_name} (instructions)"
for _metric, _name in (
    ("throughput_bps", "Throughput"),
    ("latency_s", "Latency"),
    ("transactions_per_s", "Rate"),
):
    AXES[f"{_metric}_against_native_off"] = f"{_name} against native off"
    AXES[f"{_metric}_against_own_off"] = f"{_name} against the setting's own off"
    AXES[f"{_metric}_against_native"] = f"{_name} against native"


def series_part(name: str, value: object) -> str:
    """Words one value of a variable for a legend. It is empty where that needs no mention."""
    plain = table.plain(value)
    if name in ("VARIANT", "subject", "SETTING", "testbed", "kernel_label"):
        return plain
    parts = {
        "k": f"k = {plain}".replace("inf", "\N{INFINITY}") if value else "",
        "RATE": f"{plain}% load",
        "PAGE_POOL": "page_pool" if value == "on" else "",
        "HUGE_POOL": f"pool of {plain}" if value else "no pool",
        "HUGE_ORDERED": "ordered" if value == "on" else "",
        "PAGE_KIB": "4 KiB pages" if value == 4 else "2 MiB pages" if value == 2048 else f"{plain} KiB pages",
    }
    return parts.get(name, f"{name} {plain}")


def unit(column: str, values: pd.Series) -> tuple[float, str]:
    """Gives the divisor and the axis label, with a prefix that suits the values."""
    label, base_unit = AXES[column], metrics.named(column).unit
    if base_unit == metrics.BITS_PER_SECOND:
        return (1e9, f"{label} (Gb/s)") if values.max() >= 2e9 else (1e6, f"{label} (Mb/s)")
    if base_unit == metrics.SECONDS:
        return (1e-3, f"{label} (ms)") if values.median() >= 1e-3 else (1e-6, f"{label} (µs)")
    return (1e6, f"{label} (millions)") if values.max() >= 1e6 and not column.isupper() else (1, label)
