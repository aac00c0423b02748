"""Checks what a claim needs of the testbed and the runs. A condition lacks only if a record shows that."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import Any

# For each side of a claim, the values that its runs have in these columns. A plan knows some beforehand.
Sides = Sequence[Mapping[str, Sequence[Any]]]
COLUMNS = (
    "link_bps",
    "link_percent",
    "cpu_percent",
    "dut_cores",
    "dut_packages",
    "dut_iommu",
    "DURATION",
    "WORKLOAD_ITERATIONS",
    "PACE_GBPS",
)
WHY_BUFFERS_STAY_MAPPED = "why_buffers_stay_mapped"  # a further column, with a sentence or nothing

# Above this share, the CPU or the link is taken to be what limits the rate.
_FULL_PERCENT = 90


def lacking(conditions: Mapping[str, Any], sides: Sides) -> list[str]:
    """Gives a clause for each unmet condition, which says what it takes and what the runs had."""
    return [found for name, wanted in conditions.items() if wanted and (found := CHECKS[name](sides, wanted))]


def _column(sides: Sides, name: str) -> list[Any]:
    return [value for side in sides for value in side.get(name, ())]


def _medians(sides: Sides, name: str) -> list[float]:
    return [statistics.median(side[name]) for side in sides if side.get(name)]


def _links_gbps(sides: Sides) -> list[float]:
    """Lists the links' rates. A paced link counts as one of that rate."""
    return [
        min([bits / 1e9, *side.get("PACE_GBPS", ())]) for side in sides for bits in side.get("link_bps", ())
    ]


def _link(sides: Sides, gbps: float | list[float]) -> str:
    low, high = gbps if isinstance(gbps, list) else (gbps, gbps)
    outside = [found for found in _links_gbps(sides) if not low <= found <= high]
    if not outside:
        return ""
    wanted = f"{low:g}" if low == high else f"{low:g} to {high:g}"
    return f"it takes a link of {wanted} Gb/s, and this one has {outside[0]:g}"


def _other_link(sides: Sides, gbps: float) -> str:
    return (
        f"runs on a link of {gbps:g} Gb/s count as the paper's other NIC"
        if gbps in _links_gbps(sides)
        else ""
    )


def _spare_link(sides: Sides, _: bool) -> str:
    used = max(_medians(sides, "link_percent"), default=0)
    return f"it takes a link with room, and this one was {used:.0f}% full" if used > _FULL_PERCENT else ""


def _spare_cpu(sides: Sides, _: bool) -> str:
    """Checks for spare CPU. One side is enough: that the other has none left is a result."""
    used = min(_medians(sides, "cpu_percent"), default=0)
    return f"it takes spare CPU, and even its idlest side uses {used:.0f}%" if used > _FULL_PERCENT else ""


def _at_least(column: str, what: str, pick: Callable[..., float] = min) -> Callable[[Sides, float], str]:
    def check(sides: Sides, least: float) -> str:
        found = pick(map(float, _column(sides, column)), default=least)
        return f"it takes {least:g} {what}, not {found:g}" if found < least else ""

    return check


def _iommu(sides: Sides, vendor: str) -> str:
    others = set(_column(sides, "dut_iommu")) - {vendor}
    return f"it takes the IOMMU of {vendor}, and this one is {min(others)}'s" if others else ""


def _maps_each_packet(sides: Sides, _: bool) -> str:
    reason = next(filter(None, _column(sides, WHY_BUFFERS_STAY_MAPPED)), "")
    return f"it takes a driver that maps each packet, and {reason}" if reason else ""


CHECKS: dict[str, Callable[[Sides, Any], str]] = {
    "link_gbps": _link,
    "not_link_gbps": _other_link,
    "spare_link": _spare_link,
    "spare_cpu": _spare_cpu,
    # The largest machine counts, since the simulated pair has only as many cores as a point uses.
    "cores": _at_least("dut_cores", "physical cores", max),
    "packages": _at_least("dut_packages", "processor packages"),
    "seconds": _at_least("DURATION", "seconds of load"),
    "iterations": _at_least("WORKLOAD_ITERATIONS", "iterations"),
    "iommu": _iommu,
    "maps_each_packet": _maps_each_packet,
}
