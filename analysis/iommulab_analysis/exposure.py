"""For how long a device can write to a buffer after its unmap, in each configuration that has run."""

import math
from typing import NamedTuple

import pandas as pd

from iommulab_analysis import receive_buffers, table
from iommulab_analysis.results import Results

SELF_TEST, COUNTED, PRICE = "exposure/self-test", "exposure/stale-counters", "exposure/price"
# Mainline's modes have no counters. These are the same mechanisms with them.
COUNTING_TWINS = {"strict": "magazine-strict", "lazy": "magazine-percpu"}
_OF_RECEIVING = ("PAGE_POOL", "RX_REMAP", "RX_LAYOUT")
_OUR_KERNELS = ("distro", "stock", "lab", "lab-debug")


class Window(NamedTuple):
    seconds: float  # infinite if no bound was found, and NaN if it was not measured
    source: str
    stays_mapped: bool = False  # the driver does not unmap its receive buffers

    def __str__(self) -> str:
        if math.isnan(self.seconds):
            return "not measured"
        if math.isinf(self.seconds):
            return "no bound"
        return f"{table.rounded(self.seconds * 1e3)} ms" if self.seconds else "none"


def window(results: Results, run: pd.Series) -> Window:
    """The longest of all runs that booted as this one did, on its testbed."""
    runs = results.attempts
    runs = runs[(runs.campaign == run.campaign) & (runs.testbed == run.testbed) & (runs.status == "ok")]
    runs = runs[runs.SETTING.eq(run.SETTING)]
    if kept_mapped := _why_kept_mapped(runs, run):
        return Window(math.inf, kept_mapped, stays_mapped=True)
    runs = runs[runs.KERNEL.isin(_OUR_KERNELS if run.KERNEL in _OUR_KERNELS else [run.KERNEL])]
    alike = runs[runs.parameters == run.parameters]
    if len(tested := alike[alike.stale_window_source == table.SELF_TEST]):
        return Window(
            math.inf if tested.longest_delay_writes.any() else tested.stale_window_s.max(), "self-test"
        )
    if run.iommu_mode in ("off", "passthrough"):
        return Window(math.inf, "the mode maps all memory")
    if twin := COUNTING_TWINS.get(run.iommu_mode):
        alike = runs[(runs.experiment == COUNTED) & runs.VARIANT.eq(twin)]
    counted = alike[alike.stale_window_source == table.KERNEL_COUNTERS]
    return Window(counted.stale_window_s.max() if len(counted) else math.nan, "kernel counters")


def _why_kept_mapped(runs: pd.DataFrame, run: pd.Series) -> str | None:
    """A buffer that is never unmapped stays writable, whatever the variant does after an unmap.

    Only the lab kernel counts maps, so another kernel's run goes by its runs that receive in the same way.
    """
    remaps = run.get("RX_REMAP") == "on"
    if run.get("PAGE_POOL") == "on" and not remaps:
        return "page_pool keeps receive buffers mapped"
    if "maps_per_packet" not in runs:
        return None
    seen = runs.dropna(subset="maps_per_packet")
    for name in (name for name in _OF_RECEIVING if name in seen):
        seen = seen[seen[name].isna() if pd.isna(run[name]) else seen[name].eq(run[name])]
    own = seen[seen.point == run.point]
    ratio = (own if len(own) else seen).maps_per_packet.median()
    return receive_buffers.describe(ratio, remaps) if receive_buffers.stay_mapped(ratio, remaps) else None


def is_within(found: Window, run: pd.Series, limit_s: float) -> bool:
    """Only a variant that waits for each invalidation has no window, however briefly another's is open."""
    if math.isinf(limit_s):
        return True
    return found.seconds <= limit_s and (limit_s > 0 or "iommu.strict=1" in run.parameters.split())
