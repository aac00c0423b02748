"""Draws the results of "Efficient Intra-Operating System Protection Against Harmful DMAs" (FAST, 2015)."""

import math
from dataclasses import replace

import pandas as pd

from iommulab_analysis import series
from iommulab_analysis.catalogue import ledger
from iommulab_analysis.figures.chart import Chart
from iommulab_analysis.figures.listed import Source
from iommulab_analysis.figures.tabular import Table
from iommulab_analysis.results import Results, Selection, having
from iommulab_analysis.tables import counts

# The tree's variant and EiovaR's, in each of the paper's modes.
_MODES = {"strict": ("rbtree-strict", "eiovar-strict"), "deferred": ("rbtree-deferred", "eiovar-deferred")}
# Each one's place among the row's experiments, what sets it apart there, and the metric that is drawn.
_BENCHMARKS: dict[str, tuple[int, dict[str, int], str]] = {
    "TCP stream": (0, {}, "throughput_bps"),
    "UDP RR": (1, {}, "latency_s"),
    "Apache 1 MB": (2, {"FILE_BYTES": 2**20}, "transactions_per_s"),
    "Apache 1 KB": (2, {"FILE_BYTES": 2**10}, "transactions_per_s"),
    "memcached": (3, {}, "transactions_per_s"),
}


def _first_trace(results: Results, runs: pd.DataFrame) -> pd.DataFrame:
    return series.searches(results, runs.sort_values("repetition").iloc[:1])


def fig3(source: Source) -> Chart:
    chart = source.chart([], panels=1)
    (variant,) = source.row.values_of("VARIANT")
    chart.spikes("allocation", "search_steps", _first_trace(source.results, chart.runs), str(variant))
    chart.remark_on("single_page_maps_percent")
    return chart


def by_capacity(source: Source, *more: str) -> Chart:
    metrics = ["throughput_bps", "freelist_hit_percent", "freelist_mean_ranges", "iova_search_steps", *more]
    chart = source.chart(["VARIANT", "EIOVAR_K"], len(metrics))
    if len(runs := series.by_iteration(source.results, chart.runs)):
        # The tree alone is as if k were 0.
        capacities = runs.reindex(columns=["EIOVAR_K"]).EIOVAR_K
        runs = runs.assign(
            k=capacities.map(lambda capacity: math.inf if capacity == "unbounded" else capacity).fillna(0)
        )
    for metric in metrics:
        chart.lines("iteration", metric, runs, split=["k"], colour_by_split=True)
    return chart


def _cycles(source: Source, total: str, parts: dict[str, str]) -> Chart:
    chart = source.chart(["VARIANT", "EIOVAR_K"], panels=2)
    for variant, runs in zip(source.row.values_of("VARIANT"), source.by_choice(chart.runs), strict=True):
        chart.stacks("iteration", total, parts, series.by_iteration(source.results, runs), title=str(variant))
    chart.share_y()
    return chart


def fig5(source: Source) -> Chart:
    parts = {"map_other_cycles_per_map": "other", "map_tables_cycles_per_map": "page tables"}
    parts |= {"allocator_lock_cycles_per_map": "lock", "alloc_cycles_per_map": "allocation"}
    return _cycles(source, "map_cycles", parts)


def fig6(source: Source) -> Chart:
    parts = {"unmap_rest_cycles": "other", "unmap_tables_cycles_per_unmap": "page tables"}
    parts |= {"invalidation_cycles_per_unmap": "invalidation", "free_cycles_per_unmap": "freeing"}
    return _cycles(source, "unmap_cycles", parts)


def fig7(source: Source) -> Chart:
    return by_capacity(source, "freelist_peak_ranges")


def fig8(source: Source) -> Chart:
    chart = source.chart_by_testbed(["EIOVAR_K"], panels=1)
    if len(runs := chart.runs):
        chart.lines("k", "throughput_bps", runs.assign(k=pd.to_numeric(runs.EIOVAR_K, errors="coerce")))
    return chart


def fig9(source: Source) -> Chart:
    capacities = source.row.values_of("EIOVAR_K")
    chart = source.chart(["EIOVAR_K"], len(capacities))
    for capacity in capacities:
        trace = _first_trace(source.results, having(chart.runs, {"EIOVAR_K": capacity}))
        chart.spikes("allocation", "search_steps", trace, f"k = {capacity}")
    chart.share_y()
    return chart


def _benchmarks(source: Source) -> Selection:
    """Selects the runs of every benchmark on each NIC, which the column `subject` names."""
    selections = {
        name: source.results.select_each("nic", source.row.experiments[place], ["VARIANT"], **point)
        for name, (place, point, _) in _BENCHMARKS.items()
    }
    runs = pd.concat(selection.runs.assign(benchmark=name) for name, selection in selections.items())
    first, *others = selections.values()
    return replace(first.with_omissions_of(others), runs=runs, names_hardware=True)


def _nics(runs: pd.DataFrame) -> list[str]:
    return sorted(runs.subject.dropna().unique()) if len(runs) else []


def fig10(source: Source) -> Chart:
    selection = _benchmarks(source)
    nics = _nics(selection.runs)
    chart = Chart(source.id, selection, len(nics) * len(_BENCHMARKS), min(max(len(nics), 2), 3), (2.3, 1.75))
    for name, (_, _, metric) in _BENCHMARKS.items():
        for nic in nics:
            runs = having(chart.runs, {"subject": nic, "benchmark": name})
            chart.bars(metric, runs, title=f"{name}, {nic.partition(' (')[0]}")
    chart.name_bars_once()
    return chart


def table2(source: Source) -> Table:
    selection = _benchmarks(source)
    unit = "cycles"
    if counts.without_times(selection.runs).any():
        unit = "instructions where a row has a cost, which is that of a MiB of the stream or of a transaction"
    note = f"Each pair of columns has the tree's median and then EiovaR's; alloc and free are in {unit}."
    table = Table(source.id, selection, ["NIC", "Mode", "Benchmark"], note)
    pairs = {"Alloc": "alloc_cycles_per_map", "Search": "iova_search_steps", "Free": "free_cycles_per_unmap"}
    for row in [(nic, mode, name) for nic in _nics(table.runs) for mode in _MODES for name in _BENCHMARKS]:
        of_nic = having(table.runs, {"subject": row[0]})
        runs = having(of_nic, {"benchmark": row[2]})
        tree, eiovar = (having(runs, {"VARIANT": variant}) for variant in _MODES[row[1]])
        rate = "throughput_bps" if row[2] == "TCP stream" else "transactions_per_s"
        is_timed = not counts.without_times(of_nic).any()
        table.ratio(row, "EiovaR's speed-up" if is_timed else "Cost, E. over tree", eiovar, tree, rate)
        for heading, metric in (pairs | ({"CPU %": "cpu_percent"} if is_timed else {"Cost": rate})).items():
            table.median(row, heading, tree, metric, ranged=False)
            table.median(row, f"{heading}, E.", eiovar, metric, ranged=False)
    return table.finish()


def fig11(source: Source) -> Chart:
    selection = source.results.select_by_testbed(source.experiment, ["VARIANT", "MESSAGE_BYTES"])
    metrics = counts.distinct(selection.runs, ["throughput_bps", "cpu_percent"])
    chart = Chart(source.id, selection, len(metrics) * len(_MODES))
    for metric in metrics:
        for variants in _MODES.values():
            chart.lines("MESSAGE_BYTES", metric, chart.runs[chart.runs.VARIANT.isin(variants)], log_x=2)
    return chart


def fig12(source: Source) -> Chart:
    return source.lines("CLIENTS", "transactions_per_s", "alloc_cycles_per_map")


def table3(source: Source) -> Table:
    why = "Published values only: measuring them takes a FreeBSD DUT, which iommulab cannot boot."
    table = Table(source.id, Selection("", source.results.table.iloc[:0], why), ["FreeBSD"])
    for claim in ledger.of_figure(table.id):
        table.given((claim.statement,), "Published", claim.published_text)
    return table.finish()
