"""Draws the figures of PeerJ'23, "Overcoming the IOTLB wall for multi-100-Gbps Linux-based networking"."""

from dataclasses import replace

import pandas as pd

from iommulab_analysis import series
from iommulab_analysis.catalogue import variants
from iommulab_analysis.figures.chart import Chart
from iommulab_analysis.figures.listed import Source

_MISSES, _THROUGHPUT = "iotlb_misses_per_mib", "throughput_bps"


def _translated(runs: pd.DataFrame) -> pd.DataFrame:
    """Leaves out the runs without translation, which have no misses to draw."""
    return runs[~runs.iommu_mode.isin(variants.BASELINES)]


def fig1(source: Source) -> Chart:
    return source.lines("RATE", _THROUGHPUT, "cpu_percent", shown_as="offered_bps")


def drop_and_misses(source: Source) -> Chart:
    chart = source.chart_by_testbed(["VARIANT", "RATE"], panels=2)
    chart.drop_against_off("offered_bps")
    chart.lines("offered_bps", _MISSES, _translated(chart.runs))
    return chart


def fig4(source: Source) -> Chart:
    chart = source.chart_by_testbed(["VARIANT", "RATE", "MTU"], panels=1)
    chart.lines("MTU", _MISSES, chart.runs, split=["RATE"])
    return chart


def throughput_over_mtu(source: Source) -> Chart:
    return source.lines("MTU", _THROUGHPUT)


def fig6(source: Source) -> Chart:
    chart = source.chart_by_testbed(["VARIANT", "RATE", "MTU", "LRO"], panels=2)
    overloaded = chart.runs[chart.runs.offered_bps == chart.runs.link_bps]
    chart.lines("MTU", _MISSES, _translated(chart.runs), split=["RATE", "LRO"])
    chart.lines("MTU", _THROUGHPUT, overloaded, split=["LRO"])
    return chart


def fig7(source: Source) -> Chart:
    chart = source.chart_by_testbed(["VARIANT", "MTU", "TSO"], panels=2)
    chart.lines("MTU", _THROUGHPUT, chart.runs, split=["TSO"])
    chart.lines("MTU", _MISSES, _translated(chart.runs), split=["TSO"])
    return chart


def fig8(source: Source) -> Chart:
    chart = Chart(source.id, source.results.select_each("cpu", source.experiment, ["VARIANT", "MTU"]), 2)
    chart.lines("MTU", _THROUGHPUT, chart.runs, split=["subject"])
    chart.lines("MTU", _MISSES, _translated(chart.runs), split=["subject"])
    return chart


def fig9(source: Source) -> Chart:
    selection = source.results.select_each("cpu", source.experiment, ["VARIANT", "MTU", "LRO"])
    chart = Chart(source.id, selection, panels=2)
    for runs in source.by_choice(chart.runs):
        chart.lines("MTU", _THROUGHPUT, runs, split=["subject", "LRO"])
    return chart


def fig10(source: Source) -> Chart:
    chart = Chart(source.id, source.results.select_each("nic", source.experiment, ["MTU"]), panels=1)
    chart.lines("MTU", _MISSES, chart.runs, split=["subject"], colour_by_split=True)
    return chart


def fig11(source: Source) -> Chart:
    return source.lines("DROP_PERCENT", _MISSES, "tcp_retransmit_percent")


def fig12(source: Source) -> Chart:
    memcached, iperf = source.row.experiments
    selection = source.results.select_by_testbed(memcached, ["VARIANT", "MTU"])
    if len(runs := selection.runs):
        testbeds = runs[["campaign", "testbed_id", "kernel_id"]].drop_duplicates().to_dict("records")
        baselines = [source.results.select(iperf, ["VARIANT", "MTU"], **testbed) for testbed in testbeds]
        streams = [baseline.runs.assign(subject="iperf2") for baseline in baselines]
        runs = pd.concat([runs.assign(subject="memcached by " + runs.workload_tool), *streams])
        selection = replace(selection.with_omissions_of(baselines), runs=runs)
    chart = Chart(source.id, selection, panels=2)
    chart.lines("MTU", _MISSES, _translated(chart.runs), split=["subject"], colour_by_split=True)
    chart.lines("MTU", _THROUGHPUT, chart.runs, split=["subject"], colour_by_split=True)
    return chart


def fig13(source: Source) -> Chart:
    return source.lines("RATE", _THROUGHPUT, shown_as="offered_bps")


def fig14(source: Source) -> Chart:
    chart = source.chart_by_testbed(["VARIANT", "MTU"], panels=2)
    chart.lines("MTU", _THROUGHPUT, chart.runs)
    chart.lines("MTU", _MISSES, _translated(chart.runs))
    return chart


def fig15(source: Source) -> Chart:
    chart = source.chart_by_testbed(["VARIANT"], panels=1)
    costs = series.page_cost_distribution(source.results, chart.runs)
    chart.lines("page_cost_s", "pages_percent", costs, log_x=10)
    return chart


def fig16(source: Source) -> Chart:
    pools = ["HUGE_POOL", "HUGE_ORDERED"]
    chart = source.chart_by_testbed(pools, panels=2)
    windows = series.over_time(source.results, chart.runs)
    for metric in (_MISSES, "rx_bps"):
        chart.lines("elapsed", metric, windows, split=pools, colour_by_split=True)
    return chart


def fig19(source: Source) -> Chart:
    selection = source.results.select_by_testbed(source.experiment, ["FRAME_BYTES", "PAGE_KIB"])
    metrics = [_THROUGHPUT, "latency_s", _MISSES]
    if "offered_packets_per_s" in selection.runs and selection.runs.offered_packets_per_s.notna().any():
        metrics += ["offered_percent", "forwarded_percent"]
    chart = Chart(source.id, selection, len(metrics))
    for metric in metrics:
        chart.lines("FRAME_BYTES", metric, chart.runs, split=["PAGE_KIB"], colour_by_split=True)
    return chart


def iotlb_size(source: Source) -> Chart:
    selection = source.results.select_by_testbed(source.experiment, ["VARIANT", "PAGE_POOL", "IOTLB_ENTRIES"])
    curves = series.misses_by_iotlb_size(source.results, selection.runs)
    # The size goes across, and so is none of the figure's conditions.
    chart = Chart(source.id, replace(selection, runs=selection.runs.drop(columns="iotlb_entries")), panels=1)
    chart.lines("iotlb_entries", _MISSES, curves, split=["PAGE_POOL"], log_x=2)
    return chart


def iotlb_wall(source: Source) -> Chart:
    chart = source.chart(["VARIANT", "MTU"], panels=2)
    chart.lines("MTU", "knee_bps", chart.runs)
    # Each search takes its own path, so one is drawn for each point.
    probes = series.knee_probes(source.results, chart.runs.sort_values("repetition").drop_duplicates("point"))
    chart.lines("offered_bps", _THROUGHPUT, probes, split=["MTU"])
    return chart
