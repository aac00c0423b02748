"""The packets that a NIC could not receive, from where its driver counts them."""

import re
from dataclasses import dataclass

from iommulab_analysis.catalogue import drivers


@dataclass(frozen=True)
class Drops:
    statistics: tuple[str, ...]
    driver_count: int | None = (
        None  # over the sampler's whole life; None for a driver that needs no such count
    )
    is_whole: bool = True


def parse(output: str) -> Drops:
    """From the host sampler's lines `driver NAME`, `before COUNTER: N` and `after COUNTER: N`."""
    named = re.search(r"^driver (\S+)$", output, re.MULTILINE)
    driver = drivers.named(named[1] if named else "")
    grown = []
    for pattern in driver.own_drop_counters:
        before, after = (
            [int(count) for count in re.findall(rf"^{when} {pattern}: (\d+)\n", output, re.MULTILINE)]
            for when in ("before", "after")
        )
        if len(before) != len(after) or sum(after) < sum(before):
            return Drops(driver.drop_statistics, is_whole=False)
        if before:  # a virtual function has no port's counters
            grown.append(sum(after) - sum(before))
    return Drops(driver.drop_statistics, max(grown, default=None))
