"""Parses fio's report as JSON, from --output-format=json or json+."""

import json
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from iommulab.parsers import asked
from iommulab.support import text
from iommulab.support.errors import ToolError

_DIRECTIONS = ("read", "write", "trim")
_TIME = re.compile(r"(\d+)(|s|sec|ms|msec|us|usec|m|h|d)", re.IGNORECASE)
_SECONDS = {"ms": 1e-3, "msec": 1e-3, "us": 1e-6, "usec": 1e-6, "m": 60, "h": 3600, "d": 86400}
# With one of these, a job may rightly end before its time.
_EARLY_ENDS = {"exitall", "steadystate", "ss", "number_ios", "io_size", "io_limit"}

_Job = Mapping[str, Any]


def parse(output: str) -> dict[str, Any]:
    """Gives the results of each direction that moved data. The jobs of one group are added up."""
    if signal := re.search(r"fio: terminating on signal \d+", output):
        raise ToolError(f"fio was ended before its time: {signal[0]}")
    try:
        whole = _last_report(output)
        jobs, shared = whole["jobs"], whole.get("global options", {})
        if failed := next((job for job in jobs if job["error"]), None):
            raise ToolError(f"fio's job {failed['jobname']} failed with error {failed['error']}")
        _check_together(jobs, shared)
        moving: dict[str, list[_Job]] = {}
        for job in jobs:
            _check_time(job, shared | job.get("job options", {}))
            for way, part in _moved(job).items():
                moving.setdefault(way, []).append(part)
        report = {way: _added_up(parts) for way, parts in moving.items()}
    except (KeyError, TypeError, AttributeError, ValueError, ArithmeticError) as error:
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
    latencies = moved["latency_s"] or {}
    return found | {
        f"latency_{rank}_s": seconds for rank, seconds in latencies.items() if rank in ("p50", "p99")
    }


def _last_report(output: str) -> dict[str, Any]:
    """Finds the last report. fio prints notes before it, and with --status-interval earlier reports."""
    starts = [found.start() for found in re.finditer(r'\{\s*"fio version"', output)]
    if not starts:
        raise ToolError(
            f"fio printed no JSON; run it with --output-format=json: {text.last_lines(output, 1)}"
        )
    first, last = _report_at(output, starts[0]), _report_at(output, starts[-1])
    # Both of its terms are whole seconds, so one run's start can seem to move by one.
    if len(starts) > 1 and abs(_began(last) - _began(first)) > 1:
        raise ToolError("the output holds more than one fio run")
    return last


def _report_at(output: str, start: int) -> dict[str, Any]:
    try:
        report: dict[str, Any] = json.JSONDecoder(strict=False).raw_decode(output, start)[0]
    except (ValueError, RecursionError) as error:
        raise ToolError(f"fio's JSON is cut off or damaged: {error}") from None
    if not isinstance(report.get("jobs"), list) or not report["jobs"]:
        raise ToolError("fio's JSON has no jobs; a report of --client is not read, so run fio on the host")
    return report


def _began(report: Mapping[str, Any]) -> int:
    return int(report["timestamp"] - report["jobs"][0]["elapsed"])


def _moved(job: _Job) -> dict[str, _Job]:
    """Gives a job's directions that moved data. unified_rw_reporting may leave only `mixed`."""
    ways = [way for way in _DIRECTIONS if way in job] or ["mixed"]
    return {way: job[way] for way in ways if job[way]["iops"]}


def _milliseconds(job: _Job) -> float:
    return float(max((part["runtime"] for part in _moved(job).values()), default=0))


def _check_together(jobs: Sequence[_Job], shared: Mapping[str, str]) -> None:
    """Refuses jobs that did not begin at once, whose rates do not add up, though fio adds them."""
    if len({job["groupid"] for job in jobs}) > 1:
        raise ToolError("fio's report has several groups, which may have run in turn; give one at a time")
    delays = set()
    for job in jobs:
        options = {**shared, **job.get("job options", {})}
        if "wait_for" in options:
            raise ToolError("wait_for ran fio's jobs in turn, so their rates do not add up; run each alone")
        delays.add(options.get("startdelay", "0"))
        # A group shows the options of one job, but the time of all. Its other jobs have the shared delay.
        members = round(job.get("job_runtime", 0) / (_milliseconds(job) or 1))
        if len(jobs) == 1 and members > int(options.get("numjobs", 1)):
            delays.add(shared.get("startdelay", "0"))
    is_random = any(re.search("[-:]", delay) for delay in delays)
    if len(delays) > 1 or is_random:
        raise ToolError("startdelay began fio's jobs apart, so their rates do not add up; give all the same")


def _check_time(job: _Job, options: Mapping[str, str]) -> None:
    """Refuses a job that ended early, for a report that lacks fio's note of a signal."""
    runtime = _TIME.fullmatch(options.get("runtime", ""))
    if runtime and options.get("time_based") in ("", "1") and not _EARLY_ENDS & options.keys():
        wanted = asked.Asked(1, "jobs", int(runtime[1]) * _SECONDS.get(runtime[2].lower(), 1), None)
        wanted.check_seconds(f"fio's job {job['jobname']}", _milliseconds(job) / 1e3)


def _added_up(parts: Sequence[_Job]) -> dict[str, Any]:
    """Adds up jobs. One that ended sooner counts for its share of the time, as under --group_reporting."""
    # Before version 3, io_bytes held KiB.
    sizes = [part["io_bytes"] * (1 if "io_kbytes" in part else 1024) for part in parts]
    longest = max(part["runtime"] for part in parts)
    shares = [(part, part["runtime"] / longest) for part in parts]
    return {
        "ios": sum(int(part["total_ios"]) for part in parts),
        "bytes": sum(sizes),
        "iops": sum(float(part["iops"]) * share for part, share in shares),
        "throughput_bits_per_s": round(
            sum(8 * part.get("bw_bytes", 1024 * part["bw"]) * share for part, share in shares)
        ),
        "elapsed_s": longest / 1e3,
        "latency_s": _latencies_of_all(parts) or None,
    }


def _latencies_of_all(parts: Sequence[_Job]) -> dict[str, float]:
    """Gives the latencies of all jobs. Of several it gives only the mean, since percentiles do not add up."""
    by_job, ios = list(map(_latencies, parts)), [int(part["total_ios"]) for part in parts]
    if len(by_job) == 1:
        return by_job[0]
    if not all("mean" in latencies for latencies in by_job):
        return {}
    return {
        "mean": sum(latencies["mean"] * count for latencies, count in zip(by_job, ios, strict=True))
        / sum(ios)
    }


def _latencies(part: _Job) -> dict[str, float]:
    """Reads a job's latencies from submission to completion, or else the completion's percentiles."""
    suffix, each_second = ("_ns", 1e9) if "lat_ns" in part else ("", 1e6)  # before version 3
    whole, completion = part[f"lat{suffix}"], part[f"clat{suffix}"]
    timed = [
        latency for latency in (whole, completion) if latency["mean"]
    ]  # fio prints 0 for what it did not time
    ranks: Mapping[str, float] = next(
        (latency["percentile"] for latency in timed if latency.get("percentile")), {}
    )
    found = {f"p{Decimal(rank).normalize():f}": value for rank, value in ranks.items() if Decimal(rank)}
    if whole["mean"]:
        found["mean"] = whole["mean"]
    return {name: value / each_second for name, value in found.items()}
