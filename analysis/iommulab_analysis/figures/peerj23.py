"""The figures of "Overcoming the IOTLB wall for multi-100-Gbps Linux-based networking" (PeerJ CS, 2023)."""

from dataclasses import replace

import pandas as pd

from iommulab_analysis import series
from iommulab_analysis.figures.plate import Plate
from iommulab_analysis.results import Results

_MISSES, _THROUGHPUT = "iotlb_misses_per_mib", "throughput_bps"
_REPLAYED = "iotlb_replay_misses_per_mib"


def _translated(runs: pd.DataFrame) -> pd.DataFrame:
    """Without translation there are no misses to draw."""
    return runs[~runs.iommu_mode.isin(["off", "passthrough"])]


def _overloaded(runs: pd.DataFrame) -> pd.DataFrame:
    return runs[runs.offered_bps == runs.link_bps]


def fig1(results: Results) -> Plate:
    plate = Plate(
        "peerj23-fig1", results.select_by_testbed("peerj23/rate", ["VARIANT", "RATE"], MTU=1500), panels=2
    )
    plate.lines("offered_bps", _THROUGHPUT, plate.runs)
    plate.lines("offered_bps", "cpu_percent", plate.runs)
    return plate


def _drop_and_misses(identifier: str, results: Results, mtu: int) -> Plate:
    plate = Plate(
        identifier, results.select_by_testbed("peerj23/rate", ["VARIANT", "RATE"], MTU=mtu), panels=2
    )
    plate.drop_against_off("offered_bps")
    plate.lines("offered_bps", _MISSES, _translated(plate.runs))
    return plate


def fig2(results: Results) -> Plate:
    return _drop_and_misses("peerj23-fig2", results, 1500)


def fig3(results: Results) -> Plate:
    return _drop_and_misses("peerj23-fig3", results, 3690)


def fig4(results: Results) -> Plate:
    plate = Plate(
        "peerj23-fig4", results.select_by_testbed("peerj23/mtu", ["VARIANT", "RATE", "MTU"]), panels=1
    )
    plate.lines("MTU", _MISSES, _translated(plate.runs), split=["RATE"])
    return plate


def fig5(results: Results) -> Plate:
    plate = Plate(
        "peerj23-fig5", results.select_by_testbed("peerj23/mtu", ["VARIANT", "MTU"], RATE=100), panels=1
    )
    plate.lines("MTU", _THROUGHPUT, plate.runs)
    return plate


def fig6(results: Results) -> Plate:
    plate = Plate(
        "peerj23-fig6", results.select_by_testbed("peerj23/lro", ["VARIANT", "RATE", "MTU", "LRO"]), panels=2
    )
    plate.lines("MTU", _MISSES, _translated(plate.runs), split=["RATE", "LRO"])
    plate.lines("MTU", _THROUGHPUT, _overloaded(plate.runs), split=["LRO"])
    return plate


def fig7(results: Results) -> Plate:
    plate = Plate(
        "peerj23-fig7", results.select_by_testbed("peerj23/tso", ["VARIANT", "MTU", "TSO"]), panels=2
    )
    plate.lines("MTU", _THROUGHPUT, plate.runs, split=["TSO"])
    plate.lines("MTU", _MISSES, _translated(plate.runs), split=["TSO"])
    return plate


def fig8(results: Results) -> Plate:
    plate = Plate("peerj23-fig8", results.select_each("cpu", "peerj23/mtu", ["VARIANT", "MTU"], RATE=100), 2)
    plate.lines("MTU", _THROUGHPUT, plate.runs, split=["subject"])
    plate.lines("MTU", _MISSES, _translated(plate.runs), split=["subject"])
    return plate


def fig9(results: Results) -> Plate:
    selection = results.select_each("cpu", "peerj23/lro", ["VARIANT", "MTU", "LRO"], RATE=100)
    plate = Plate("peerj23-fig9", selection, panels=2)
    if len(runs := plate.runs):
        plate.lines("MTU", _THROUGHPUT, runs[runs.VARIANT == "off"], split=["subject", "LRO"])
        plate.lines("MTU", _THROUGHPUT, runs[runs.LRO == "on"], split=["subject", "LRO"])
    return plate


def fig10(results: Results) -> Plate:
    selection = results.select_each("nic", "peerj23/mtu", ["MTU"], VARIANT="lazy", RATE=100)
    plate = Plate("peerj23-fig10", selection, panels=1)
    plate.lines("MTU", _MISSES, plate.runs, split=["subject"], colour_by_split=True)
    return plate


def fig11(results: Results) -> Plate:
    plate = Plate(
        "peerj23-fig11", results.select_by_testbed("peerj23/drops", ["VARIANT", "DROP_PERCENT"]), 3, columns=3
    )
    for metric in (_MISSES, _REPLAYED, "tcp_retransmit_percent"):
        plate.lines("DROP_PERCENT", metric, plate.runs)
    return plate


def fig12(results: Results) -> Plate:
    selection = results.select_by_testbed("peerj23/memcached", ["VARIANT", "MTU"])
    if len(own := selection.runs):
        pairs = own[["campaign", "testbed_id"]].drop_duplicates().to_dict("records")
        baseline = pd.concat(
            results.select("peerj23/memcached-baseline", ["VARIANT", "MTU"], **pair).runs for pair in pairs
        )
        both = [own.assign(subject="memcached by " + own.workload_tool), baseline.assign(subject="iperf2")]
        selection = replace(selection, runs=pd.concat(both))
    plate = Plate("peerj23-fig12", selection, panels=2)
    plate.lines("MTU", _MISSES, _translated(plate.runs), split=["subject"], colour_by_split=True)
    plate.lines("MTU", _THROUGHPUT, plate.runs, split=["subject"], colour_by_split=True)
    return plate


def fig13(results: Results) -> Plate:
    plate = Plate(
        "peerj23-fig13", results.select_by_testbed("peerj23/huge-rate", ["VARIANT", "RATE"]), panels=1
    )
    plate.lines("offered_bps", _THROUGHPUT, plate.runs)
    return plate


def fig14(results: Results) -> Plate:
    plate = Plate(
        "peerj23-fig14", results.select_by_testbed("peerj23/huge-mtu", ["VARIANT", "MTU"]), 3, columns=3
    )
    plate.lines("MTU", _THROUGHPUT, plate.runs)
    plate.lines("MTU", _MISSES, _translated(plate.runs))
    plate.lines("MTU", _REPLAYED, _translated(plate.runs))
    return plate


def fig15(results: Results) -> Plate:
    plate = Plate("peerj23-fig15", results.select_by_testbed("peerj23/huge-cost", ["VARIANT"]), panels=1)
    plate.lines("page_cost_s", "pages_percent", series.page_cost_distribution(results, plate.runs), log_x=10)
    return plate


def fig16(results: Results) -> Plate:
    pools = ["HUGE_POOL", "HUGE_ORDERED"]
    plate = Plate("peerj23-fig16", results.select_by_testbed("peerj23/shuffling", pools), 3, columns=3)
    windows = series.over_time(results, plate.runs)
    for metric in (_MISSES, _REPLAYED, "rx_bps"):
        plate.lines("elapsed", metric, windows, split=pools, colour_by_split=True)
    return plate


def fig18(results: Results) -> Plate:
    plate = Plate(
        "peerj23-fig18", results.select_by_testbed("peerj23/fine-mtu", ["VARIANT", "MTU"]), panels=1
    )
    plate.lines("MTU", _THROUGHPUT, plate.runs)
    return plate


def fig19(results: Results) -> Plate:
    selection = results.select_by_testbed("peerj23/dpdk", ["FRAME_BYTES", "PAGE_KIB"])
    metrics = [_THROUGHPUT, "latency_s", _MISSES]
    if "offered_packets_per_s" in selection.runs and selection.runs.offered_packets_per_s.notna().any():
        metrics += ["offered_percent", "forwarded_percent"]
    plate = Plate("peerj23-fig19", selection, len(metrics), columns=3)
    for metric in metrics:
        plate.lines("FRAME_BYTES", metric, plate.runs, split=["PAGE_KIB"], colour_by_split=True)
    return plate


def iotlb_size(results: Results) -> Plate:
    plate = Plate(
        "iotlb-size", results.select_by_testbed("peerj23/iotlb-size", ["VARIANT", "PAGE_POOL"]), panels=1
    )
    curves = series.misses_by_iotlb_size(results, plate.runs)
    plate.lines("iotlb_entries", _REPLAYED, curves, split=["PAGE_POOL"], log_x=2)
    return plate
