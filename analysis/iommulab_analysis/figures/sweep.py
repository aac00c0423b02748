"""Draws a figure for any sweep, with no code written for it."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from iommulab_analysis.catalogue import metrics
from iommulab_analysis.figures.chart import Chart
from iommulab_analysis.results import Results
from iommulab_analysis.tables import counts, table

PREFIX = "sweep-"  # of its id
_USUAL_METRICS = (
    *("iops", "transactions_per_s", "throughput_bps", "latency_s", "cpu_percent"),
    *("iotlb_misses_per_mib", "iotlb_invalidations_per_mib"),
)
_MOST_METRICS, _MOST_SERIES, _MOST_PANELS = 4, 8, 12


def identifier(experiment: str) -> str:
    """Makes a figure's id that is safe as a file's name, since an experiment's name can be any text."""
    plain = re.sub(r"[^A-Za-z0-9-]+", "-", experiment).strip("-")[:60]
    is_whole = plain == experiment.replace("/", "-")
    return (
        f"{PREFIX}{plain}"
        if is_whole
        else f"{PREFIX}{plain}-{hashlib.sha256(repr(experiment).encode()).hexdigest()[:6]}"
    )


def figure(results: Results, experiment: str, drawn: Sequence[str] = ()) -> Chart:
    """Draws a sweep. The number with the most values goes across, and other variables part the series."""
    variables = results.table.attrs["variables"]
    selection = results.select_by_testbed(experiment, [*variables, "kernel_id"])
    runs = selection.runs.assign(VARIANT=selection.runs.VARIANT.fillna("current"))
    measured = counts.distinct(runs, drawn) or _metrics(results, runs)
    if not measured:
        why = selection.why_empty or "Its runs have no metric."
        return Chart(identifier(experiment), replace(selection, runs=runs.iloc[:0], why_empty=why), 1)
    swept = _swept(runs, [*variables, "kernel_label"])  # two builds may share a name
    numbers = [name for name in swept if _are_numbers(runs[name])]
    across = max(numbers, key=lambda name: runs[name].nunique(), default=None)
    parted = [name for name in swept if name != across]
    groups = _groups(runs, parted, across)
    panels = [(metric, *group) for metric in measured[: len(drawn) or _MOST_METRICS] for group in groups]

    chart = Chart(identifier(experiment), replace(selection, runs=runs), min(len(panels), _MOST_PANELS))
    for metric, title, panel_runs, split in panels[:_MOST_PANELS]:
        if across:
            panel_runs = panel_runs.assign(**{across: pd.to_numeric(panel_runs[across])})
            is_wide = (
                panel_runs[across].min() > 0 and panel_runs[across].max() >= 32 * panel_runs[across].min()
            )
            is_alone = bool(split) and panel_runs.VARIANT.nunique() == 1
            chart.lines(
                across,
                metric,
                panel_runs,
                split,
                2 if is_wide else None,
                colour_by_split=is_alone,
                title=title,
            )
        else:
            names = panel_runs[["VARIANT", *split]].map(table.plain).agg(", ".join, axis=1)
            chart.bars(metric, panel_runs.assign(configuration=names), "configuration", title)
    if absent := [name for name in measured if name not in {panel[0] for panel in panels[:_MOST_PANELS]}]:
        chart.remark(f"Not drawn: {', '.join(absent)}.")
    if len(panels) > _MOST_PANELS:
        chart.remark(f"These are the first {_MOST_PANELS} of {len(panels)} panels.")
    return chart


def _are_numbers(values: pd.Series) -> bool:
    """Says whether all are numbers. The version 6.10 is none, since an axis would put it with 6.1."""
    numbers = pd.to_numeric(values, errors="coerce")
    is_same = numbers.map(table.plain) == values.map(table.plain)
    return bool(numbers.notna().all() and is_same.all())


def _metrics(results: Results, runs: pd.DataFrame) -> list[str]:
    """Chooses the metrics to draw. Those that the script printed itself come first."""
    printed = [name for name in results.table.attrs["metrics"] if name not in metrics.DECLARED]
    wanted = counts.distinct(runs, [*printed, *_USUAL_METRICS])
    return [name for name in wanted if name in runs and runs[name].notna().any()]


def _swept(runs: pd.DataFrame, variables: Sequence[str]) -> list[str]:
    """Names the swept variables, but for the variant and for what follows from those before it."""
    found = ["VARIANT"]
    for name in variables:
        if (
            name not in found
            and len(runs)
            and runs.groupby(found, dropna=False)[name].nunique(dropna=False).max() > 1
        ):
            found.append(name)
    return found[1:]


def _groups(
    runs: pd.DataFrame, parted: list[str], across: str | None
) -> list[tuple[str, pd.DataFrame, list[str]]]:
    """Gives each panel's title, runs and further columns of its series. A crowded one is parted."""
    runs = runs.assign(
        **{
            name: runs[name].map(lambda value: "unset" if pd.isna(value) else table.plain(value))
            for name in parted
        }
    )
    most, split = _MOST_SERIES * (1 if across else 2), list(parted)
    while split and len(runs[["VARIANT", *split]].drop_duplicates()) > most:
        split.pop()
    apart = parted[len(split) :]
    groups = runs.groupby(apart, sort=False) if apart else [((), runs)]
    found = []
    for values, panel_runs in groups:
        title = " ".join(f"{name}={value}" for name, value in zip(apart, values, strict=True))
        variants = list(panel_runs.VARIANT.unique())
        found += [
            (title, panel_runs[panel_runs.VARIANT.isin(variants[at : at + most])], split)
            for at in range(0, len(variants), most)
        ]
    return found
