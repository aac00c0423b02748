"""Parses `perf stat`: its table and `-x`, with or without `-I`. It exits 0 after counting nothing."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from iommulab.parsers import line_ends
from iommulab.support import text
from iommulab.support.errors import ToolError

# Far above any event's rate on a whole server. Multiplexing has made AMD's counters read 8e13 a second.
_IMPOSSIBLE_PER_S = 1e13
_ABSENT = "<not counted>|<not supported>"
# Each unit, with its base unit and the factor to that. Any other stays as it is printed.
_UNITS = {
    "msec": ("s", Decimal("1e-3")),
    "ns": ("s", Decimal("1e-9")),
    "Joules": ("J", Decimal(1)),
    "mWatts": ("W", Decimal("1e-3")),
    "Bytes": ("bytes", Decimal(1)),
    "MB": ("bytes", Decimal(10**6)),
    "MiB": ("bytes", Decimal(2**20)),
}
# Only a PMU's own events have other units. Elsewhere, two words are an event and its cgroup.
_TABLE_ROW = re.compile(
    rf"\s*(?:(?P<time>\d+\.\d{{9}})\s+)?(?P<count>{_ABSENT}|\d{{1,3}}(?:,\d{{3}})+(?:\.\d\d)?|\d+(?:\.\d\d)?)\s+"
    rf"(?:(?P<unit>{'|'.join(_UNITS)}|[A-Z]\w*(?=\s+\w+/\S+/))\s+)?"
    r"(?P<event>[A-Za-z]\S*)\s*(?:#.*?)?(?:\( ?\+-[ \d.]+% ?\)\s*)?(?:\((?P<running>\d+\.\d+)%\))?\s*"
)
# The event is whatever lies between the unit and the time: commas in its name are not quoted.
_SEPARATED_ROW = re.compile(
    rf"\s*(?:(?P<time>\d+\.\d{{9}})[,;\t])?(?P<count>{_ABSENT}|\d+(?:\.\d+)?)(?P<s>[,;\t])(?P<unit>\w*)(?P=s)"
    r"(?P<event>[\w.:-]+(?:/[^/]*/\w*)?)(?P=s)(?:\d+\.\d+%(?P=s))?(?P<ns>\d+)(?P=s)(?P<running>\d+\.\d\d)(?:(?P=s).*)?"
)
# Lines with no count of their own: what perf derives from the counts, under a heading or not, and sums.
_NO_COUNT = re.compile(
    r"(?:\d+\.\d{9}\s*)?(?:(?:[A-Za-z]\w*(?:\s\(\w+\))?\s*)?#.*|Topdown\w*(?:\s\(\w+\))?|[,;]{2}.*)?|summary[,;\t].*"
)
# What perf printed for each event, interval by interval.
Columns = Mapping[str, Sequence[float]]

_TELLING_STEPS = 10


def as_printed(output: str) -> dict[str, Any]:
    if pmu := re.search(r"(?:Cannot|Unable to) find PMU.*", output):
        raise ToolError(f"perf counted nothing: {pmu[0]}")
    warnings: list[str] = []
    read = _tables if "Performance counter stats for" in output else _list
    return read(output, warnings) | {"warnings": list(dict.fromkeys(warnings))}


def parse(output: str) -> dict[str, Any]:
    """Reads the counts as printed, but turns AMD's running totals into the counts of their intervals."""
    report = as_printed(output)
    if len(report.get("timestamps_s") or ()) < 2:
        return report
    of_amd = {
        name: event["counts"] for name, event in report["events"].items() if name.startswith("amd_iommu")
    }
    # A total stands still in an interval that did not count it.
    printed = {
        name: list(
            itertools.accumulate(totals, lambda last, count: last if count is None else count, initial=0)
        )[1:]
        for name, totals in of_amd.items()
    }
    if (counts := by_interval(printed)) != printed:
        for name, totals in of_amd.items():
            totals[1:] = [
                None if total is None else count for total, count in zip(totals, counts[name], strict=True)
            ][1:]
        report["warnings"].append("amd_iommu printed running totals, so these are their differences")
    return report


def _reading(row: re.Match[str], seconds: float, warnings: list[str]) -> tuple[str, float | None]:
    """Gives the event's name, which says so if it is a time, and its count in its base unit."""
    unit, factor = _UNITS.get(row["unit"], (row["unit"], 1))
    name = row["event"] + ("_s" if unit == "s" else "")
    if row["count"].startswith("<"):
        warnings.append(f"{row['event']} was {row['count'].strip('<>')}")
        return name, None
    number = Decimal(row["count"].replace(",", "")) * factor
    if seconds and float(number) / seconds > _IMPOSSIBLE_PER_S:
        raise ToolError(f"{name} cannot have counted {number} in {seconds:.3g} s, so no count can be trusted")
    if row["running"] and float(row["running"]) < 100:
        warnings.append("the events were multiplexed, so their counts are estimates")
    return name, int(number) if number == int(number) else float(number)


def _unit(row: re.Match[str]) -> dict[str, Any]:
    unit = _UNITS[row["unit"]][0] if row["unit"] in _UNITS else row["unit"]
    return {"unit": unit} if unit and unit != "s" else {}


def _rows(output: str, *forms: re.Pattern[str]) -> Iterator[re.Match[str]]:
    for line in output.splitlines():
        if row := next(filter(None, (form.fullmatch(line) for form in forms)), None):
            yield row
        # With -x and tabs, the cells before a metric are empty.
        elif not _NO_COUNT.fullmatch(line.strip()) and not re.match(r" *[\d.]*\t{4}", line):
            raise _unreadable(line)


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
        for row in _rows(table[: end.start()].partition("# Table of individual")[0], _TABLE_ROW):
            name, count = _reading(row, float(end[1]), warnings)
            runs.append({"event": name, "count": count, "elapsed_s": float(end[1])} | _unit(row))
            while len(tables) == 1 and name in events:
                name += " (again)"
            running = {"running_pct": float(row["running"])} if row["running"] else {}
            events[name] = {"count": count} | _unit(row) | running
    if all(run["count"] is None for run in runs):
        raise ToolError(f"perf counted nothing: {'; '.join(warnings) or 'its table is empty'}")
    return {"runs": runs} | (
        {"elapsed_s": runs[0]["elapsed_s"], "events": events} if len(tables) == 1 else {}
    )


def _list(output: str, warnings: list[str]) -> dict[str, Any]:
    """Reads the rows of -x, and those of -I with or without it."""
    times: dict[float, None] = {}
    events: dict[str, dict[str, Any]] = {}
    for row in _rows(output, _SEPARATED_ROW, _TABLE_ROW):
        if row["time"]:
            times[float(row["time"])] = None
        elif row.re is _TABLE_ROW:
            raise ToolError("perf's table has no heading: it is cut short")
        running_s = int(row["ns"]) / 1e9 if row.re is _SEPARATED_ROW else None
        name, count = _reading(row, running_s or float(row["time"] or 0), warnings)
        columns = events.setdefault(name, {"counts": [], "running_s": [], "running_pct": []} | _unit(row))
        columns["counts"].append(count)
        columns["running_s"].append(running_s)
        columns["running_pct"].append(float(row["running"] or 100))
    if all(count is None for columns in events.values() for count in columns["counts"]):
        raise ToolError(f"perf counted nothing: {'; '.join(warnings) or text.last_lines(output)}")
    if any(len(columns["counts"]) != max(len(times), 1) for columns in events.values()):
        raise ToolError("perf's output does not have each event once in each interval")
    if row.re is _TABLE_ROW:
        line_ends.check("perf", output)
    return {"timestamps_s": list(times) or None, "events": events}


def _unreadable(line: str) -> ToolError:
    remedy = ""
    if re.match(r"\s*(\d+\.\d{9}\W+)?(CPU\d|[SN]\d)", line):
        remedy = "; run it without -A and the --per- options"
    elif line.lstrip().startswith("{"):
        remedy = "; run it with -x';' in place of -j"
    elif re.search(r"\d,\d\d\b|^\s*\d+([.'\N{RIGHT SINGLE QUOTATION MARK}\s]\d{3})+\s|^\s*\d+,\d{9}", line):
        remedy = "; its numbers follow a locale, so run it with LC_ALL=C"
    return ToolError(f"this is no known row of perf stat{remedy}: {line.strip()[:200]}")


def by_interval(printed: Columns) -> Columns:
    """Turns running totals into counts by interval. The workload must lie within the inner intervals."""
    steps = {event: _steps(column) for event, column in printed.items()}
    every_step = [step for of_event in steps.values() for step in of_event]
    if any(every_step) and min(every_step) >= 0:
        return {event: [0, *of_event] for event, of_event in steps.items()}
    if _was_cleared([sum(interval) for interval in zip(*printed.values(), strict=True)]):
        raise ToolError("its counts look like running totals, but were cleared on the way")
    return printed


def _steps(column: Sequence[float]) -> list[float]:
    return [later - earlier for earlier, later in itertools.pairwise(column)]


def _was_cleared(column: Sequence[float]) -> bool:
    """Whether a column looks like a running total that another user of the PMU cleared on the way."""
    rose = [step > 0 for step in _steps(column) if step]
    return len(rose) >= _TELLING_STEPS and sum(rose) >= 0.9 * len(rose) and column[-1] > max(column) / 1000
