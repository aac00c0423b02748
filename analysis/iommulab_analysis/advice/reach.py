"""Finds what a device can read and write beyond the buffers that it has been given."""

import math
from typing import NamedTuple

import pandas as pd

from iommulab_analysis.advice import exposure, mechanisms, receive_buffers
from iommulab_analysis.results import Results
from iommulab_analysis.tables import table

# From the narrowest, each with its words and the self-test's trials that show it.
LEVELS = {
    "byte": ("only its buffers", ()),
    "page": ("its buffers' pages", ("beside_buffer_writes", "beside_buffer_reads")),
    "pool": ("a pool of huge pages", ("neighbour_writes", "neighbour_reads")),
    "any": ("all memory", ("unmapped_page_writes", "unmapped_page_reads")),
}
_UNKNOWN = "unknown"
_BY_WIDTH = [*LEVELS, _UNKNOWN]


class Reach(NamedTuple):
    level: str
    source: str
    mapped_bytes: float = math.nan  # the most under load. It is infinite with no translation

    @property
    def width(self) -> int:
        return _BY_WIDTH.index(self.level)

    @property
    def is_known(self) -> bool:
        return self.level != _UNKNOWN

    def is_within(self, limit: str) -> bool:
        return limit == "any" or self.width <= _BY_WIDTH.index(limit)

    def with_buffers_kept_mapped(self) -> "Reach":
        whole_pages = self._replace(level="page", source="the driver maps whole pages, which do not bounce")
        return whole_pages if self.level == "byte" else self

    def __str__(self) -> str:
        return LEVELS[self.level][0] if self.is_known else _UNKNOWN


def of(results: Results, run: pd.Series, window: exposure.Window) -> Reach:
    """Gives the wider of what the designs allow and what the self-test saw."""
    mechanism, alike = mechanisms.of(run), exposure.alike(results, run)
    if receive_buffers.is_under_dpdk(run):
        return Reach(_UNKNOWN, "it is whatever DPDK has mapped")
    found = [Reach(level, "self-test")] if (level := _tested(alike)) else []
    if mechanism.is_untranslated or mechanism.is_known:
        level = "any" if mechanism.is_untranslated else mechanism.buffer_design.reach
        found.append(Reach(level, "by design, not measured"))
    widest = max(found, key=lambda reach: reach.width, default=Reach(_UNKNOWN, "not measured"))
    only_bounces = mechanism.buffer_design.copies == "partial_pages"
    if window.stays_mapped or (math.isnan(window.seconds) and only_bounces):
        widest = widest.with_buffers_kept_mapped()
    return widest._replace(mapped_bytes=math.inf if widest.level == "any" else _mapped_bytes(alike, run))


def _tested(alike: pd.DataFrame) -> str | None:
    names = [name for _, trials in LEVELS.values() for name in trials]
    tried = alike.reindex(columns=names).dropna()
    if tried.empty:
        return None
    landed = (level for level, (_, trials) in LEVELS.items() if tried[list(trials)].any(axis=None))
    return ["byte", *landed][-1]


def _mapped_bytes(alike: pd.DataFrame, run: pd.Series) -> float:
    """Gives the most memory that was mapped, by the experiment that loads the run's kind of device."""
    is_disk = run.get("TEST_DEVICE") == "disk"
    loaded = alike[alike.experiment.eq(exposure.DISK_COUNTED if is_disk else exposure.COUNTED)]
    loaded = loaded[loaded.testbed_label == run.testbed_label]
    return float(table.values(loaded, "reachable_bytes").astype(float).max())
