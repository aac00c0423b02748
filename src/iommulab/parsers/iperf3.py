"""Parses iperf3's report as JSON, from -J."""

import json
import re
from collections.abc import Mapping
from typing import Any

from iommulab.parsers import asked
from iommulab.support import text
from iommulab.support.errors import ToolError

_START = re.compile(r'\{\s*"start"\s*:\s*\{')


def parse(output: str) -> dict[str, Any]:
    """Gives what the receiver counted. With --bidir, `reverse` has the way from the server."""
    if not (start := _START.search(output)):
        hint = "in place of --json-stream" if '"event"' in output else text.last_lines(output, 1)
        raise ToolError(f"iperf3 printed no JSON report; run it with -J: {hint}")
    try:
        report, length = json.JSONDecoder(strict=False).raw_decode(output, start.start())
    except (ValueError, RecursionError) as error:
        raise ToolError(f"iperf3's JSON is cut off or damaged: {error}") from None
    # With --get-server-output, the server's report lies within the client's.
    if _START.search(output, length):
        raise ToolError("the output holds more than one iperf3 run")
    if "error" in report:
        raise ToolError(f"iperf3 failed: {report['error']}")
    try:
        test, end = report["start"]["test_start"], report["end"]
        found = {"protocol": test["protocol"].lower(), "streams": test["num_streams"], **_way(end, "")}
        return found | ({"reverse": _way(end, "_bidir_reverse")} if "sum_sent_bidir_reverse" in end else {})
    except (KeyError, TypeError, AttributeError) as error:
        raise ToolError(f"iperf3's report is not as iperf3 writes it: {error!r}") from None


def metrics(output: str) -> dict[str, float]:
    report = parse(output)
    if "reverse" in report:
        raise ToolError("with --bidir, iperf3's two directions would become one rate; measure one at a time")
    asked.hold(output, "iperf3", report["duration_s"], report["streams"])
    found = {"throughput_bps": report["total_bits_per_s"], "payload_bytes": report["total_bytes"]}
    return found | ({"datagrams_lost_percent": report["lost_pct"]} if "lost_pct" in report else {})


def _way(end: Mapping[str, Any], suffix: str) -> dict[str, Any]:
    if f"sum_received{suffix}" not in end:
        raise ToolError("this iperf3 does not say what arrived of a UDP test; use 3.11 or later")
    received, sent = end[f"sum_received{suffix}"], end[f"sum_sent{suffix}"]
    if not received["bytes"]:
        raise ToolError("iperf3 reports nothing received; give the client's report, or the receiver's")
    found = {
        "total_bits_per_s": float(received["bits_per_second"]),
        "total_bytes": int(received["bytes"]),
        "duration_s": float(received["seconds"]),
    }
    if "lost_percent" in received:
        return found | {"lost_pct": received["lost_percent"], "jitter_s": received["jitter_ms"] / 1e3}
    return found | {"retransmits": sent.get("retransmits")}
