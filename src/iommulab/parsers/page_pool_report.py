"""The lab kernel's account of one device's page pools."""

from collections import Counter
from dataclasses import dataclass


@dataclass(frozen=True)
class Report:
    counters: Counter[str]  # all 0 for a driver that never made a pool
    costs: list[tuple[int, ...]]  # nanoseconds a page, from and below, and the pages that cost that


def parse(output: str) -> Report:
    rows = [line.split() for line in output.splitlines()]
    return Report(
        Counter({row[0]: int(row[1]) for row in rows if len(row) == 2}),
        [tuple(map(int, row[1:])) for row in rows if row[:1] == ["cost"]],
    )
