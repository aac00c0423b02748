"""How a run's device was protected, by its proof. A variant's name says nothing, since users choose it."""

from typing import NamedTuple

import pandas as pd

from iommulab_analysis.catalogue.drivers import HUGE_BUFFERS
from iommulab_analysis.store.records import DESIGNS

MAINLINE = "mainline"
_UNTRANSLATED, _TRANSLATED = ("none", "identity"), ("DMA", "DMA-FQ")
# Mainline's layers, under the names of the lab's designs that do the same and have counters.
_OF_MAINLINE = {"allocator": "magazine", "reuse": "none", "buffers": MAINLINE}
_INVALIDATION_OF_GROUP = {"DMA": "strict", "DMA-FQ": "percpu"}
_SHIPPED = {
    "allocator": ("magazine", "rbtree", "eiovar", "nextfit", "kmalloc", "identity"),
    "invalidation": ("strict", "percpu", "global", "wrap", "async"),
    "reuse": ("none", "shared", "optimistic", "persistent"),
    "buffers": (MAINLINE, *HUGE_BUFFERS, "shadow", "batched", "untrusted"),
}
_OUR_KERNELS = ("distro", "stock", "lab", "lab-debug")


class Mechanism(NamedTuple):
    group_type: str  # empty if the proof lacks it
    allocator: str
    invalidation: str
    reuse: str
    buffers: str
    own_kernel: str  # the name of a user's, whose code may do anything

    @property
    def is_untranslated(self) -> bool:
        return self.group_type in _UNTRANSLATED

    @property
    def is_known(self) -> bool:
        """Whether it translates, by code that is ours or Linux's, so that its design can be relied on."""
        is_shipped = all(getattr(self, layer) in names for layer, names in _SHIPPED.items())
        return self.group_type in _TRANSLATED and is_shipped and not self.own_kernel

    @property
    def waits(self) -> bool:
        """Whether an unmap returns only once the buffer is out of the device's reach."""
        return self.buffers == "shadow" or (
            self.invalidation == "strict" and self.reuse in ("none", "shared")
        )


def of(run: pd.Series) -> Mechanism:
    return Mechanism(*_table(run.to_frame().T).iloc[0])


def sharing(runs: pd.DataFrame, mechanism: Mechanism) -> pd.DataFrame:
    return runs[(_table(runs) == list(mechanism)).all(axis=1)]


def has_lab_design(run: pd.Series) -> bool:
    return bool(run[list(DESIGNS.values())].dropna().ne(MAINLINE).any())


def _table(runs: pd.DataFrame) -> pd.DataFrame:
    """A column for each field of a Mechanism."""
    known = runs.reindex(columns=["iommu_group_type", *DESIGNS.values(), "KERNEL"]).astype(object).fillna("")
    of_mainline = _OF_MAINLINE | {
        "invalidation": known.iommu_group_type.map(_INVALIDATION_OF_GROUP).fillna("")
    }
    layers = {
        layer: known[column].mask(known[column].isin(["", MAINLINE]), of_mainline[layer])
        for layer, column in DESIGNS.items()
    }
    own_kernel = known.KERNEL.mask(known.KERNEL.isin(_OUR_KERNELS), "")
    return pd.DataFrame({"group_type": known.iommu_group_type, **layers, "own_kernel": own_kernel})
