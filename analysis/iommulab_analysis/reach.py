"""What a device can read and write beyond the buffers that it has been given, in each configuration."""

import math
from typing import NamedTuple

import pandas as pd

from iommulab_analysis import exposure
from iommulab_analysis.results import Results

# From the narrowest, each with its words and the self-test's trials that show it.
LEVELS = {
    "byte": ("only its buffers", ()),
    "page": ("its buffers' pages", ("beside_buffer_writes", "beside_buffer_reads")),
    "pool": ("a pool of huge pages", ("neighbour_writes", "neighbour_reads")),
    "any": ("all memory", ("unmapped_page_writes", "unmapped_page_reads")),
}
# Any other variant of ours maps the pages of each buffer.
_BY_DESIGN = {
    **dict.fromkeys(exposure.UNTRANSLATED, "any"),
    **dict.fromkeys(("hugepage", "hugepool"), "pool"),
    **dict.fromkeys(("shadow", "untrusted"), "byte"),
}


class Reach(NamedTuple):
    level: str
    source: str
    mapped_bytes: float = math.nan  # the most under load. It is infinite with no translation

    @property
    def width(self) -> int:
        return list(LEVELS).index(self.level)

    def is_within(self, limit: str) -> bool:
        return self.width <= list(LEVELS).index(limit)

    def __str__(self) -> str:
        return LEVELS[self.level][0]


UNKNOWN = Reach("any", "not measured")


def of(results: Results, run: pd.Series, window: exposure.Window) -> Reach:
    alike = exposure.alike(results, run)
    level, source = _tested(alike) or (_BY_DESIGN.get(run.iommu_mode, "page"), "by design, not measured")
    if level == "byte" and window.stays_mapped:
        level, source = "page", "the driver maps whole pages, which do not bounce"
    return Reach(level, source, math.inf if level == "any" else _mapped_bytes(alike, run))


def _tested(alike: pd.DataFrame) -> tuple[str, str] | None:
    names = [name for _, trials in LEVELS.values() for name in trials]
    tried = alike.reindex(columns=names).dropna()
    if tried.empty:
        return None
    landed = (level for level, (_, trials) in LEVELS.items() if tried[list(trials)].any(axis=None))
    return ["byte", *landed][-1], "self-test"


def _mapped_bytes(alike: pd.DataFrame, run: pd.Series) -> float:
    """It depends on the device and its load, so only the experiment that goes with the run's gives it."""
    is_disk = run.get("TEST_DEVICE") == "disk"
    own = alike[alike.experiment.eq(exposure.DISK_COUNTED if is_disk else exposure.COUNTED)]
    own = own[own.testbed_label == run.testbed_label]
    return float(own.reindex(columns=["reachable_bytes"]).reachable_bytes.astype(float).max())
