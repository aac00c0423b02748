"""The figures and tables of "vIOMMU: Efficient IOMMU Emulation" (USENIX ATC, 2011)."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from iommulab_analysis.figures.chart import Chart
from iommulab_analysis.figures.tabular import Table
from iommulab_analysis.results import Results, Selection, having
from iommulab_analysis.tables import counted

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


def _configurations(results: Results, experiment: str) -> Selection:
    """With the paper's name for each run's configuration, from the safest to the riskiest."""
    selection = results.select(f"atc11/{experiment}", ["VARIANT", "QUOTA", "SETTING"])
    names = [
        f"opt{run.QUOTA:.0f}" if run.VARIANT == "optimistic" else _PAPER_NAMES.get(run.VARIANT, run.VARIANT)
        for run in selection.runs.itertuples()
    ]
    order = [name for name in dict.fromkeys([*_BOUNDS, *names]) if name in names]
    return replace(selection, runs=selection.runs.assign(configuration=pd.Categorical(names, order)))


def _timed_guests(runs: pd.DataFrame) -> pd.DataFrame:
    """KVM guests cannot be counted. Where the native runs are, a guest's base is its own `off`."""
    own = counted.among(runs)
    return runs.drop(own.index) if len(own) else own


def table1(results: Results) -> Table:
    selection = _configurations(results, "stream")
    guests = _timed_guests(selection.runs)
    drawn = "Work for each instruction" if counted.prevail(selection.runs) else "Throughput"
    note = f"{drawn} in percent of native off, which in the paper is the line's rate."
    if len(guests):
        note += " The guests are timed, and have their throughput in percent of their own off."
    table = Table("atc11-table1", selection, ["Setting"], note)
    table.draw_as_timed(guests)
    for setting in _SETTINGS:
        base = having(table.runs, {"SETTING": setting if len(guests) else "native", "configuration": "off"})
        for name in ("strict", "deferred", "opt256", "opt4096"):
            own = having(table.runs, {"SETTING": setting, "configuration": name})
            table.ratio((setting,), name, own, base, "throughput_bps", scale=100)
    return table.finish()


def table2(results: Results) -> Table:
    note = "The paper's bounds on stale mappings, beside the most and the longest, in ms, that Linux counted."
    table = Table("atc11-table2", _configurations(results, "cycles"), ["Configuration"], note)
    for name, (most, longest) in _BOUNDS.items():
        table.given((name,), "Paper: most", most)
        table.given((name,), "Paper: longest", longest)
        for setting in _SETTINGS:
            own = having(table.runs, {"SETTING": setting, "configuration": name})
            table.median((name,), f"{setting}: most", own, "stale_mappings_peak", ranged=False)
            table.median((name,), f"{setting}: ms", own, "stale_window_s", scale=1e3, ranged=False)
        own = having(table.runs, {"SETTING": "native", "configuration": name})
        table.median((name,), "Reuse %", own, "reuse_hit_percent", ranged=False)
    return table.finish()


def fig2(results: Results) -> Chart:
    selection = results.select("atc11/cycles", ["SETTING"], VARIANT="magazine-strict")
    guests = _timed_guests(selection.runs)
    groups = [guests, counted.among(selection.runs)] if len(guests) else [selection.runs]
    chart = Chart("atc11-fig2", selection, 2 * len(groups))
    if len(guests):
        chart.draw_as_timed(guests)
    for runs in groups:
        # Under caching mode a map is followed by an invalidation, which the kernel counts with its tables.
        parts = {"map_logic_cycles": "logic", "map_tables_cycles_per_map": "page tables, invalidation"}
        chart.stacks("SETTING", "map_cycles", parts, runs)
        parts = {"unmap_logic_cycles": "logic", "invalidation_cycles_per_unmap": "invalidation"}
        chart.stacks("SETTING", "unmap_cycles", parts, runs)
    return chart


def _normalised(results: Results, number: int, experiment: str, metric: str) -> Chart:
    chart = Chart(f"atc11-fig{number}", _configurations(results, experiment), panels=3)
    runs, native = chart.runs, having(chart.runs, {"SETTING": "native"})
    off = having(native, {"configuration": "off"}).drop(columns="configuration")
    chart.ratios("configuration", metric, off, f"{metric}_against_native_off", runs, by="SETTING")
    if len(guests := _timed_guests(runs)):
        chart.draw_as_timed(guests)
        own_off = having(guests, {"configuration": "off"}).drop(columns="configuration")
        chart.ratios("configuration", metric, own_off, f"{metric}_against_own_off", guests, by="SETTING")
    else:
        chart.ratios("configuration", metric, native, f"{metric}_against_native", runs, by="SETTING")
    polled = having(runs, {"SETTING": "sidecore"})
    useful = polled.get("sidecore_useful_percent", float("nan"))
    poller = polled.assign(SETTING="the sidecore's useful work", cpu_percent=useful)
    busy = pd.concat([guests if len(guests) else runs, poller])
    chart.lines("configuration", "cpu_percent", busy, by="SETTING")
    return chart


def fig3(results: Results) -> Chart:
    return _normalised(results, 3, "stream", "throughput_bps")


def fig4(results: Results) -> Chart:
    return _normalised(results, 4, "latency", "latency_s")


def fig5(results: Results) -> Chart:
    return _normalised(results, 5, "oltp", "transactions_per_s")


def fig6(results: Results) -> Chart:
    return _normalised(results, 6, "apache", "transactions_per_s")


def table3(results: Results) -> Table:
    selection = results.select("atc11/vcpus", ["SETTING", "CORES"])
    table = Table("atc11-table3", selection, ["Setting"], "One TCP stream, under strict.")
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


def fig7(results: Results) -> Chart:
    selection = results.select("atc11/sidecore", ["SETTING", "SIDECORE_CPU", "SIDECORE_SLEEP_US"])
    chart = Chart("atc11-fig7", selection, panels=2)
    names = [_sidecore_name(run) for run in chart.runs.to_dict("records")]
    for metric in ("map_and_unmap_cycles", "throughput_bps"):
        chart.bars(metric, chart.runs.assign(SETTING=names), by="SETTING")
    return chart
