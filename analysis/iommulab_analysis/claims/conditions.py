"""What a claim needs of the testbed and the runs. A condition is lacking only where a record shows that."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from iommulab_analysis import receive_buffers

Sides = Sequence[pd.DataFrame]
# Above this share, the CPU or the link is taken to be what limits the rate.
_FULL_PERCENT = 90


def lacking(conditions: Mapping[str, Any], sides: Sides) -> list[str]:
    """Each as a clause that says what it takes, and what the runs had."""
    return [found for name, wanted in conditions.items() if wanted and (found := CHECKS[name](sides, wanted))]


def _column(sides: Sides, name: str) -> pd.Series:
    return pd.concat(side.reindex(columns=[name])[name] for side in sides).dropna()


def _link(sides: Sides, gbps: float | list[float]) -> str:
    low, high = gbps if isinstance(gbps, list) else (gbps, gbps)
    found = _column(sides, "link_bps") / 1e9
    if (outside := found[~found.between(low, high)]).empty:
        return ""
    wanted = f"{low:g}" if low == high else f"{low:g} to {high:g}"
    return f"it takes a link of {wanted} Gb/s, and this one has {outside.iloc[0]:g}"


def _other_link(sides: Sides, gbps: float) -> str:
    if (_column(sides, "link_bps") == gbps * 1e9).any():
        return f"runs on a link of {gbps:g} Gb/s count as the paper's other NIC"
    return ""


def _spare_link(sides: Sides, _: bool) -> str:
    used = pd.Series(_column([side], "link_percent").median() for side in sides).max()
    return f"it takes a link with room, and this one was {used:.0f}% full" if used > _FULL_PERCENT else ""


def _spare_cpu(sides: Sides, _: bool) -> str:
    """One side is enough: that the other has none left is a result."""
    used = pd.Series(_column([side], "cpu_percent").median() for side in sides).min()
    return f"it takes spare CPU, and {used:.0f}% or more was in use" if used > _FULL_PERCENT else ""


def _at_least(column: str, what: str) -> Callable[[Sides, float], str]:
    def check(sides: Sides, least: float) -> str:
        found = _column(sides, column).astype(float).min()
        return f"it takes {least:g} {what}, not {found:g}" if found < least else ""

    return check


def _iommu(sides: Sides, vendor: str) -> str:
    others = set(_column(sides, "dut_iommu")) - {vendor}
    return f"it takes the IOMMU of {vendor}, and this one is {min(others)}'s" if others else ""


def _maps_each_packet(sides: Sides, _: bool) -> str:
    reasons = (receive_buffers.why_they_stay_mapped(side, side.iloc[0]) for side in sides)
    reason = next(filter(None, reasons), "")
    return f"it takes a driver that maps each packet, and {reason}" if reason else ""


CHECKS: dict[str, Callable[[Sides, Any], str]] = {
    "link_gbps": _link,
    "not_link_gbps": _other_link,
    "spare_link": _spare_link,
    "spare_cpu": _spare_cpu,
    "cores": _at_least("dut_cores", "physical cores"),
    "packages": _at_least("dut_packages", "processor packages"),
    "seconds": _at_least("DURATION", "seconds of load"),
    "iterations": _at_least("WORKLOAD_ITERATIONS", "iterations"),
    "iommu": _iommu,
    "maps_each_packet": _maps_each_packet,
}
