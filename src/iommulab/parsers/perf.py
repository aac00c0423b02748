"""`perf stat`: its table, and `-x` with or without `-I`. It exits 0 after counting nothing."""

import re
from decimal import Decimal
from typing import Any

from iommulab.parsers import running_totals
from iommulab.support import text
from iommulab.support.errors import ToolError

# Far above any event's rate on a whole server. Multiplexing has made AMD's counters read 8e13 a second.
_IMPOSSIBLE_PER_S = 1e13
_ABSENT = "<not counted>|<not supported>"
_TABLE_ROW = re.compile(
    rf"\s*(?P<count>{_ABSENT}|\d{{1,3}}(?:,\d{{3}})+(?:\.\d\d)?|\d+(?:\.\d\d)?)\s+(?:(?P<unit>msec|ns)\s+)?"
    r"(?P<event>[A-Za-z]\S*)\s*(?:#.*?)?(?:\( ?\+-[ \d.]+% ?\)\s*)?(?:\((?P<running>\d+\.\d+)%\))?\s*"
)
# The event is whatever lies between the unit and the time: commas in its name are not quoted.
_SEPARATED_ROW = re.compile(
    rf"\s*(?:(?P<time>\d+\.\d{{9}})[,;\t])?(?P<count>{_ABSENT}|\d+(?:\.\d+)?)(?P<s>[,;\t])(?P<unit>\w*)(?P=s)"
    r"(?P<event>[\w.:-]+(?:/[^/]*/\w*)?)(?P=s)(?:\d+\.\d+%(?P=s))?(?P<ns>\d+)(?P=s)(?P<running>\d+\.\d\d)(?:(?P=s).*)?"
)
_SECONDS_EXPONENT = {"msec": -3, "ns": -9}


def as_printed(output: str) -> dict[str, Any]:
    if pmu := re.search(r"(?:Cannot|Unable to) find PMU.*", output):
        raise ToolError(f"perf counted nothing: {pmu[0]}")
    warnings: list[str] = []
    read = _tables if "Performance counter stats for" in output else _separated
    return read(output, warnings) | {"warnings": list(dict.fromkeys(warnings))}


def parse(output: str) -> dict[str, Any]:
    """As printed, but that AMD's running totals become the counts of their intervals."""
    report = as_printed(output)
    of_amd = {name: own for name, own in report.get("events", {}).items() if name.startswith("amd_iommu")}
    printed = {name: own["counts"] for name, own in of_amd.items() if None not in own.get("counts", [None])}
    if (
        len(report.get("timestamps_s") or ()) > 1
        and (counts := running_totals.by_interval(printed)) != printed
    ):
        for name, own in counts.items():
            of_amd[name]["counts"] = [printed[name][0], *own[1:]]
        report["warnings"].append("amd_iommu printed running totals, so these are their differences")
    return report


def _reading(row: re.Match[str], seconds: float, warnings: list[str]) -> tuple[str, float | None]:
    """The event's name and its count, in seconds if it is a time."""
    name = row["event"] + ("_s" if row["unit"] in _SECONDS_EXPONENT else "")
    if row["count"].startswith("<"):
        warnings.append(f"{row['event']} was {row['count'].strip('<>')}")
        return name, None
    number = Decimal(row["count"].replace(",", "")).scaleb(_SECONDS_EXPONENT.get(row["unit"], 0))
    if seconds and float(number) / seconds > _IMPOSSIBLE_PER_S:
        raise ToolError(f"{name} cannot have counted {number} in {seconds:.3g} s, so no count can be trusted")
    if row["running"] and float(row["running"]) < 100:
        warnings.append("the events were multiplexed, so their counts are estimates")
    return name, int(number) if number == int(number) else float(number)


def _tables(output: str, warnings: list[str]) -> dict[str, Any]:
    runs, events = [], {}
    tables = re.split(r"Performance counter stats for.*", output)[1:]
    for table in tables:
        if not (
            end := re.search(
                r"^[ \t]*(\d+\.\d+)(?:\s+\+-\s+[\d.]+)?\s+seconds time elapsed", table, re.MULTILINE
            )
        ):
            raise ToolError("perf's table has no elapsed time: it is cut short, or needs LC_ALL=C")
        for line in table[: end.start()].splitlines():
            if row := _TABLE_ROW.fullmatch(line):
                name, count = _reading(row, float(end[1]), warnings)
                events[name] = {"count": count} | (
                    {"running_pct": float(row["running"])} if row["running"] else {}
                )
                runs.append({"event": name, "count": count, "elapsed_s": float(end[1])})
            elif line.strip() and not line.lstrip().startswith("#"):
                raise _unreadable(line)
    if all(run["count"] is None for run in runs):
        raise ToolError(f"perf counted nothing: {'; '.join(warnings) or 'its table is empty'}")
    return {"runs": runs} | (
        {"elapsed_s": runs[0]["elapsed_s"], "events": events} if len(tables) == 1 else {}
    )


def _separated(output: str, warnings: list[str]) -> dict[str, Any]:
    times: dict[float, None] = {}
    events: dict[str, dict[str, list[float | None]]] = {}
    for line in output.splitlines():
        if not line.strip() or line.startswith("#"):
            continue
        if not (row := _SEPARATED_ROW.fullmatch(line)):
            raise _unreadable(line)
        if row["time"]:
            times[float(row["time"])] = None
        name, count = _reading(row, int(row["ns"]) / 1e9, warnings)
        columns = events.setdefault(name, {"counts": [], "running_s": [], "running_pct": []})
        columns["counts"].append(count)
        columns["running_s"].append(int(row["ns"]) / 1e9)
        columns["running_pct"].append(float(row["running"]))
    if all(count is None for columns in events.values() for count in columns["counts"]):
        raise ToolError(f"perf counted nothing: {'; '.join(warnings) or text.last_lines(output)}")
    if any(len(columns["counts"]) != max(len(times), 1) for columns in events.values()):
        raise ToolError("perf's output does not have each event once in each interval")
    return {"timestamps_s": list(times) or None, "events": events}


def _unreadable(line: str) -> ToolError:
    remedy = "run it with LC_ALL=C and -x';'"
    if re.match(r"\s*(\d+\.\d{9}\W+)?(CPU\d|[SN]\d)", line):
        remedy = "run it without -A and the --per- options"
    elif line.lstrip().startswith("{"):
        remedy = "run it with -x';' in place of -j"
    return ToolError(f"this is no known row of perf stat; {remedy}: {line.strip()[:200]}")
