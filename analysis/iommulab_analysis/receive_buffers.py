"""Whether a NIC's driver keeps its receive buffers mapped, by what it was seen to do."""

import pandas as pd

# Less than a map for each packet shows that mappings are used again. Under RX_REMAP, two buffers may
# share a page's one mapping. Both limits leave a tenth or more for the batches in which drivers refill.
_FEWEST_MAPS_PER_PACKET, _FEWEST_WHEN_REMAPPING = 0.9, 0.4
# By their source. Nearly all other drivers keep their pages.
_MAP_EACH_PACKET = ("bnx2x", "e1000e", "virtio_net", "vmxnet3")


def stay_mapped(maps_per_packet: float, remaps: bool) -> bool:
    return maps_per_packet < (_FEWEST_WHEN_REMAPPING if remaps else _FEWEST_MAPS_PER_PACKET)


def describe(maps_per_packet: float, remaps: bool) -> str:
    fate = "stay mapped" if stay_mapped(maps_per_packet, remaps) else "are unmapped after use"
    return f"receive buffers {fate}: the driver made {maps_per_packet:.2f} maps for each packet"


def why_they_stay_mapped(counted: pd.DataFrame, run: pd.Series) -> str:
    """By these runs' counts, or else by that run's driver. Empty where nothing says that they do."""
    remaps = run.get("RX_REMAP") == "on"
    counts = counted.reindex(columns=["maps_per_packet"]).maps_per_packet.dropna()
    if len(counts):
        return describe(counts.median(), remaps) if stay_mapped(counts.median(), remaps) else ""
    if remaps or pd.isna(run.dut_driver) or run.dut_driver in _MAP_EACH_PACKET:
        return ""
    return f"receive buffers stay mapped, as far as is known: no run counted the maps of {run.dut_driver}"
