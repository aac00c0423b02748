"""Parses the output of `ethtool -S`, `-k`, `-g` and `-l`."""

import re
from typing import Any

from iommulab.parsers import line_ends
from iommulab.support.errors import ToolError

_FEATURE = re.compile(r"\s*([a-z0-9_-]+):\s+(on|off)(\s+\[[a-z ]+\])?\s*")
# A name may hold colons itself, as in bnx2x's "[0]: rx_bytes".
_COUNTER = re.compile(r"\s*(\S.*):\s+([0-9]+)\s*")
_PROMPT = re.compile(r".*[$#%>]")


def parse(output: str) -> dict[str, Any]:
    if heading := re.search(r"^[ \t]*Features for (\S+):", output, re.MULTILINE):
        report = {"interface": heading[1], "features": features(output)}
    else:
        counters = _counters(output)
        report = {"counter_lines": len(counters), "counters": counters}
    line_ends.check("ethtool", output)
    return report


def features(output: str) -> dict[str, dict[str, bool]]:
    matches = (match for line in output.splitlines() if (match := _FEATURE.fullmatch(line)))
    found = {match[1]: {"on": match[2] == "on", "fixed": "fixed" in (match[3] or "")} for match in matches}
    if not found:
        raise ToolError("ethtool listed no features")
    return found


def rings(output: str) -> list[dict[str, int]]:
    """Reads the largest ring sizes and the present ones from `ethtool -g`. Both may be empty."""
    return _limits_and_present(output, "RX|TX")


def channels(output: str) -> list[dict[str, int]]:
    """Reads the most queues and the present ones from `ethtool -l`. Both may be empty."""
    return _limits_and_present(output, "RX|Combined")


def _limits_and_present(output: str, names: str) -> list[dict[str, int]]:
    rows = (re.findall(rf"^({names}):\s+(\d+)", part, re.M) for part in output.partition("Current")[::2])
    return [{name.lower(): int(count) for name, count in of_part} for of_part in rows]


def _counters(output: str) -> dict[str, int]:
    counters: dict[str, int] = {}
    queue = ""
    lines = [line for line in output.splitlines() if line.strip()]
    for line in lines:
        match = _COUNTER.fullmatch(line)
        if not match:
            if counters and not _PROMPT.fullmatch(line.strip()):
                raise ToolError(f"this is not a line of ethtool -S: {line.strip()}")
        elif match[1].endswith("Queue#"):
            # vmxnet3 repeats its names under a heading for each queue.
            queue = f"{match[1].removesuffix('#')} {match[2]}: "
        else:
            name = queue + match[1]
            while name in counters:
                name += " (again)"
            counters[name] = int(match[2])
    if not counters:
        raise ToolError(f"ethtool listed no counters: {lines[0].strip() if lines else 'no output'}")
    return counters
