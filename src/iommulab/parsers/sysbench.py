"""Parses the report of an OLTP run of sysbench 1.0 or 1.1."""

import re
from decimal import Decimal
from typing import Any

from iommulab.parsers import asked
from iommulab.support import text
from iommulab.support.errors import ToolError

_COUNTS = {
    "threads": r"Number of threads:\s+(\d+)",
    "transactions": r"transactions:\s+(\d+)\s+\(",
    "queries": r"queries:\s+(\d+)\s+\(",
    "ignored_errors": r"ignored errors:\s+(\d+)\s+\(",
    "reconnects": r"reconnects:\s+(\d+)\s+\(",
}
_MEASURES = {
    "transactions_per_s": r"transactions:\s+\d+\s+\((\d+\.\d+)\s+per sec",
    "queries_per_s": r"queries:\s+\d+\s+\((\d+\.\d+)\s+per sec",
    "duration_s": r"(?:total time|time elapsed):\s+(\d+\.\d+)s",
}
_LATENCY = re.compile(r"^[ \t]*(?:(min|avg|max)|(\d+)th percentile):\s+(\d+\.\d+)\s*$", re.MULTILINE)
_LAST_LINE = re.compile(r"execution time \(avg/stddev\):\s+\d+\.\d+/\d+\.\d\d")


def parse(output: str) -> dict[str, Any]:
    if fatal := re.search(r"FATAL: .*", output):
        raise ToolError(f"sysbench failed: {fatal[0]}")
    if max(output.count("Number of threads:"), output.count("SQL statistics:")) > 1:
        raise ToolError("the output holds more than one sysbench run")
    if not _LAST_LINE.search(output):
        raise ToolError(f"sysbench printed no whole report: {text.last_lines(output, 1)}")

    def required(pattern: str) -> str:
        if not (found := re.search(pattern, output)):
            label = re.findall(r"[A-Za-z][A-Za-z ]+", pattern)[0]
            raise ToolError(f"sysbench printed no '{label}' line of an OLTP run")
        return found[1]

    report: dict[str, Any] = {name: int(required(pattern)) for name, pattern in _COUNTS.items()}
    report |= {name: float(required(pattern)) for name, pattern in _MEASURES.items()}
    if not report["transactions"]:
        raise ToolError("sysbench completed no transaction")
    # It prints one percentile, the 95th unless it was asked for another.
    latencies = {name or f"p{rank}": float(Decimal(ms) / 1000) for name, rank, ms in _LATENCY.findall(output)}
    if "avg" not in latencies:
        raise ToolError("sysbench printed no mean latency in milliseconds")
    intervals = len(re.findall(r"^[ \t]*\[\s*\d+s\s*\]\s+thds:", output, re.MULTILINE))
    return report | {"latency_s": {"p95": None} | latencies, "interval_rows": intervals}


def metrics(output: str) -> dict[str, float]:
    report = parse(output)
    asked.hold(output, "sysbench", report["duration_s"], report["threads"])
    return {
        # The printed rate has two decimals, too few for a slow DUT.
        "transactions_per_s": report["transactions"] / report["duration_s"],
        "latency_s": report["latency_s"]["avg"],
    }
