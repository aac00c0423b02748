"""Tells from a run's proof how its device was protected. A variant's name says nothing."""

from typing import NamedTuple

import pandas as pd

from iommulab_analysis.catalogue import variants
from iommulab_analysis.store.records import DESIGNS

MAINLINE = "mainline"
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
        return self.group_type in variants.MODES and not variants.MODES[self.group_type]["translates"]

    @property
    def is_known(self) -> bool:
        """Says whether it translates, by code that is ours or Linux's, so that its design holds."""
        is_shipped = all(getattr(self, layer) in names for layer, names in variants.DESIGNS.items())
        return self.group_type in variants.MAINLINE_DESIGNS and is_shipped and not self.own_kernel

    @property
    def waits(self) -> bool:
        """Says whether an unmap returns only once the buffer is out of the device's reach."""
        return self.buffer_design.copies == "all" or self._windows == {"none"}

    @property
    def is_unbounded(self) -> bool:
        """Says whether a mapping lasts until the addresses run out."""
        return "unbounded" in self._windows

    @property
    def buffer_design(self) -> variants.Design:
        return variants.design("buffers", self.buffers)

    @property
    def _windows(self) -> set[str | None]:
        return {variants.design(layer, getattr(self, layer)).window for layer in ("invalidation", "reuse")}


def of(run: pd.Series) -> Mechanism:
    return Mechanism(*_table(run.to_frame().T).iloc[0])


def sharing(runs: pd.DataFrame, mechanism: Mechanism) -> pd.DataFrame:
    return runs[(_table(runs) == list(mechanism)).all(axis=1)]


def has_lab_design(run: pd.Series) -> bool:
    return bool(run[list(DESIGNS.values())].dropna().ne(MAINLINE).any())


def _table(runs: pd.DataFrame) -> pd.DataFrame:
    """Gives a column for each field of a Mechanism."""
    known = runs.reindex(columns=["iommu_group_type", *DESIGNS.values(), "KERNEL"]).astype(object).fillna("")
    layers = {}
    for layer, column in DESIGNS.items():
        twins = {group: designs.get(layer) for group, designs in variants.MAINLINE_DESIGNS.items()}
        of_mainline = known.iommu_group_type.map(twins).astype(object).fillna(MAINLINE)
        layers[layer] = known[column].mask(known[column].isin(["", MAINLINE]), of_mainline)
    own_kernel = known.KERNEL.mask(known.KERNEL.isin(_OUR_KERNELS), "")
    return pd.DataFrame({"group_type": known.iommu_group_type, **layers, "own_kernel": own_kernel})
