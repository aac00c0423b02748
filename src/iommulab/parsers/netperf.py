"""Parses netperf's report: named values (-k), CSV (-o), chosen columns (-O) or the classic tables."""

import csv
import re
from decimal import Decimal
from typing import Any

from iommulab.parsers import asked
from iommulab.support import text
from iommulab.support.errors import ToolError

_BITS = {f"10^{power}bits": 10**power for power in (0, 3, 6, 9)}
_BITS |= {f"{prefix}Bytes": 8 * 1024**power for power, prefix in enumerate(("", "K", "M", "G"))}
_UNIT = re.compile(rf"\b({'|'.join(map(re.escape, _BITS))}|Trans)(?:/s|\.)")
_LATENCIES = {"min": "Minimum", "mean": "Mean", "max": "Maximum", "stddev": "Stddev"}
_LATENCIES |= {f"p{rank}": f"{rank}th Percentile" for rank in (50, 90, 99)}
_KEY_OF_COLUMN = {
    "Throughput": "THROUGHPUT",
    "Throughput Units": "THROUGHPUT_UNITS",
    "Elapsed Time (sec)": "ELAPSED_TIME",
    "Local Bytes Received": "LOCAL_BYTES_RECVD",
    "Remote Bytes Received": "REMOTE_BYTES_RECVD",
    "Throughput Confidence Width (%)": "THROUGHPUT_CONFID",
    "Confidence Iterations Run": "CONFIDENCE_ITERATION",
} | {f"{column} Latency Microseconds": f"{name.upper()}_LATENCY" for name, column in _LATENCIES.items()}

# A rate has two decimals, or one where CPU columns follow.
_RATE = r"(\d+\.\d\d|\d+\.\d(?=\s+\d))(?:[ \t].*)?$"
_TIME = r"(\d+\.\d\d)\s+"
_STREAM = re.compile(
    rf"^[ \t]*Recv\s+Send\s+Send\b(?s:.*?)^[ \t]*(?:\d+\s+){{3}}{_TIME}{_RATE}", re.MULTILINE
)
_REQUESTS = re.compile(
    rf"^[ \t]*Local\s+/Remote(?s:.*?)^[ \t]*(?:\d+\s+){{4}}{_TIME}{_RATE}\s+\d+\s+\d", re.MULTILINE
)
_DATAGRAMS = re.compile(
    rf"Okay\s+Errors(?s:.*?)^[ \t]*\d+\s+\d+\s+{_TIME}(\d+)\s+\d+\s+{_RATE}\s+\d+\s+{_TIME}(\d+)\s+{_RATE}",
    re.MULTILINE,
)
_LEAST_BUSY = 0.75


def parse(output: str) -> dict[str, Any]:
    if (
        max(len(re.findall(mark, output)) for mark in (r"TEST\s+from", r"\bTHROUGHPUT=", r"Throughput Units"))
        > 1
    ):
        raise ToolError("the output holds more than one netperf run")
    if re.search(r"confidence\s+was\s+not\s+achieved", output):
        raise ToolError("netperf did not reach the confidence that was asked for")
    named = _named_values(output)
    report = _selected(named) if named else _table(output)
    if not (report.get("throughput_bits_per_s") or report.get("transactions_per_s")):
        raise ToolError("netperf moved nothing")
    return report


def metrics(output: str) -> dict[str, float]:
    elapsed = map(float, re.findall(r"^ELAPSED_TIME=(\d+\.\d+)$", output, re.MULTILINE))
    asked.hold(output, "netperf", min(elapsed, default=None))
    if together := re.search(r"^INSTANCES (\d+)\n", output, re.MULTILINE):
        return _of_instances(int(together[1]), output[together.end() :], asked.parse(output))
    report = parse(output)
    found = {"payload_bytes": report["received_bytes"]} if "received_bytes" in report else {}
    if not (rate := report.get("transactions_per_s")):
        return found | {"throughput_bps": report["throughput_bits_per_s"]}
    # UDP_RR sends nothing again: after a loss it waits out the run, and reports a low rate.
    busy = rate * report.get("latency_s", {}).get("mean", 1 / rate)
    if busy < _LEAST_BUSY:
        raise ToolError(f"a request or its answer was lost: transactions fill only {busy:.0%} of the run")
    # The elapsed time has too few digits for a short run.
    if requests := asked.number_after("LOCAL_SEND_CALLS=", output):
        found["transactions"] = requests
    elif "elapsed_s" in report:
        found["transactions"] = round(rate * report["elapsed_s"])
    return found | {"transactions_per_s": rate, "latency_s": 1 / rate}


def _of_instances(count: int, output: str, wanted: asked.Asked | None) -> dict[str, float]:
    """Adds up tests of one-byte requests that ran at once, each with a -k report that ends in its units."""
    parts = re.findall(r"(?s)THROUGHPUT=.*?THROUGHPUT_UNITS=Trans/s\n", output)
    reports = [_selected(_named_values(part)) for part in parts]
    if len(reports) != count:
        raise ToolError(f"{len(reports)} of {count} netperf instances reported")
    if not (answers := sum(asked.number_after("LOCAL_BYTES_RECVD=", part) or 0 for part in parts)):
        raise ToolError("netperf moved nothing")
    # An instance's own time also covers its disconnection, which is long beside a short run.
    rate = answers / wanted.seconds if wanted else sum(report["transactions_per_s"] for report in reports)
    return {
        "payload_bytes": sum(report["received_bytes"] for report in reports),
        "transactions": answers,
        "transactions_per_s": rate,
        "latency_s": count / rate,
    }


def _named_values(output: str) -> dict[str, str]:
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    named = dict(re.findall(r"^[ \t]*([A-Z][A-Z\d_]+)=(.*?)\s*$", output, re.MULTILINE))
    header = next((at for at, line in enumerate(lines) if "Throughput Units" in line.split(",")), None)
    if header is not None:
        columns, *rows = csv.reader(line[: csv.field_size_limit()] for line in lines[header : header + 2])
        if not rows or len(rows[0]) < len(columns):
            raise ToolError("netperf's CSV row is cut off")
        named = {_KEY_OF_COLUMN.get(name, name): value for name, value in zip(columns, rows[0], strict=False)}
    elif chosen := _columns(output):
        return chosen
    elif "THROUGHPUT" not in named:
        return {}
    if not output.rstrip(" \t").endswith(("\n", "/s")):
        raise ToolError("netperf's last line has no line end, so its value may be cut off")
    return named


def _columns(output: str) -> dict[str, str]:
    """Reads the table of -O. Each heading takes up to four lines, and begins where its value does."""
    lines = output.splitlines()
    top = next((at for at, line in enumerate(lines) if re.search(r"\bThroughput\s+Throughput\b", line)), None)
    if top is None:
        return {}
    *headings, row = (lines[top : top + 5] + 5 * [""])[:5]
    if not row or not "\n".join(lines[top + 4 :]).count("\n") + output.endswith("\n"):
        raise ToolError("netperf's table is cut off before the end of its row")
    starts = [found.start() for found in re.finditer(r"\S+", headings[0])]
    spans = list(map(slice, starts, [*starts[1:], None]))
    names = (" ".join(" ".join(line[span] for line in headings).split()) for span in spans)
    return {
        _KEY_OF_COLUMN.get(name, name): row[span].strip() for name, span in zip(names, spans, strict=True)
    }


def _selected(named: dict[str, str]) -> dict[str, Any]:
    def number(key: str) -> Decimal:
        if not re.fullmatch(r"-?\d+(\.\d+)?", named[key]):
            raise ToolError(f"netperf's {key} is '{named[key]}', which is no number")
        return Decimal(named[key])

    if not {"THROUGHPUT", "THROUGHPUT_UNITS"} <= named.keys():
        raise ToolError("netperf's output lacks THROUGHPUT or THROUGHPUT_UNITS; select both")
    report: dict[str, Any] = _rate(number("THROUGHPUT"), named["THROUGHPUT_UNITS"])
    optional = {
        "elapsed_s": ("ELAPSED_TIME", float),
        "confidence_width_pct": ("THROUGHPUT_CONFID", float),
        "iterations": ("CONFIDENCE_ITERATION", int),
    }
    # -1 stands for a value that was not measured.
    report |= {
        name: kind(number(key)) for name, (key, kind) in optional.items() if key in named and number(key) >= 0
    }
    ends = ("LOCAL_BYTES_RECVD", "REMOTE_BYTES_RECVD")
    if all(end in named for end in ends):
        report["received_bytes"] = int(sum(map(number, ends)))
    keys = {name: key for name in _LATENCIES if (key := f"{name.upper()}_LATENCY") in named}
    if latencies := {name: float(number(key) / 10**6) for name, key in keys.items() if number(key) >= 0}:
        report["latency_s"] = latencies
    return report


def _table(output: str) -> dict[str, Any]:
    if rows := _STREAM.search(output) or _REQUESTS.search(output):
        return _rate(Decimal(rows[2]), rows[0]) | {"elapsed_s": float(rows[1])}
    if not (rows := _DATAGRAMS.search(output)):
        raise ToolError(f"netperf printed no whole report with its headings: {text.last_lines(output, 1)}")
    # The second row is the receiver's.
    sent, received = (_rate(Decimal(rate), rows[0])["throughput_bits_per_s"] for rate in (rows[3], rows[6]))
    return {
        "throughput_bits_per_s": received,
        "sent_bits_per_s": sent,
        "received_bits_per_s": received,
        "messages_sent": int(rows[2]),
        "messages_received": int(rows[5]),
        "elapsed_s": float(rows[4]),
    }


def _rate(value: Decimal, heading: str) -> dict[str, float]:
    if not (unit := _UNIT.search(heading)):
        raise ToolError(f"netperf's rate has no known unit: {text.last_lines(heading)}")
    if unit[1] == "Trans":
        return {"transactions_per_s": float(value)}
    return {"throughput_bits_per_s": float(value * _BITS[unit[1]])}
