"""Parses memcaslap's final report. The papers call it memslap."""

import re
from typing import Any

from iommulab.parsers import asked
from iommulab.support import text
from iommulab.support.errors import ToolError

_TOTALS = ("cmd_get", "cmd_set", "get_misses", "written_bytes", "read_bytes")
_LAST_LINE = re.compile(r"Run time:\s+(\d+\.\d+)s\s+Ops:\s+(\d+)\s+TPS:\s+(\d+)\s+Net_rate:\s+(\d+\.\d+)M/s")
_MEAN_LATENCY = re.compile(r"(Get|Set|Total) Statistics \(\d+ events\)\s+Min:.*\s+Max:.*\s+Avg:\s+(\d+)")


def parse(output: str) -> dict[str, Any]:
    # It exits 0 after the server's errors, and counts them as done.
    if refusal := re.search(r"(?:SERVER|CLIENT)_ERROR.*", output):
        raise ToolError(f"memcached refused a request: {refusal[0].strip()}")
    runs = _LAST_LINE.findall(output)
    if not runs:
        raise ToolError(f"memcaslap printed no final report: {text.last_lines(output, 1)}")
    if len(runs) > 1:
        raise ToolError("the output holds more than one memcaslap run")
    seconds, operations, rate, mib_per_s = runs[0]
    report: dict[str, Any] = {"ops_per_s": int(rate), "ops": int(operations), "duration_s": float(seconds)}
    for name in _TOTALS:
        if not (total := re.search(rf"^[ \t]*{name}:\s+(\d+)", output, re.MULTILINE)):
            raise ToolError(f"memcaslap printed no {name} line")
        report[name] = int(total[1])
    if not report["ops_per_s"] or not report["read_bytes"]:
        raise ToolError("memcached answered no request")
    latencies = {kind.lower(): int(mean) / 1e6 for kind, mean in _MEAN_LATENCY.findall(output)}
    return report | {"net_bytes_per_s": round(float(mib_per_s) * 2**20), "mean_latency_s": latencies or None}


def metrics(output: str) -> dict[str, float]:
    report = parse(output)
    seconds = report["ops"] / report["ops_per_s"]  # its own figure has one decimal
    asked.hold(output, "memcaslap", seconds, asked.number_after("concurrency:", output))
    moved = report["written_bytes"] + report["read_bytes"]
    found = {
        "transactions": report["ops"],
        "transactions_per_s": report["ops_per_s"],
        "payload_bytes": moved,
        "throughput_bps": 8 * moved / seconds,
    }
    if report["cmd_get"]:
        found["get_miss_percent"] = 100 * report["get_misses"] / report["cmd_get"]
    return found
