"""Gives each variant, setting and part of a stack one look, which it has in every figure."""

from collections.abc import Sequence
from typing import NamedTuple

from iommulab_analysis.catalogue.variants import ROWS


class Look(NamedTuple):
    colour: str
    marker: str


_LOOKS = {name: ROWS[row.get("twin_of", name)]["look"] for name, row in ROWS.items() if "look" in row}
_VARIANTS = {
    name: Look(_LOOKS[name]["colour"], _LOOKS[name]["marker"])
    for name in sorted(_LOOKS, key=lambda name: ROWS[name]["look"]["order"])
}
_SETTINGS = {
    "native": Look("#33415C", "o"),
    "samecore": Look("#B5651D", "s"),
    "sidecore": Look("#2A9DAF", "D"),
    "sidecore, sleeping": Look("#1B5E8A", "v"),
    "sidecore, far": Look("#7B5EA7", "^"),
    "sidecore, far, sleeping": Look("#4B2E70", "<"),
    "the sidecore's useful work": Look("#8FB339", "P"),
}
# The parts of a stacked bar or of a profile.
_PARTS = {
    **dict.fromkeys(("allocator", "allocator work", "allocation", "freeing"), "#77AADD"),
    **dict.fromkeys(("allocator lock", "lock"), "#446699"),
    **dict.fromkeys(("invalidation", "invalidation work"), "#FFAABB"),
    "invalidation lock": "#CC6677",
    "page tables": "#99DDFF",
    "page tables, invalidation": "#BBAADD",
    "logic": "#DDBB99",
    "rest of the DMA API": "#EEDD88",
    "driver": "#44BB99",
    "network stack": "#AAAA00",
    "other": "#DDDDDD",
}
# From dark to light, for series that differ by something other than the variant.
_NUMBERED = ("#0D0887", "#5402A3", "#8B0AA5", "#B93289", "#DB5C68", "#F48849", "#FEBC2A", "#C9C21F")
_OTHER = Look("#555555", "X")

# Series of one variant differ by line, and by whether their markers are filled.
DASHES = ((), (4, 2), (1, 1.5), (5, 1.5, 1, 1.5), (8, 2), (3, 1, 1, 1, 1, 1))
PANEL_INCHES = (3.5, 2.35)


def look(variant: str) -> Look:
    """Gives the look of a variant or of a setting."""
    return (_VARIANTS | _SETTINGS).get(variant, _OTHER)


def part_colours(names: Sequence[str]) -> dict[str, str]:
    return {name: _PARTS[name] for name in names}


def numbered(index: int, count: int) -> Look:
    """Gives the look of one of so many series that differ by something other than the variant."""
    step = max(1, (len(_NUMBERED) - 1) // max(1, count - 1) - (count == 2))
    return Look(_NUMBERED[index * step % len(_NUMBERED)], "osD^vP<>"[index % 8])


def variant_order(variant: str) -> tuple[int, str]:
    known = [*_VARIANTS, *_SETTINGS]
    return (known.index(variant) if variant in known else len(known), variant)
