"""Reads the load that a script says it will make: `ASKED 4 streams for 60 s at 1000000 bit/s`.

Where the tool's own time begins with a rest, the line ends in `after 0.3 s`.
"""

import re
from dataclasses import dataclass

from iommulab.support.errors import DisturbedError, ToolError
from iommulab_analysis.store.witness import TOLERANCE

# What a busy host can delay a script's word by.
_JITTER_SECONDS = 0.5
_LINE = re.compile(
    r"^ASKED (\d+) (\w+) for (\d+\.?\d*) s(?: at (\d+) bit/s)?(?: after (\d+\.?\d*) s)?$", re.MULTILINE
)


@dataclass(frozen=True)
class Asked:
    count: int
    of_what: str  # streams, clients and the like
    seconds: float
    bits_per_s: int | None
    rest_seconds: float = 0

    @property
    def slack_seconds(self) -> float:
        """Says by how much the load's time may be off. A short load must not fit into that."""
        return TOLERANCE * self.seconds + min(_JITTER_SECONDS, self.seconds / 2)

    def check_count(self, tool: str, count: int) -> None:
        if count != self.count:
            raise ToolError(f"{tool} reported {count} of {self.count} {self.of_what}")

    def check_seconds(self, what: str, seconds: float) -> None:
        if seconds < self.seconds - self.slack_seconds:
            raise DisturbedError(f"{what} ran for {seconds:.3g} of {self.seconds:g} s")


def parse(output: str) -> Asked | None:
    if not (line := _LINE.search(output)):
        return None
    bits_per_s = int(line[4]) if line[4] else None
    return Asked(int(line[1]), line[2], float(line[3]), bits_per_s, float(line[5] or 0))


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
