"""Draws the figures and tables of "vIOMMU: Efficient IOMMU Emulation" (USENIX ATC, 2011)."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from iommulab_analysis.figures.chart import Chart
from iommulab_analysis.figures.listed import Source
from iommulab_analysis.figures.tabular import Table
from iommulab_analysis.results import Selection, having
from iommulab_analysis.tables import counts

_SETTINGS = ("native", "samecore", "sidecore")
_PAPER_NAMES = {"magazine-strict": "strict", "magazine-percpu": "deferred"}
# The most stale mappings, and their longest life, from section 6.1.
_BOUNDS = {
    "strict": ("0", "0"),
    "shared": ("0", "0"),
    "async": ("32; guest 160", "ns; sidecore µs"),
    "deferred": ("32; guest 282", "10 ms; guest 20"),
    "opt256": ("256", "10 ms"),
    "opt4096": ("4,096", "10 ms"),
    "off": ("all", "unbounded"),
}


def _configurations(source: Source) -> Selection:
    """Selects the runs, and gives each the paper's name for its configuration, from the safest on."""
    selection = source.results.select(source.experiment, ["VARIANT", "QUOTA", "SETTING"])
    names = [
        f"opt{run.QUOTA:.0f}" if run.VARIANT == "optimistic" else _PAPER_NAMES.get(run.VARIANT, run.VARIANT)
        for run in selection.runs.itertuples()
    ]
    order = [name for name in dict.fromkeys([*_BOUNDS, *names]) if name in names]
    return replace(selection, runs=selection.runs.assign(configuration=pd.Categorical(names, order)))


def _timed_guests(runs: pd.DataFrame) -> pd.DataFrame:
    """Selects the guests' runs if they have times and the native ones, which are their base, have none."""
    has_only_count = counts.without_times(runs)
    return runs[~has_only_count & has_only_count.any()]


def table1(source: Source) -> Table:
    selection = _configurations(source)
    guests = _timed_guests(selection.runs)
    note = "Throughput in percent of native off, which in the paper is the line's rate."
    if counts.without_times(selection.runs).any():
        note = "Native has its instructions, and a guest its throughput, each in percent of its own off."
    table = Table(source.id, selection, ["Setting"], note)
    for setting in _SETTINGS:
        base = having(table.runs, {"SETTING": setting if len(guests) else "native", "configuration": "off"})
        for name in ("strict", "deferred", "opt256", "opt4096"):
            cell_runs = having(table.runs, {"SETTING": setting, "configuration": name})
            table.ratio((setting,), name, cell_runs, base, "throughput_bps", scale=100)
    return table.finish()


def table2(source: Source) -> Table:
    note = "The paper's bounds on stale mappings, beside the most and the longest, in ms, that Linux counted."
    table = Table(source.id, _configurations(source), ["Configuration"], note)
    for name, (most, longest) in _BOUNDS.items():
        table.given((name,), "Paper: most", most)
        table.given((name,), "Paper: longest", longest)
        for setting in _SETTINGS:
            cell_runs = having(table.runs, {"SETTING": setting, "configuration": name})
            table.median((name,), f"{setting}: most", cell_runs, "stale_mappings_peak", ranged=False)
            table.median((name,), f"{setting}: ms", cell_runs, "stale_window_s", scale=1e3, ranged=False)
        cell_runs = having(table.runs, {"SETTING": "native", "configuration": name})
        table.median((name,), "Reuse %", cell_runs, "reuse_hit_percent", ranged=False)
    return table.finish()


def fig2(source: Source) -> Chart:
    selection = source.results.select(source.experiment, ["SETTING"])
    guests = _timed_guests(selection.runs)
    groups = [guests, selection.runs.drop(guests.index)] if len(guests) else [selection.runs]
    chart = Chart(source.id, selection, 2 * len(groups))
    for runs in groups:
        # Under caching mode a map is followed by an invalidation, which the kernel counts with its tables.
        parts = {"map_logic_cycles": "logic", "map_tables_cycles_per_map": "page tables, invalidation"}
        chart.stacks("SETTING", "map_cycles", parts, runs)
        parts = {"unmap_logic_cycles": "logic", "invalidation_cycles_per_unmap": "invalidation"}
        chart.stacks("SETTING", "unmap_cycles", parts, runs)
    return chart


def _normalised(source: Source, metric: str) -> Chart:
    chart = Chart(source.id, _configurations(source), panels=3)
    runs, native = chart.runs, having(chart.runs, {"SETTING": "native"})
    off = having(native, {"configuration": "off"}).drop(columns="configuration")
    chart.ratios("configuration", metric, off, f"{metric}_against_native_off", runs, by="SETTING")
    if len(guests := _timed_guests(runs)):
        guests_off = having(guests, {"configuration": "off"}).drop(columns="configuration")
        chart.ratios("configuration", metric, guests_off, f"{metric}_against_own_off", guests, by="SETTING")
    else:
        chart.ratios("configuration", metric, native, f"{metric}_against_native", runs, by="SETTING")
    polled = having(runs, {"SETTING": "sidecore"})
    useful = polled.get("sidecore_useful_percent", float("nan"))
    poller = polled.assign(SETTING="the sidecore's useful work", cpu_percent=useful)
    busy = pd.concat([guests if len(guests) else runs, poller])
    chart.lines("configuration", "cpu_percent", busy, by="SETTING")
    return chart


def fig3(source: Source) -> Chart:
    return _normalised(source, "throughput_bps")


def fig4(source: Source) -> Chart:
    return _normalised(source, "latency_s")


def transactions(source: Source) -> Chart:
    return _normalised(source, "transactions_per_s")


def table3(source: Source) -> Table:
    selection = source.results.select(source.experiment, ["SETTING", "CORES"])
    table = Table(source.id, selection, ["Setting"], "One TCP stream, under strict.")
    for setting in _SETTINGS[1:]:
        one, two = (having(table.runs, {"SETTING": setting, "CORES": cores}) for cores in (1, 2))
        table.median((setting,), "One vCPU (Mb/s)", one, "throughput_bps", scale=1e-6)
        table.median((setting,), "Two vCPUs (Mb/s)", two, "throughput_bps", scale=1e-6)
        table.ratio((setting,), "Two against one", two, one, "throughput_bps")
    return table.finish()


def _sidecore_name(run: Mapping[str, Any]) -> str:
    words = [run["SETTING"]]
    if run.get("SIDECORE_CPU") == "far":
        words.append("far")
    if run.get("SIDECORE_SLEEP_US", 0) > 0:
        words.append("sleeping")
    return ", ".join(words)


def fig7(source: Source) -> Chart:
    chart = source.chart(["SETTING", "SIDECORE_CPU", "SIDECORE_SLEEP_US"], panels=2)
    names = [_sidecore_name(run) for run in chart.runs.to_dict("records")]
    for metric in ("map_and_unmap_cycles", "throughput_bps"):
        chart.bars(metric, chart.runs.assign(SETTING=names), by="SETTING")
    return chart
