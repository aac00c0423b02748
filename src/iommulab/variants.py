"""The catalogue of variants, from kernels/variants.yml."""

import functools
from dataclasses import dataclass

import yaml

from iommulab import paths

CURRENT = "current"

# What the NIC's iommu_group/type says about the mode. Nothing in the kernel's log is as reliable.
MODE_OF_GROUP_TYPE = {"none": "off", "identity": "passthrough", "DMA": "strict", "DMA-FQ": "lazy"}


@dataclass(frozen=True)
class Variant:
    name: str
    summary: str
    parameters: tuple[str, ...]
    group_type: str | None  # None accepts any


@functools.cache
def catalogue() -> dict[str, Variant]:
    rows = yaml.safe_load(paths.shipped("kernels/variants.yml").read_text(encoding="utf-8"))
    return {
        row["name"]: Variant(row["name"], row["summary"], tuple(row["parameters"]), row["group_type"])
        for row in rows
    }


@dataclass(frozen=True)
class BootConfig:
    """Everything that can change only by booting."""

    variant: Variant
    kernel: str
    setting: str

    def __str__(self) -> str:
        return self.variant.name if self.kernel == CURRENT else f"{self.variant.name} on {self.kernel}"
