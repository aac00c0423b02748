"""fio's report as JSON, from --output-format=json or json+."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from iommulab.parsers import asked
from iommulab.support import text
from iommulab.support.errors import ToolError

_DIRECTIONS = ("read", "write", "trim")


def parse(output: str) -> dict[str, Any]:
    """Each direction that moved data. The jobs of one group are added up."""
    jobs = _jobs(output)
    try:
        if failed := next((job for job in jobs if job["error"]), None):
            raise ToolError(f"fio's job {failed['jobname']} failed with error {failed['error']}")
        if len({job["groupid"] for job in jobs}) > 1:
            raise ToolError("fio's report has several groups, which may have run in turn; give one at a time")
        moving = {way: [job[way] for job in jobs if job.get(way, {}).get("iops")] for way in _DIRECTIONS}
        report = {way: _added_up(parts) for way, parts in moving.items() if parts}
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise ToolError(f"fio's report is not as fio writes it: {error!r}") from None
    if not report:
        raise ToolError("fio moved nothing")
    return report


def metrics(output: str) -> dict[str, float]:
    report = parse(output)
    if len(report) > 1:
        raise ToolError(
            f"fio's {' and '.join(report)} would become one rate; measure one direction at a time"
        )
    (moved,) = report.values()
    asked.hold(output, "fio", moved["elapsed_s"])
    found = {
        "ios": moved["ios"],
        "iops": moved["iops"],
        "payload_bytes": moved["bytes"],
        "throughput_bps": moved["throughput_bits_per_s"],
    }
    return found | {
        f"latency_{rank}_s": own for rank, own in moved["latency_s"].items() if rank in ("p50", "p99")
    }


def _jobs(output: str) -> list[dict[str, Any]]:
    """fio prints its notes before the report, and with --status-interval a report so far each time."""
    starts = [found.start() for found in re.finditer(r'\{\s*"fio version"', output)]
    if not starts:
        raise ToolError(
            f"fio printed no JSON; run it with --output-format=json: {text.last_lines(output, 1)}"
        )
    try:
        report = json.JSONDecoder(strict=False).raw_decode(output, starts[-1])[0]
    except (ValueError, RecursionError) as error:
        raise ToolError(f"fio's JSON is cut off or damaged: {error}") from None
    if not isinstance(report.get("jobs"), list):
        raise ToolError("fio's JSON has no jobs; a report of --client is not read, so run fio on the host")
    return list(report["jobs"])


def _added_up(parts: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    # Before version 3, io_bytes held KiB.
    sizes = [part["io_bytes"] * (1 if "io_kbytes" in part else 1024) for part in parts]
    ios, latencies = [int(part["total_ios"]) for part in parts], list(map(_latencies, parts))
    mean = sum(own["mean"] * count for own, count in zip(latencies, ios, strict=True)) / (sum(ios) or 1)
    return {
        "ios": sum(ios),
        "bytes": sum(sizes),
        "iops": sum(float(part["iops"]) for part in parts),
        "throughput_bits_per_s": sum(8 * part.get("bw_bytes", 1024 * part["bw"]) for part in parts),
        "elapsed_s": max(part["runtime"] for part in parts) / 1e3,
        # Percentiles do not add up. With --group_reporting, fio gives those of all jobs together.
        "latency_s": latencies[0] if len(parts) == 1 else {"mean": mean},
    }


def _latencies(part: Mapping[str, Any]) -> dict[str, float]:
    """From submission to completion, or for the percentiles of the completion alone if fio has only those."""
    suffix, each_second = ("_ns", 1e9) if "lat_ns" in part else ("", 1e6)  # before version 3
    whole, completion = part[f"lat{suffix}"], part[f"clat{suffix}"]
    ranks = whole.get("percentile") or completion.get("percentile", {})
    found = {f"p{float(rank):g}": value for rank, value in ranks.items() if float(rank)} | {
        "mean": whole["mean"]
    }
    return {name: value / each_second for name, value in found.items()}
