"""The results of "Efficient Intra-Operating System Protection Against Harmful DMAs" (FAST, 2015)."""

import math
from dataclasses import replace

import pandas as pd

from iommulab_analysis import series
from iommulab_analysis.catalogue import ledger
from iommulab_analysis.figures.chart import Chart
from iommulab_analysis.figures.tabular import Table
from iommulab_analysis.results import Results, Selection, having
from iommulab_analysis.tables import counted

_MODES = ("strict", "deferred")
# Each one's experiment and point, and the metric that its figure shows.
_BENCHMARKS: dict[str, tuple[str, dict[str, int], str]] = {
    "TCP stream": ("messages", {"MESSAGE_BYTES": 16384}, "throughput_bps"),
    "UDP RR": ("requests", {}, "latency_s"),
    "Apache 1 MB": ("web", {"FILE_BYTES": 2**20}, "transactions_per_s"),
    "Apache 1 KB": ("web", {"FILE_BYTES": 2**10}, "transactions_per_s"),
    "memcached": ("clients", {"CLIENTS": 16}, "transactions_per_s"),
}


def _of_mode(runs: pd.DataFrame, mode: str) -> pd.DataFrame:
    return runs[runs.VARIANT.isin([f"rbtree-{mode}", f"eiovar-{mode}"])]


def _first_trace(results: Results, runs: pd.DataFrame) -> pd.DataFrame:
    return series.searches(results, runs.sort_values("repetition").iloc[:1])


def fig3(results: Results) -> Chart:
    chart = Chart("fast15-fig3", results.select("fast15/searches", [], VARIANT="rbtree-strict"), panels=1)
    chart.spikes("allocation", "search_steps", _first_trace(results, chart.runs), "rbtree-strict")
    chart.remark_on("single_page_maps_percent")
    return chart


def _iterated(results: Results, mode: str) -> Selection:
    variants = [{"VARIANT": f"{allocator}-{mode}"} for allocator in ("rbtree", "eiovar")]
    return results.select_points("fast15/iterations", ["VARIANT", "EIOVAR_K"], variants)


def _by_capacity(results: Results, number: int, mode: str) -> Chart:
    metrics = ["throughput_bps", "freelist_hit_percent", "freelist_mean_ranges", "iova_search_steps"]
    metrics += ["freelist_peak_ranges"] if mode == "deferred" else []
    chart = Chart(f"fast15-fig{number}", _iterated(results, mode), len(metrics))
    if len(runs := series.by_iteration(results, chart.runs)):
        # The tree alone is as if k were 0.
        runs = runs.assign(k=runs.EIOVAR_K.map(lambda k: math.inf if k == "unbounded" else k).fillna(0))
    for metric in metrics:
        chart.lines("iteration", metric, runs, split=["k"], colour_by_split=True)
    return chart


def fig4(results: Results) -> Chart:
    return _by_capacity(results, 4, "strict")


def _cycles(results: Results, number: int, total: str, parts: dict[str, str]) -> Chart:
    chart = Chart(f"fast15-fig{number}", _iterated(results, "strict"), panels=2)
    for point in ({"VARIANT": "rbtree-strict"}, {"VARIANT": "eiovar-strict", "EIOVAR_K": "unbounded"}):
        runs = series.by_iteration(results, having(chart.runs, point))
        chart.stacks("iteration", total, parts, runs, title=point["VARIANT"])
    chart.share_y()
    return chart


def fig5(results: Results) -> Chart:
    parts = {"map_other_cycles_per_map": "other", "map_tables_cycles_per_map": "page tables"}
    parts |= {"allocator_lock_cycles_per_map": "lock", "alloc_cycles_per_map": "allocation"}
    return _cycles(results, 5, "map_cycles", parts)


def fig6(results: Results) -> Chart:
    parts = {"unmap_rest_cycles": "other", "unmap_tables_cycles_per_unmap": "page tables"}
    parts |= {"invalidation_cycles_per_unmap": "invalidation", "free_cycles_per_unmap": "freeing"}
    return _cycles(results, 6, "unmap_cycles", parts)


def fig7(results: Results) -> Chart:
    return _by_capacity(results, 7, "deferred")


def fig8(results: Results) -> Chart:
    chart = Chart("fast15-fig8", results.select_by_testbed("fast15/freelist", ["EIOVAR_K"]), panels=1)
    if len(runs := chart.runs):
        chart.lines("k", "throughput_bps", runs.assign(k=pd.to_numeric(runs.EIOVAR_K, errors="coerce")))
    return chart


def fig9(results: Results) -> Chart:
    selection = results.select("fast15/searches", ["EIOVAR_K"], VARIANT="eiovar-deferred")
    chart = Chart("fast15-fig9", selection, panels=3)
    for k in (64, 240, 250):
        trace = _first_trace(results, having(chart.runs, {"EIOVAR_K": k}))
        chart.spikes("allocation", "search_steps", trace, f"k = {k}")
    chart.share_y()
    return chart


def _benchmarks(results: Results) -> Selection:
    """For each NIC, which the column `subject` names."""
    each = {
        name: results.select_each("nic", f"fast15/{experiment}", ["VARIANT"], **point)
        for name, (experiment, point, _) in _BENCHMARKS.items()
    }
    runs = pd.concat(own.runs.assign(benchmark=name) for name, own in each.items())
    return replace(each["TCP stream"].with_omissions_of(each.values()), runs=runs, names_hardware=True)


def _nics(runs: pd.DataFrame) -> list[str]:
    return sorted(runs.subject.dropna().unique()) if len(runs) else []


def fig10(results: Results) -> Chart:
    selection = _benchmarks(results)
    nics = _nics(selection.runs)
    chart = Chart(
        "fast15-fig10", selection, len(nics) * len(_BENCHMARKS), min(max(len(nics), 2), 3), (2.3, 1.75)
    )
    for nic in nics:
        if counted.among(own := having(chart.runs, {"subject": nic})).empty:
            chart.draw_as_timed(own)
    for name, (_, _, metric) in _BENCHMARKS.items():
        for nic in nics:
            runs = having(chart.runs, {"subject": nic, "benchmark": name})
            chart.bars(metric, runs, title=f"{name}, {nic.partition(' (')[0]}")
    chart.name_bars_once()
    return chart


def table2(results: Results) -> Table:
    selection = _benchmarks(results)
    is_counted = counted.prevail(selection.runs)
    unit = "instructions" if is_counted else "cycles"
    note = f"Each pair of columns has the tree's median and then EiovaR's; alloc and free are in {unit}."
    if is_counted:
        note += " So is the cost, for each MiB of the stream and for each transaction of the others."
    table = Table("fast15-table2", selection, ["NIC", "Mode", "Benchmark"], note)
    pairs = {"Alloc": "alloc_cycles_per_map", "Search": "iova_search_steps"}
    pairs |= {"Free": "free_cycles_per_unmap", "Cost" if is_counted else "CPU %": "cpu_percent"}
    for row in [(nic, mode, name) for nic in _nics(table.runs) for mode in _MODES for name in _BENCHMARKS]:
        runs = having(table.runs, {"subject": row[0], "benchmark": row[2]})
        tree, eiovar = (having(runs, {"VARIANT": f"{own}-{row[1]}"}) for own in ("rbtree", "eiovar"))
        rate = "throughput_bps" if row[2] == "TCP stream" else "transactions_per_s"
        table.ratio(row, "EiovaR's speed-up", eiovar, tree, rate)
        for heading, metric in pairs.items():
            table.median(row, heading, tree, metric, ranged=False)
            table.median(row, f"{heading}, E.", eiovar, metric, ranged=False)
    return table.finish()


def fig11(results: Results) -> Chart:
    selection = results.select_by_testbed("fast15/messages", ["VARIANT", "MESSAGE_BYTES"])
    chart = Chart("fast15-fig11", selection, panels=4)
    for metric in ("throughput_bps", "cpu_percent"):
        for mode in _MODES:
            chart.lines("MESSAGE_BYTES", metric, _of_mode(chart.runs, mode), log_x=2)
    return chart


def fig12(results: Results) -> Chart:
    chart = Chart("fast15-fig12", results.select_by_testbed("fast15/clients", ["VARIANT", "CLIENTS"]), 2)
    for metric in ("transactions_per_s", "alloc_cycles_per_map"):
        chart.lines("CLIENTS", metric, chart.runs)
    return chart


def table3(results: Results) -> Table:
    why = "Published values only: measuring them takes a FreeBSD DUT, which iommulab cannot boot."
    table = Table("fast15-table3", Selection("", results.table.iloc[:0], why), ["FreeBSD"])
    for claim in ledger.of_figure(table.id):
        table.given((claim.statement,), "Published", claim.published_text)
    return table.finish()
