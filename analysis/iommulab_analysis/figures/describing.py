"""Puts a figure into words: the conditions of its runs, and what it shows."""

import pandas as pd

from iommulab_analysis.figures import labels
from iommulab_analysis.tables import table

_STATED = ("SETTING", "RATE", "PACE_GBPS", "DROP_PERCENT", "STREAMS", "BLOCK_BYTES", "QUEUE_DEPTH")
_LAYOUTS = {
    "own": "the driver's own buffers",
    "page": "a page for each buffer",
    "half-page": "two buffers in each of page_pool's pages",
}
_MOST_PANELS_TOLD = 2


def conditions(runs: pd.DataFrame) -> str:
    """Says what sets these runs apart from others of the same variant."""
    if runs.empty:
        return ""

    def distinct(name: str) -> list[str]:
        return list(map(table.plain, table.values(runs, name).unique()))

    is_disk = "disk" in distinct("TEST_DEVICE")
    fixed = [
        f"{name}={found[0]}"
        for name in _STATED
        if len(found := distinct(name)) == 1 and runs[name].notna().all()
    ]
    parts = {
        "Experiment": " ".join(
            [
                ", ".join(distinct("experiment")),
                *(setting for setting in fixed if setting != "SETTING=native"),
            ]
        ),
        "Kernel": ", ".join(filter(None, distinct("kernel_label"))),
        "Disk" if is_disk else "NIC": ", ".join(distinct("driver")),
        "IOTLB entries": ", ".join(distinct("iotlb_entries")),
        "Receiving": _receive_path(runs) if distinct("mtu_in_force") else "",
    }
    return " ".join(f"{name}: {words}." for name, words in parts.items() if words)


def _receive_path(runs: pd.DataFrame) -> str:
    ways = runs[["rx_layout_in_force", "page_pool_in_force", "rx_remap_in_force"]].drop_duplicates()
    found = []
    for layout, page_pool, remap in ways.itertuples(index=False):
        words = _LAYOUTS.get(layout, _LAYOUTS["own"])
        words += " through page_pool" if page_pool == "on" and "page_pool" not in words else ""
        found.append(words + (", mapped for each use" if remap == "on" else ""))
    return ", or ".join(dict.fromkeys(found)) + _maps(runs)


def _maps(runs: pd.DataFrame) -> str:
    """Words the range of the maps for each packet, which can differ from one MTU to another."""
    counts = table.values(runs, "maps_per_packet")
    ends = dict.fromkeys(f"{count:.2f}" for count in (counts.min(), counts.max()))
    return f", with {' to '.join(ends)} maps for each packet" if len(counts) else ""


def finding(data: pd.DataFrame) -> str:
    """States the least and the greatest value of each of the first panels."""
    if not {"panel", "runs"} <= set(data.columns):
        return ""
    measured = data[data.runs.notna() & pd.to_numeric(data.value, errors="coerce").notna()]
    panels = list(measured.groupby("panel", sort=False))
    told = (_of_panel(rows) for _, rows in panels[:_MOST_PANELS_TOLD])
    if len(panels) == 1:
        return next(told)
    return " ".join(f"({letter}) {words}" for (letter, _), words in zip(panels, told, strict=False))


def _of_panel(rows: pd.DataFrame) -> str:
    rows = rows.astype({"value": float})
    factor, quantity = labels.unit(rows.metric.iloc[0], rows.value)

    def value(row: pd.Series) -> str:
        return table.rounded(row.value / factor)

    least, most = (rows.iloc[at] for at in (rows.value.argmin(), rows.value.argmax()))
    if len(rows) > 1 and value(least) == value(most):
        return f"{quantity} is {value(least)} throughout."
    return f"{quantity}: least {value(least)} ({_name(least)}), and most {value(most)} ({_name(most)})."


def _name(row: pd.Series) -> str:
    if isinstance(row.x, str):
        return str(row.series) if row.x in row.series else f"{row.series}, {row.x}"
    return f"{row.series}, {row.x_name}={table.significant(row.x)}"
