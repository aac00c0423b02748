"""The figures of "Overcoming the IOTLB wall for multi-100-Gbps Linux-based networking" (PeerJ CS, 2023)."""

import pandas as pd

from iommulab_analysis.figures.plate import Plate
from iommulab_analysis.results import Results

_MISSES, _THROUGHPUT = "iotlb_misses_per_mib", "throughput_bps"


def _translated(runs: pd.DataFrame) -> pd.DataFrame:
    """Without translation there are no misses to draw."""
    return runs[~runs.iommu_mode.isin(["off", "passthrough"])]


def _overloaded(runs: pd.DataFrame) -> pd.DataFrame:
    return runs[runs.offered_bps == runs.link_bps]


def fig1(results: Results) -> Plate:
    plate = Plate("peerj23-fig1", results.select("peerj23/rate", ["VARIANT", "RATE"], MTU=1500), panels=2)
    plate.lines("offered_bps", _THROUGHPUT, plate.runs)
    plate.lines("offered_bps", "cpu_percent", plate.runs)
    return plate


def _drop_and_misses(identifier: str, results: Results, mtu: int) -> Plate:
    plate = Plate(identifier, results.select("peerj23/rate", ["VARIANT", "RATE"], MTU=mtu), panels=2)
    plate.drop_against_off("offered_bps")
    plate.lines("offered_bps", _MISSES, _translated(plate.runs))
    return plate


def fig2(results: Results) -> Plate:
    return _drop_and_misses("peerj23-fig2", results, 1500)


def fig3(results: Results) -> Plate:
    return _drop_and_misses("peerj23-fig3", results, 3690)


def fig4(results: Results) -> Plate:
    plate = Plate("peerj23-fig4", results.select("peerj23/mtu", ["VARIANT", "RATE", "MTU"]), panels=1)
    plate.lines("MTU", _MISSES, _translated(plate.runs), split=["RATE"])
    return plate


def fig5(results: Results) -> Plate:
    plate = Plate("peerj23-fig5", results.select("peerj23/mtu", ["VARIANT", "MTU"], RATE=100), panels=1)
    plate.lines("MTU", _THROUGHPUT, plate.runs)
    return plate


def fig6(results: Results) -> Plate:
    plate = Plate("peerj23-fig6", results.select("peerj23/lro", ["VARIANT", "RATE", "MTU", "LRO"]), panels=2)
    plate.lines("MTU", _MISSES, _translated(plate.runs), split=["RATE", "LRO"])
    plate.lines("MTU", _THROUGHPUT, _overloaded(plate.runs), split=["LRO"])
    return plate


def fig7(results: Results) -> Plate:
    plate = Plate("peerj23-fig7", results.select("peerj23/tso", ["VARIANT", "MTU", "TSO"]), panels=2)
    plate.lines("MTU", _THROUGHPUT, plate.runs, split=["TSO"])
    plate.lines("MTU", _MISSES, _translated(plate.runs), split=["TSO"])
    return plate
