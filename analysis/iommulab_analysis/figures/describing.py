"""A figure in words: the conditions of its runs, and what it shows."""

import pandas as pd

from iommulab_analysis.figures import labels
from iommulab_analysis.tables import table

_STATED = ("SETTING", "RATE", "PACE_GBPS", "DROP_PERCENT", "STREAMS", "BLOCK_BYTES", "QUEUE_DEPTH")
_LAYOUTS = {
    "own": "the driver's own buffers",
    "page": "a page for each buffer",
    "half-page": "two buffers in each of page_pool's pages",
}
_MOST_LINES_TOLD, _MOST_PANELS_TOLD = 3, 2
_MOST_POINTS_TOLD = 20  # the two ends say little of a longer trace
_HIDDEN_SHARE = 0.1  # of a line's greatest value


def conditions(runs: pd.DataFrame) -> str:
    """What sets these runs apart from others of the same variant."""
    if runs.empty:
        return ""

    def distinct(name: str) -> list[str]:
        return list(map(table.plain, runs[name].dropna().unique())) if name in runs else []

    is_disk = "disk" in distinct("TEST_DEVICE")
    fixed = [
        f"{name}={found[0]}"
        for name in _STATED
        if len(found := distinct(name)) == 1 and runs[name].notna().all()
    ]
    parts = {
        "Experiment": " ".join(
            [", ".join(distinct("experiment")), *(own for own in fixed if own != "SETTING=native")]
        ),
        "Kernel": ", ".join(filter(None, distinct("kernel_label"))),
        "Disk" if is_disk else "NIC": ", ".join(distinct("driver")),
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
    """A layout can keep its pages mapped at one MTU, and map for each packet at another."""
    counts = runs.reindex(columns=["maps_per_packet"]).maps_per_packet.dropna()
    ends = dict.fromkeys(f"{count:.2f}" for count in (counts.min(), counts.max()))
    return f", with {' to '.join(ends)} maps for each packet" if len(counts) else ""


def finding(data: pd.DataFrame, is_counted: bool) -> str:
    """A sentence for each of the first panels."""
    if not {"panel", "runs"} <= set(data.columns):
        return ""
    measured = data[data.runs.notna() & pd.to_numeric(data.value, errors="coerce").notna()]
    panels = list(measured.groupby("panel", sort=False))
    told = (_of_panel(own, is_counted) for _, own in panels[:_MOST_PANELS_TOLD])
    if len(panels) == 1:
        return next(told)
    return " ".join(f"({letter}) {words}" for (letter, _), words in zip(panels, told, strict=False))


def _of_panel(rows: pd.DataFrame, is_counted: bool) -> str:
    rows = rows.astype({"value": float})
    factor, quantity = labels.unit(rows.metric.iloc[0], rows.value, is_counted)
    quantity = labels.in_instructions(quantity) if is_counted else quantity

    def value(row: pd.Series) -> str:
        return table.rounded(row.value / factor)

    places = pd.to_numeric(rows.x, errors="coerce")
    lines = list(rows.assign(place=places).sort_values("place").groupby("series", sort=False))
    is_sweep = places.notna().all() and all(1 < len(own) <= _MOST_POINTS_TOLD for _, own in lines)
    if is_sweep and len(lines) <= _MOST_LINES_TOLD:
        across_factor, across = labels.unit(rows.x_name.iloc[0], places, is_counted)
        first, last = (table.rounded(own / across_factor) for own in (places.min(), places.max()))
        ends = ", and ".join(f"{_course(own.value / factor)} for {name}" for name, own in lines)
        return f"{quantity} goes from {ends}, as {_within_sentence(across)} goes from {first} to {last}."
    least, most = (rows.iloc[at] for at in (rows.value.argmin(), rows.value.argmax()))
    if len(rows) > 1 and value(least) == value(most):
        return f"{quantity} is {value(least)} throughout."
    return f"{quantity}: least {value(least)} ({_name(least)}), and most {value(most)} ({_name(most)})."


def _course(values: pd.Series) -> str:
    """A line's ends, and the peak or dip between them that they would hide."""
    first, last = values.iloc[0], values.iloc[-1]
    beyond = (values - values.clip(min(first, last), max(first, last))).abs()
    is_hidden = beyond.max() > _HIDDEN_SHARE * values.abs().max()
    through = f" through {table.rounded(values.iloc[beyond.argmax()])}" if is_hidden else ""
    return f"{table.rounded(first)}{through} to {table.rounded(last)}"


def _within_sentence(label: str) -> str:
    return label[0].lower() + label[1:] if label[1:2].islower() else label


def _name(row: pd.Series) -> str:
    is_named = isinstance(row.x, str) and row.x not in row.series
    return f"{row.series}, {row.x}" if is_named else str(row.series)
