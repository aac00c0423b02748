"""Whether a NIC's driver keeps its receive buffers mapped."""

from typing import NamedTuple

import pandas as pd

from iommulab_analysis import drivers, mechanisms

# Less than a map for each packet shows that mappings are used again. Under RX_REMAP, two buffers may
# share a page's one mapping. Both limits leave a tenth or more for the batches in which drivers refill.
_FEWEST_MAPS_PER_PACKET, _FEWEST_WHEN_REMAPPING = 0.9, 0.4
_RECEIVE_PATH = (
    "nic_driver",
    "rx_remap_in_force",
    "rx_layout_in_force",
    "xdp_in_force",
    "page_pool_in_force",
)


class Fate(NamedTuple):
    """Whether the device can still write to a receive buffer while the stack reads it."""

    stay_mapped: bool | None  # None if that is unknown
    why: str = ""


def stay_mapped(maps_per_packet: float, remaps: bool) -> bool:
    return maps_per_packet < (_FEWEST_WHEN_REMAPPING if remaps else _FEWEST_MAPS_PER_PACKET)


def describe(maps_per_packet: float, remaps: bool) -> str:
    fate = "stay mapped" if stay_mapped(maps_per_packet, remaps) else "are unmapped after use"
    return f"receive buffers {fate}: the driver made {maps_per_packet:.2f} maps for each packet"


def why_they_stay_mapped(counted: pd.DataFrame, run: pd.Series) -> str:
    """Why the driver does not pay for a map with each packet, by these runs' counts or else by its name."""
    remaps = run.get("RX_REMAP") == "on"
    counts = counted.reindex(columns=["maps_per_packet"]).maps_per_packet.dropna()
    if len(counts):
        return describe(counts.median(), remaps) if stay_mapped(counts.median(), remaps) else ""
    if remaps or pd.isna(run.dut_driver) or run.dut_driver in drivers.MAP_EACH_PACKET:
        return ""
    return f"receive buffers stay mapped, as far as is known: no run counted the maps of {run.dut_driver}"


def fate(run: pd.Series, of_its_testbed: pd.DataFrame) -> Fate:
    """Only the lab kernel reports maps and pools, so a run also goes by others that receive as it does."""
    if run.get("TEST_DEVICE") == "disk":
        return Fate(False)  # NVMe's driver unmaps each request
    if is_under_dpdk(run):
        return Fate(True, "DPDK maps its memory once, so receive buffers stay mapped")
    buffers = mechanisms.of(run).buffers
    if buffers == "shadow":
        return Fate(False)  # only the shadow stays mapped, and the stack reads a copy
    alike = of_its_testbed
    for column in _RECEIVE_PATH:
        alike = alike[alike[column] == run[column]] if pd.notna(run[column]) else alike
    if buffers in mechanisms.HUGE_BUFFERS or alike.page_pool_in_force.eq("on").any():
        return Fate(True, "page_pool keeps receive buffers mapped while the stack reads them")
    counts = alike.reindex(columns=["point", "maps_per_packet"]).dropna()
    own = counts[counts.point == run.point]
    return _fate_without_page_pool(run, (own if len(own) else counts).maps_per_packet.median())


def is_under_dpdk(run: pd.Series) -> bool:
    return bool(run.nic_driver == "vfio-pci" or "testpmd" in str(run.workload_tool).split("+"))


def is_remapped(run: pd.Series) -> bool:
    """Whether the lab's patch made this driver unmap what it would have kept."""
    return bool(run.rx_remap_in_force == "on" and run.nic_driver in drivers.UNMAP_FIRST_WHEN_REMAPPING)


def _fate_without_page_pool(run: pd.Series, maps_per_packet: float) -> Fate:
    # A page that two packets share is still mapped while the first is read, so RX_REMAP gets no lower limit.
    if stay_mapped(maps_per_packet, remaps=False):
        return Fate(True, describe(maps_per_packet, remaps=False))
    if run.nic_driver in drivers.KEEP_BUFFERS_MAPPED and not is_remapped(run):
        return Fate(True, f"{run.nic_driver} keeps its receive buffers mapped")
    # XDP moves a driver to another receive path.
    unmaps_by_source = run.nic_driver in drivers.MAP_EACH_PACKET and run.xdp_in_force != "on"
    if pd.notna(maps_per_packet) or unmaps_by_source or is_remapped(run):
        return Fate(False)
    driver = run.nic_driver if pd.notna(run.nic_driver) else "the driver"
    return Fate(None, f"no run on the lab kernel shows whether {driver} unmaps its receive buffers")
