"""The figures of "Overcoming the IOTLB wall for multi-100-Gbps Linux-based networking" (PeerJ CS, 2023)."""

from dataclasses import replace

import pandas as pd

from iommulab_analysis import series
from iommulab_analysis.figures.chart import Chart
from iommulab_analysis.results import Results

_MISSES, _THROUGHPUT = "iotlb_misses_per_mib", "throughput_bps"


def _translated(runs: pd.DataFrame) -> pd.DataFrame:
    """Without translation there are no misses to draw."""
    return runs[~runs.iommu_mode.isin(["off", "passthrough"])]


def _overloaded(runs: pd.DataFrame) -> pd.DataFrame:
    return runs[runs.offered_bps == runs.link_bps]


def fig1(results: Results) -> Chart:
    chart = Chart(
        "peerj23-fig1", results.select_by_testbed("peerj23/rate", ["VARIANT", "RATE"], MTU=1500), panels=2
    )
    chart.lines("offered_bps", _THROUGHPUT, chart.runs)
    chart.lines("offered_bps", "cpu_percent", chart.runs)
    return chart


def _drop_and_misses(identifier: str, results: Results, mtu: int) -> Chart:
    selection = results.select_by_testbed("peerj23/rate", ["VARIANT", "RATE"], MTU=mtu)
    chart = Chart(identifier, selection, panels=2)
    chart.drop_against_off("offered_bps")
    chart.lines("offered_bps", _MISSES, _translated(chart.runs))
    return chart


def fig2(results: Results) -> Chart:
    return _drop_and_misses("peerj23-fig2", results, 1500)


def fig3(results: Results) -> Chart:
    return _drop_and_misses("peerj23-fig3", results, 3690)


def fig4(results: Results) -> Chart:
    chart = Chart(
        "peerj23-fig4", results.select_by_testbed("peerj23/mtu", ["VARIANT", "RATE", "MTU"]), panels=1
    )
    chart.lines("MTU", _MISSES, _translated(chart.runs), split=["RATE"])
    return chart


def fig5(results: Results) -> Chart:
    chart = Chart(
        "peerj23-fig5", results.select_by_testbed("peerj23/mtu", ["VARIANT", "MTU"], RATE=100), panels=1
    )
    chart.lines("MTU", _THROUGHPUT, chart.runs)
    return chart


def fig6(results: Results) -> Chart:
    chart = Chart(
        "peerj23-fig6", results.select_by_testbed("peerj23/lro", ["VARIANT", "RATE", "MTU", "LRO"]), panels=2
    )
    chart.lines("MTU", _MISSES, _translated(chart.runs), split=["RATE", "LRO"])
    chart.lines("MTU", _THROUGHPUT, _overloaded(chart.runs), split=["LRO"])
    return chart


def fig7(results: Results) -> Chart:
    chart = Chart(
        "peerj23-fig7", results.select_by_testbed("peerj23/tso", ["VARIANT", "MTU", "TSO"]), panels=2
    )
    chart.lines("MTU", _THROUGHPUT, chart.runs, split=["TSO"])
    chart.lines("MTU", _MISSES, _translated(chart.runs), split=["TSO"])
    return chart


def fig8(results: Results) -> Chart:
    chart = Chart("peerj23-fig8", results.select_each("cpu", "peerj23/mtu", ["VARIANT", "MTU"], RATE=100), 2)
    chart.lines("MTU", _THROUGHPUT, chart.runs, split=["subject"])
    chart.lines("MTU", _MISSES, _translated(chart.runs), split=["subject"])
    return chart


def fig9(results: Results) -> Chart:
    selection = results.select_each("cpu", "peerj23/lro", ["VARIANT", "MTU", "LRO"], RATE=100)
    chart = Chart("peerj23-fig9", selection, panels=2)
    if len(runs := chart.runs):
        chart.lines("MTU", _THROUGHPUT, runs[runs.VARIANT == "off"], split=["subject", "LRO"])
        chart.lines("MTU", _THROUGHPUT, runs[runs.LRO == "on"], split=["subject", "LRO"])
    return chart


def fig10(results: Results) -> Chart:
    selection = results.select_each("nic", "peerj23/mtu", ["MTU"], VARIANT="lazy", RATE=100)
    chart = Chart("peerj23-fig10", selection, panels=1)
    chart.lines("MTU", _MISSES, chart.runs, split=["subject"], colour_by_split=True)
    return chart


def fig11(results: Results) -> Chart:
    selection = results.select_by_testbed("peerj23/drops", ["VARIANT", "DROP_PERCENT"])
    chart = Chart("peerj23-fig11", selection, panels=2)
    for metric in (_MISSES, "tcp_retransmit_percent"):
        chart.lines("DROP_PERCENT", metric, chart.runs)
    return chart


def fig12(results: Results) -> Chart:
    selection = results.select_by_testbed("peerj23/memcached", ["VARIANT", "MTU"])
    if len(own := selection.runs):
        pairs = own[["campaign", "testbed_id", "kernel_id"]].drop_duplicates().to_dict("records")
        each = [results.select("peerj23/memcached-baseline", ["VARIANT", "MTU"], **pair) for pair in pairs]
        baseline = pd.concat(found.runs for found in each)
        both = [own.assign(subject="memcached by " + own.workload_tool), baseline.assign(subject="iperf2")]
        selection = replace(selection.with_omissions_of(each), runs=pd.concat(both))
    chart = Chart("peerj23-fig12", selection, panels=2)
    chart.lines("MTU", _MISSES, _translated(chart.runs), split=["subject"], colour_by_split=True)
    chart.lines("MTU", _THROUGHPUT, chart.runs, split=["subject"], colour_by_split=True)
    return chart


def fig13(results: Results) -> Chart:
    chart = Chart(
        "peerj23-fig13", results.select_by_testbed("peerj23/huge-rate", ["VARIANT", "RATE"]), panels=1
    )
    chart.lines("offered_bps", _THROUGHPUT, chart.runs)
    return chart


def fig14(results: Results) -> Chart:
    selection = results.select_by_testbed("peerj23/huge-mtu", ["VARIANT", "MTU"])
    chart = Chart("peerj23-fig14", selection, panels=2)
    chart.lines("MTU", _THROUGHPUT, chart.runs)
    chart.lines("MTU", _MISSES, _translated(chart.runs))
    return chart


def fig15(results: Results) -> Chart:
    chart = Chart("peerj23-fig15", results.select_by_testbed("peerj23/huge-cost", ["VARIANT"]), panels=1)
    chart.lines("page_cost_s", "pages_percent", series.page_cost_distribution(results, chart.runs), log_x=10)
    return chart


def fig16(results: Results) -> Chart:
    pools = ["HUGE_POOL", "HUGE_ORDERED"]
    selection = results.select_by_testbed("peerj23/shuffling", pools)
    chart = Chart("peerj23-fig16", selection, panels=2)
    windows = series.over_time(results, chart.runs)
    for metric in (_MISSES, "rx_bps"):
        chart.lines("elapsed", metric, windows, split=pools, colour_by_split=True)
    return chart


def fig18(results: Results) -> Chart:
    chart = Chart(
        "peerj23-fig18", results.select_by_testbed("peerj23/fine-mtu", ["VARIANT", "MTU"]), panels=1
    )
    chart.lines("MTU", _THROUGHPUT, chart.runs)
    return chart


def fig19(results: Results) -> Chart:
    selection = results.select_by_testbed("peerj23/dpdk", ["FRAME_BYTES", "PAGE_KIB"])
    metrics = [_THROUGHPUT, "latency_s", _MISSES]
    if "offered_packets_per_s" in selection.runs and selection.runs.offered_packets_per_s.notna().any():
        metrics += ["offered_percent", "forwarded_percent"]
    chart = Chart("peerj23-fig19", selection, len(metrics))
    for metric in metrics:
        chart.lines("FRAME_BYTES", metric, chart.runs, split=["PAGE_KIB"], colour_by_split=True)
    return chart


def iotlb_size(results: Results) -> Chart:
    chart = Chart(
        "iotlb-size", results.select_by_testbed("peerj23/iotlb-size", ["VARIANT", "PAGE_POOL"]), panels=1
    )
    curves = series.misses_by_iotlb_size(results, chart.runs)
    chart.lines("iotlb_entries", _MISSES, curves, split=["PAGE_POOL"], log_x=2)
    chart.remark("The emulated misses come from a replay through an IOTLB of each size.")
    return chart


def iotlb_wall(results: Results) -> Chart:
    chart = Chart("iotlb-wall", results.select("peerj23/wall", ["VARIANT", "MTU"]), panels=2)
    chart.lines("MTU", "knee_bps", chart.runs)
    if len(runs := chart.runs):
        # Each search takes its own path, so one is drawn for each point.
        probes = series.knee_probes(results, runs.sort_values("repetition").drop_duplicates("point"))
        chart.lines("offered_bps", _THROUGHPUT, probes, split=["MTU"])
    return chart
