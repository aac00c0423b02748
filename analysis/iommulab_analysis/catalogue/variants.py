"""Reads what kernels/variants.yml says of each variant's exposure and of its look in figures."""

from dataclasses import dataclass
from typing import Any, Literal

from iommulab_analysis.catalogue import shipped, words


@dataclass(frozen=True)
class Design:
    """Holds what one layer's design exposes. The file explains each field."""

    window: Literal["none", "limited", "unbounded"] | None = None
    reach: str = ""
    copies: Literal["all", "partial_pages"] | None = None
    page_pool: bool = False


_FILE = words.load(shipped.path("kernels/variants.yml").read_text(encoding="utf-8-sig"))
ROWS: dict[str, dict[str, Any]] = {row["name"]: row for row in _FILE["variants"]}
DESIGNS = {
    layer: {name: Design(**fields) for name, fields in designs.items()}
    for layer, designs in _FILE["designs"].items()
}
# Mainline's modes, by the type of their IOMMU group.
MODES = {row["group_type"]: row for row in ROWS.values() if "translates" in row}
BASELINES: list[str] = [mode["name"] for mode in MODES.values() if not mode["translates"]]
PROTECTING: list[str] = [mode["name"] for mode in MODES.values() if mode["translates"]]
# The lab's designs that do what mainline does in a group of each type.
MAINLINE_DESIGNS = {
    ROWS[row["twin_of"]]["group_type"]: dict(zip(DESIGNS, row["designs"], strict=False))
    for row in ROWS.values()
    if "twin_of" in row
}


def design(layer: str, name: str) -> Design:
    """Looks a design up. One that is not listed promises nothing."""
    return DESIGNS[layer].get(name, Design())
