"""Parses ApacheBench's report."""

import re
from decimal import Decimal
from typing import Any

from iommulab.parsers import asked
from iommulab.support import text
from iommulab.support.errors import ToolError

_COUNTS = {
    "complete": r"Complete requests:\s+(\d+)",
    "failed": r"Failed requests:\s+(\d+)",
    "total_bytes": r"Total transferred:\s+(\d+)\s+bytes",
    "body_bytes": r"HTML transferred:\s+(\d+)\s+bytes",
}
# Each line, and the factor from its unit.
_MEASURES = {
    "duration_s": (r"Time taken for tests:\s+(\d+\.\d+)\s+seconds", "1"),
    "requests_per_s": (r"Requests per second:\s+(\d+\.\d+)\s+\[#/sec\]", "1"),
    "mean_latency_s": (r"Time per request:\s+(\d+\.\d+)\s+\[ms\]\s+\(mean\)", "0.001"),
    "bytes_per_s": (r"Transfer rate:\s+(\d+\.\d+)\s+\[Kbytes/sec\]", "1024"),
}
_PERCENTILE = re.compile(r"^[ \t]*(\d+)%\s+(\d+)", re.MULTILINE)


def parse(output: str) -> dict[str, Any]:
    if max(output.count("This is ApacheBench"), output.count("Complete requests:")) > 1:
        raise ToolError("the output holds more than one ab run")

    def optional(label: str) -> int | None:
        return int(found[1]) if (found := re.search(rf"{label}:\s+(\d+)", output)) else None

    def required(pattern: str) -> str:
        if not (found := re.search(pattern, output)):
            raise ToolError(f"ab printed no readable '{pattern.partition(':')[0]}' line")
        return found[1]

    # It exits 0 after these, and does not count an error page as failed.
    for label in ("Non-2xx responses", "Failed requests", "Write errors"):
        if count := optional(label):
            raise ToolError(f"ab reports {label}: {count}")
    if optional("Complete requests") in (0, 1):
        raise ToolError("ab completed fewer than two requests")
    # After some errors, it still reports on the part that it has done.
    if stop := re.search(r"^[ \t]*(apr_\w+:.*|Test aborted.*)", output, re.MULTILINE):
        raise ToolError(f"ab stopped early: {stop[1]}")
    if not re.search(r"100%\s+\d+\s+\(longest request\)", output):
        raise ToolError(f"ab's report does not end with its percentiles: {text.last_lines(output, 1)}")
    report: dict[str, Any] = {name: int(required(pattern)) for name, pattern in _COUNTS.items()}
    report |= {
        name: float(Decimal(required(line)) * Decimal(unit)) for name, (line, unit) in _MEASURES.items()
    }
    report |= {f"p{rank}_s": int(ms) / 1000 for rank, ms in _PERCENTILE.findall(output)}
    return report | {
        "non_2xx": optional("Non-2xx responses") or 0,
        "keepalive_requests": optional("Keep-Alive requests"),
        "document_bytes": optional("Document Length"),
    }


def metrics(output: str) -> dict[str, float]:
    report = parse(output)
    asked.hold(output, "ab", report["duration_s"], asked.number_after("Concurrency Level:", output))
    return {
        "transactions": report["complete"],
        "transactions_per_s": report["requests_per_s"],
        "latency_s": report["mean_latency_s"],
        "payload_bytes": report["total_bytes"],
        "throughput_bps": 8 * report["bytes_per_s"],
    }
