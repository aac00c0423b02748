"""Reads the load that a script says it will make: `ASKED 4 streams for 60 s at 1000000 bit/s`.

A fixed amount is `ASKED 4 streams for 1000000 bytes`.
"""

import re
from dataclasses import dataclass

from iommulab.support.errors import DisturbedError, ToolError
from iommulab_analysis.store.witness import TOLERANCE

# What a busy host can delay a script's word by.
JITTER_SECONDS = 0.5
_LINE = re.compile(
    r"^ASKED (\d+) (\w+) for (?:(\d+(?:\.\d+)?) s(?: at (\d+) bit/s)?|(\d+) bytes)$", re.MULTILINE
)


@dataclass(frozen=True)
class Asked:
    count: int
    of_what: str  # streams, clients and the like
    seconds: float  # 0 for a fixed amount
    bits_per_s: int | None
    payload_bytes: int | None = None

    def check_count(self, tool: str, count: int) -> None:
        if count != self.count:
            raise ToolError(f"{tool} reported {count} of {self.count} {self.of_what}")

    def check_seconds(self, what: str, seconds: float) -> None:
        if seconds < (1 - TOLERANCE) * self.seconds - JITTER_SECONDS:
            raise DisturbedError(f"{what} ran for {seconds:.3g} of {self.seconds:g} s")


def parse(output: str) -> Asked | None:
    if not (line := _LINE.search(output)):
        return None
    bits_per_s, payload_bytes = (int(digits) if digits else None for digits in line.group(4, 5))
    return Asked(int(line[1]), line[2], float(line[3] or 0), bits_per_s, payload_bytes)


def hold(output: str, tool: str, seconds: float | None, count: int | None = None) -> None:
    """Raises ToolError where a report falls short of the line in the same output, if that has one."""
    asked = parse(output)
    if asked and count is not None:
        asked.check_count(tool, count)
    if asked and seconds is not None:
        asked.check_seconds(tool, seconds)


def number_after(label: str, output: str) -> int | None:
    found = re.search(rf"^[ \t]*{label}\s*(\d+)", output, re.MULTILINE)
    return int(found[1]) if found else None
