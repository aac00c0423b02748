"""Parses mutilate's report. Its latency columns differ between versions, so they are read by name."""

import re
from decimal import Decimal
from typing import Any

from iommulab.parsers import asked
from iommulab.support import text
from iommulab.support.errors import ToolError

_NUMBER = r"\d+(?:\.\d+)?"


def parse(output: str) -> dict[str, Any]:
    def line(pattern: str, name: str) -> re.Match[str]:
        matches = list(re.finditer(rf"^[ \t]*{pattern}", output, re.MULTILINE))
        if not matches:
            raise ToolError(f"mutilate printed no {name} line: {text.last_lines(output, 1)}")
        if len(matches) > 1:
            raise ToolError("the output holds more than one mutilate run")
        return matches[0]

    # With agents, an earlier "Local QPS" is the master's alone.
    total = line(rf"Total QPS\s+=\s+({_NUMBER})\s+\((\d+)\s+/\s+({_NUMBER})s\)", "Total QPS")
    if not int(total[2]):
        raise ToolError("mutilate completed no request")
    columns = [re.sub(r"(\d+)(?:st|th)", r"p\1", name) for name in line(r"#type(.*)", "#type")[1].split()]
    misses = line(r"Misses\s+=\s+(\d+)\s+\((\S+)%\)", "Misses")
    report: dict[str, Any] = {
        "qps": float(total[1]),
        "requests": int(total[2]),
        "duration_s": float(total[3]),
        "misses": int(misses[1]),
        "miss_percent": float(misses[2]) if re.fullmatch(_NUMBER, misses[2]) else None,
    }
    for way in ("RX", "TX"):
        report[f"{way.lower()}_bytes"] = int(line(rf"{way}\s+(\d+)\s+bytes", way)[1])
    for kind in ("read", "update"):
        cells = line(rf"{kind}((?:[ \t]+{_NUMBER})+)[ \t]*$", kind)[1].split()
        if len(cells) != len(columns):
            raise ToolError(f"mutilate's {kind} row does not match its heading")
        seconds = [float(Decimal(cell).scaleb(-6)) for cell in cells]
        # A row of zeros stands for no samples.
        report[f"{kind}_latency_s"] = dict(zip(columns, seconds, strict=True)) if any(seconds) else None
    return report


def metrics(output: str) -> dict[str, float]:
    report = parse(output)
    asked.hold(output, "mutilate", report["duration_s"])
    # mutilate counts an error reply as done.
    if report["miss_percent"] == 100:
        raise ToolError("every get missed, so memcached stored nothing")
    moved = report["rx_bytes"] + report["tx_bytes"]
    found = {
        "transactions": report["requests"],
        "transactions_per_s": report["qps"],
        "payload_bytes": moved,
        "throughput_bps": 8 * moved * report["qps"] / report["requests"],
    }
    return found | ({} if report["miss_percent"] is None else {"get_miss_percent": report["miss_percent"]})
