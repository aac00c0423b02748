"""For how long a device can write to a buffer after its unmap, in each configuration that has run."""

import math
from typing import NamedTuple

import pandas as pd

from iommulab_analysis import receive_buffers, table
from iommulab_analysis.results import Results

SELF_TEST, COUNTED, PRICE = "exposure/self-test", "exposure/stale-counters", "exposure/price"
DISK_PRICE, DISK_COUNTED = "disk/variants", "disk/windows"
UNTRANSLATED = ("off", "passthrough", "bounce")
# Mainline's modes have no counters. These are the same mechanisms with them.
COUNTING_TWINS = {"strict": "magazine-strict", "lazy": "magazine-percpu"}
_OF_RECEIVING = ("PAGE_POOL", "RX_REMAP", "RX_LAYOUT")
_TIMERS = ("LIFETIME_MS", "QUEUE_TIMEOUT_MS")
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


_NOT_MEASURED = Window(math.nan, "not measured")
# For mainline's modes, where no run has the lab kernel's counters.
_BY_DESIGN = {
    "strict": Window(0, "not measured: the mode waits for each invalidation"),
    "lazy": Window(0.03, "not measured: three times Linux's timer of 10 ms, which can fire late"),
}


def window(results: Results, run: pd.Series) -> Window:
    """The longest that any source saw, in any stored run of this configuration."""
    runs = _of_its_setting(results, run)
    if kept_mapped := _why_kept_mapped(runs[runs.testbed_label == run.testbed_label], run):
        return Window(math.inf, kept_mapped, stays_mapped=True)
    if run.iommu_mode in UNTRANSLATED:
        return Window(math.inf, "the mode maps all memory")
    seen = alike(results, run).dropna(subset="stale_window_s")
    if seen.empty:
        is_ours = run.KERNEL in _OUR_KERNELS
        return _BY_DESIGN.get(run.iommu_mode, _NOT_MEASURED) if is_ours else _NOT_MEASURED
    # A write that landed after the self-test's longest delay shows no bound.
    is_endless = seen.reindex(columns=["longest_delay_writes"]).longest_delay_writes > 0
    seconds = seen.stale_window_s.mask(is_endless, math.inf)
    worst = seen.loc[seconds.idxmax()]
    source = "self-test" if worst.stale_window_source == table.SELF_TEST else "kernel counters"
    if worst.testbed_label != run.testbed_label:
        source += f", on {worst.testbed_label}"
    return Window(float(seconds.max()), source)


def _of_its_setting(results: Results, run: pd.Series) -> pd.DataFrame:
    runs = results.attempts
    return runs[(runs.status == "ok") & runs.SETTING.eq(run.SETTING)]


def alike(results: Results, run: pd.Series) -> pd.DataFrame:
    """The runs of this variant or its twin, but for those whose timer was set longer."""
    runs = _of_its_setting(results, run)
    if "KERNEL" in runs:
        runs = runs[runs.KERNEL.isin(_OUR_KERNELS if run.KERNEL in _OUR_KERNELS else [run.KERNEL])]
    runs = runs[runs.iommu_mode.isin([run.iommu_mode, COUNTING_TWINS.get(run.iommu_mode, run.iommu_mode)])]
    for name in runs.columns.intersection(_TIMERS):
        runs = runs[~(runs[name] > run[name])]
    return runs


def _why_kept_mapped(runs: pd.DataFrame, run: pd.Series) -> str:
    """A buffer that is never unmapped stays writable, whatever the variant does after an unmap.

    Only the lab kernel counts maps, so another kernel's run goes by its runs that receive in the same way.
    """
    if run.get("TEST_DEVICE") == "disk":
        return ""  # NVMe's driver unmaps each request
    if run.iommu_mode == "shadow":
        return ""  # only the shadow stays mapped, and the stack reads a copy
    if run.get("PAGE_POOL") == "on" and run.get("RX_REMAP") != "on":
        return "page_pool keeps receive buffers mapped"
    seen = runs.dropna(subset="maps_per_packet") if "maps_per_packet" in runs else runs.iloc[:0]
    for name in (name for name in _OF_RECEIVING if name in seen):
        seen = seen[seen[name].isna() if pd.isna(run[name]) else seen[name].eq(run[name])]
    own = seen[seen.point == run.point]
    return receive_buffers.why_they_stay_mapped(own if len(own) else seen, run)


def is_within(found: Window, run: pd.Series, limit_s: float) -> bool:
    """Only a variant that waits for each invalidation has no window, however briefly another's is open."""
    if math.isinf(limit_s):
        return True
    waits = "iommu.strict=1" in run.parameters.split() or str(run.iommu_mode).endswith("strict")
    return found.seconds <= limit_s and (limit_s > 0 or waits)
