"""Says whether a NIC's driver keeps its receive buffers mapped."""

from typing import NamedTuple

import pandas as pd

from iommulab_analysis.advice import mechanisms
from iommulab_analysis.catalogue import drivers
from iommulab_analysis.tables import table

_RECEIVE_PATH = (
    "nic_driver",
    "rx_remap_in_force",
    "rx_layout_in_force",
    "xdp_in_force",
    "page_pool_in_force",
)


class Fate(NamedTuple):
    """Says whether the device can still write to a receive buffer while the stack reads it."""

    stay_mapped: bool | None  # None if that is unknown
    why: str = ""


def why_they_stay_mapped(counted: pd.DataFrame, run: pd.Series) -> str:
    """Says why the driver does not map for each packet, by these runs' counts or else by its name."""
    remaps = run.get("RX_REMAP") == "on"
    counts = table.values(counted, "maps_per_packet")
    if len(counts):
        maps = counts.median()
        return drivers.describe_maps(maps, remaps) if drivers.buffers_stay_mapped(maps, remaps) else ""
    if remaps or pd.isna(run.dut_driver) or drivers.named(run.dut_driver).keeps_buffers_mapped is False:
        return ""
    return f"receive buffers stay mapped, as far as is known: no run counted the maps of {run.dut_driver}"


def fate(run: pd.Series, of_its_testbed: pd.DataFrame) -> Fate:
    """Says whether the receive buffers stay mapped.

    Only the lab kernel reports maps and pools, so a run also goes by others that receive as it does.
    """
    if run.get("TEST_DEVICE") == "disk":
        return Fate(False)  # NVMe's driver unmaps each request
    if is_under_dpdk(run):
        return Fate(True, "DPDK maps its memory once, so receive buffers stay mapped")
    buffers = mechanisms.of(run).buffer_design
    if buffers.copies == "all":
        return Fate(False)  # only the shadow stays mapped, and the stack reads a copy
    alike = of_its_testbed
    for column in _RECEIVE_PATH:
        alike = alike[alike[column] == run[column]] if pd.notna(run[column]) else alike
    if buffers.page_pool or alike.page_pool_in_force.eq("on").any():
        return Fate(True, "page_pool keeps receive buffers mapped while the stack reads them")
    counts = alike.reindex(columns=["point", "maps_per_packet"]).dropna()
    of_its_point = counts[counts.point == run.point]
    return _fate_without_page_pool(
        run, (of_its_point if len(of_its_point) else counts).maps_per_packet.median()
    )


def is_under_dpdk(run: pd.Series) -> bool:
    return bool(run.nic_driver == "vfio-pci" or "testpmd" in str(run.workload_tool).split("+"))


def is_remapped(run: pd.Series) -> bool:
    """Says whether the lab's patch made this driver unmap what it would have kept."""
    return bool(run.rx_remap_in_force == "on" and drivers.named(run.nic_driver).unmaps_before_stack)


def _fate_without_page_pool(run: pd.Series, maps_per_packet: float) -> Fate:
    # A page that two packets share is still mapped while the first is read, so RX_REMAP gets no lower limit.
    if drivers.buffers_stay_mapped(maps_per_packet, remaps=False):
        return Fate(True, drivers.describe_maps(maps_per_packet, remaps=False))
    keeps_them = drivers.named(run.nic_driver).keeps_buffers_mapped
    if keeps_them and not is_remapped(run):
        return Fate(True, f"{run.nic_driver} keeps its receive buffers mapped")
    # XDP moves a driver to another receive path.
    unmaps_by_source = keeps_them is False and run.xdp_in_force != "on"
    if pd.notna(maps_per_packet) or unmaps_by_source or is_remapped(run):
        return Fate(False)
    driver = run.nic_driver if pd.notna(run.nic_driver) else "the driver"
    return Fate(None, f"no run on the lab kernel shows whether {driver} unmaps its receive buffers")
