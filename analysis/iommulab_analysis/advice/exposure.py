"""Finds for how long a device can write to a buffer after its unmap."""

import math
from typing import NamedTuple

import pandas as pd

from iommulab_analysis.advice import mechanisms, receive_buffers
from iommulab_analysis.advice.mechanisms import Mechanism
from iommulab_analysis.catalogue import variants
from iommulab_analysis.results import Results
from iommulab_analysis.tables import table

PRICE, COUNTED = "exposure/price", "exposure/stale-counters"
DISK_PRICE, DISK_COUNTED = "disk/variants", "disk/windows"
_TIMERS = ("LIFETIME_MS", "QUEUE_TIMEOUT_MS")


class Window(NamedTuple):
    seconds: float  # infinite if it has no bound, and NaN if it is unknown
    source: str
    stays_mapped: bool = False  # the driver does not unmap its receive buffers before they are read

    def __str__(self) -> str:
        if math.isnan(self.seconds):
            return "unknown"
        if math.isinf(self.seconds):
            return "no bound"
        return f"{table.rounded(self.seconds * 1e3)} ms" if self.seconds else "none"


def window(results: Results, run: pd.Series) -> Window:
    """Finds the longest that the design, the receive path or any stored run of this mechanism gives."""
    mechanism = mechanisms.of(run)
    if mechanism.is_untranslated:
        return Window(math.inf, "the mode maps all memory")
    runs = _of_its_setting(results, run)
    fate = receive_buffers.fate(run, runs[runs.testbed_label == run.testbed_label])
    if fate.stay_mapped:
        return Window(math.inf, fate.why, stays_mapped=True)
    if mechanism.is_unbounded:
        return Window(math.inf, "by design: a mapping lasts until the addresses run out")
    if fate.stay_mapped is None:
        return Window(math.nan, fate.why)
    return _measured(alike(results, run), run) or _by_design(mechanism, run)


def _measured(runs: pd.DataFrame, run: pd.Series) -> Window | None:
    seen = runs.dropna(subset="stale_window_s")
    if seen.empty:
        return None
    # A write that landed after the self-test's longest delay shows no bound.
    is_endless = seen.reindex(columns=["longest_delay_writes"]).longest_delay_writes > 0
    seconds = seen.stale_window_s.mask(is_endless, math.inf)
    worst = seen.loc[seconds.idxmax()]
    source = "self-test" if worst.stale_window_source == table.SELF_TEST else "kernel counters"
    if worst.testbed_label != run.testbed_label:
        source += f", on {worst.testbed_label}"
    return Window(float(seconds.max()), source)


def _by_design(mechanism: Mechanism, run: pd.Series) -> Window:
    if mechanism.is_known and mechanism.waits:
        return Window(0, "not measured: the mode waits for each invalidation")
    if mechanism.is_known and not mechanisms.has_lab_design(run):
        timer_ms = variants.MODES[mechanism.group_type]["timer_ms"]
        source = f"not measured: three times Linux's timer of {timer_ms} ms, which can fire late"
        return Window(3 * timer_ms / 1e3, source)
    return Window(math.nan, "not measured")


def _of_its_setting(results: Results, run: pd.Series) -> pd.DataFrame:
    runs = results.attempts
    return runs[(runs.status == "ok") & runs.SETTING.eq(run.SETTING)]


def alike(results: Results, run: pd.Series) -> pd.DataFrame:
    """Selects the runs of this one's mechanism, but for those whose timer was set longer."""
    runs = mechanisms.sharing(_of_its_setting(results, run), mechanisms.of(run))
    for name in runs.columns.intersection(_TIMERS):
        runs = runs[~(runs[name] > run[name])]
    return runs
