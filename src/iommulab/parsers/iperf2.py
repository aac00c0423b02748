"""Parses iperf 2's reports: the table of 2.0 to 2.2, and `-y C`."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from iommulab.parsers import asked
from iommulab.support.errors import ToolError

_SUM = "SUM"
_FAILURE = re.compile(r"(?:\b(?:connect|bind|listen|write|read|recv|send)\w{0,9} failed|^ERROR\b).*", re.M)
_CONNECTED = re.compile(r"^[ \t]*\[[ \t*]*(\d+)\][ \t]+local .* connected with", re.M)
_TABLE_ROW = re.compile(
    r"\s*\[\s*(?P<is_back>\*)?(?P<stream>\d+|SUM)(?:-\d+)?\]\s+(?P<start>\d+\.\d+)\s*-\s*(?P<end>\d+\.\d+)\s+sec"
    r"\s+(?P<amount>\d+(?:\.\d+)?)\s+(?P<amount_prefix>[KMGT]?)Bytes"
    r"\s+(?P<rate>\d+(?:\.\d+)?)\s+(?P<rate_prefix>[KMGT]?)(?P<unit>bits|Bytes)/sec"
    r"(?:\s+\d+\.\d+\s+ms\s+(?P<lost>-?\d+)/\s*(?P<datagrams>\d+)\s*\()?"
)
# Its groups are named as the columns are in the heading that 2.2 prints.
_PLAIN_CSV_ROW = re.compile(
    r"(?P<time>[^,]+),(?P<srcaddress>[^,]*),(?P<srcport>\d+),(?P<dstaddr>[^,]*),(?P<dstport>\d+),"
    r"(?P<transferid>-?\d+),(?P<istart>\d+\.\d+)-(?P<iend>\d+\.\d+),(?P<bytes>\d+),(?P<speed>\d+)"
    r"(?:,\d+\.\d{3},(?P<lost>-?\d+),(?P<sent>-?\d+),[^,]+,\d+|,.*)?"
)
_CSV_COLUMNS = {"transferid", "istart", "iend", "bytes", "speed"}
_FULL_DUPLEX = "this is a full duplex test (--full-duplex); measure each direction alone, with -R for one"
_ONLY_SENT = "this UDP report does not say what arrived; give the server's table, without -y C"


@dataclass(frozen=True)
class _Row:
    stream: str
    start: float
    end: float
    bytes: int
    bits_per_s: float
    ends_on_a_tick: bool = False
    datagrams: tuple[int, int] | None = None  # lost and sent, in a UDP receiver's row
    # Only CSV has these in each row.
    hosts: tuple[str, str] = ("", "")  # each with its port
    printed_at: float | None = None  # in whole seconds


def parse(output: str) -> dict[str, Any]:
    # iperf exits 0 after a refused connection, and even says "connected with".
    if failure := _FAILURE.search(output):
        raise ToolError(f"iperf2 failed: {failure[0].strip()}")
    matches = [match for line in output.splitlines() if (match := _TABLE_ROW.match(line))]
    _check_one_direction(output, matches)
    table, is_udp = list(map(_table_row, matches)), bool(re.search(r"\bUDP\b", output))
    if is_udp:
        table = _of_receiver(table)
    rows = table or _csv_rows(output.split())
    if not rows:
        raise ToolError("iperf2 printed no report")
    connected = _CONNECTED.findall(output)
    if len(set(connected)) < len(connected):
        raise ToolError("the output holds more than one iperf2 run")
    by_stream: dict[str, list[_Row]] = defaultdict(list, {name: [] for name in connected})
    for row in rows:
        by_stream[row.stream].append(row)
    if len(by_stream) == 2 and connected:
        # The sum of one stream says nothing new, and 2.0 counts an interval twice in it.
        by_stream.pop(_SUM, None)
    # One stream can end on a round time by chance; all of them do so only on an interval's timer.
    has_intervals = any(row.start > 0 for row in rows) or all(row.ends_on_a_tick for row in rows)
    finals = {name: _final(name, stream_rows, has_intervals) for name, stream_rows in by_stream.items()}
    summed = finals.pop(_SUM, None)
    _check_at_once(list(finals.values()))
    if table and len(finals) > 1 and summed is None and not is_udp:
        raise ToolError("iperf2's output ends before its SUM row")

    totals = [summed] if summed else list(finals.values())
    total_bytes = sum(row.bytes for row in totals)
    if not total_bytes:
        raise ToolError("iperf2 moved no data")
    if sum(row.bytes for row in finals.values()) > 1.05 * total_bytes:
        raise ToolError("iperf2's SUM row leaves out some of its streams")
    intervals: dict[float, float] = defaultdict(float)
    for name in [_SUM] if summed else finals:
        for row in by_stream[name][:-1]:
            intervals[row.start] += row.bits_per_s
    lost, sent = (sum(row.datagrams[at] for row in finals.values() if row.datagrams) for at in (0, 1))
    return ({"lost_pct": 100 * lost / sent} if sent else {}) | {
        "streams": len(finals) or None,
        "has_sum_row": summed is not None,
        "total_bits_per_s": sum(row.bits_per_s for row in totals),
        "total_bytes": total_bytes,
        "duration_s": max(row.end for row in totals),
        "per_stream_bits_per_s": {name: row.bits_per_s for name, row in finals.items()},
        "interval_sum_bits_per_s": [intervals[start] for start in sorted(intervals)],
    }


def metrics(output: str) -> dict[str, float]:
    report, wanted = parse(output), asked.parse(output)
    found = {"throughput_bps": report["total_bits_per_s"], "payload_bytes": report["total_bytes"]}
    if "lost_pct" in report:
        found["datagrams_lost_percent"] = report["lost_pct"]
    streams = wanted.count if wanted else output.count("connected with")
    if streams and report["streams"] not in (None, streams):
        raise ToolError(f"iperf2 reported {report['streams']} of {streams} streams")
    if wanted and wanted.bits_per_s:
        # The run's own clock then times the load: see measure/load.py. The SUM row may end before a stream.
        rows = filter(None, map(_TABLE_ROW.match, output.splitlines()))
        found["longest_stream_s"] = max((float(row["end"]) for row in rows), default=report["duration_s"])
    elif wanted:
        wanted.check_seconds("iperf2", report["duration_s"])
        # The rate is the mean up to the last stream's end, so a straggler lowers it.
        found["overrun_percent"] = 100 * (report["duration_s"] / wanted.seconds - 1)
    return found


def _check_one_direction(output: str, rows: Sequence[re.Match[str]]) -> None:
    ways = {bool(row["is_back"]) for row in rows if row["stream"] != _SUM}
    if "(full-duplex)" in output or len(ways) > 1:
        raise ToolError(_FULL_DUPLEX)
    if "Server listening" in output and "Client connecting" in output:
        raise ToolError("this test ran both ways (-d or -r); measure each direction alone, with -R for one")


def _of_receiver(rows: Sequence[_Row]) -> list[_Row]:
    """Keeps the receiver's rows, since a UDP sender's own count what was lost too."""
    if not (received := [row for row in rows if row.datagrams]):
        raise ToolError(_ONLY_SENT)
    # A server's SUM row may lack those columns, and a client's is of what it sent.
    return [row for row in received if row.stream != _SUM]


def _final(name: str, rows: list[_Row], has_intervals: bool) -> _Row:
    """Finds the row that covers a stream's whole run. The first interval starts at 0 too."""
    from_zero = [row for row in rows if row.start == 0]
    if len(from_zero) > 2:
        raise ToolError("the output holds more than one iperf2 run")
    if len(from_zero) == 2 and rows[-1].start == 0:
        return rows[-1]
    if len(rows) == 1 and from_zero and not has_intervals:
        return rows[0]
    raise ToolError(f"iperf2's output ends before the final row of stream {name}")


def _scaled(digits: str, prefix: str, base: int) -> float:
    factor: int = base ** " KMGT".index(prefix or " ")
    return round(float(digits) * factor, 3)


def _table_row(match: re.Match[str]) -> _Row:
    # Bytes take binary prefixes, and bits decimal ones.
    in_bits = match["unit"] == "bits"
    rate = _scaled(match["rate"], match["rate_prefix"], 1000 if in_bits else 1024) * (1 if in_bits else 8)
    amount = round(_scaled(match["amount"], match["amount_prefix"], 1024))
    on_a_tick = bool(re.fullmatch(r"\d+\.[05]000", match["end"]))
    datagrams = (max(0, int(match["lost"])), int(match["datagrams"])) if match["lost"] else None
    return _Row(
        match["stream"], float(match["start"]), float(match["end"]), amount, rate, on_a_tick, datagrams
    )


def _csv_rows(lines: list[str]) -> list[_Row]:
    rows, header = [], []
    for line in lines:
        cells = line.split(",")
        if set(cells) >= _CSV_COLUMNS:
            header = cells
        elif header and len(cells) == len(header):
            rows.append(_csv_row(dict(zip(header, cells, strict=True))))
        elif match := _PLAIN_CSV_ROW.fullmatch(line):
            rows.append(_csv_row(match.groupdict("")))
        elif rows and re.match(r"[+\d]", line):
            raise ToolError(f"iperf2's output has an incomplete row: {line}")
    if any(row.datagrams for row in rows):
        rows = _of_receiver(rows)
    _check_one_server([row for row in rows if row.stream != _SUM])
    return rows


def _csv_row(cells: Mapping[str, str]) -> _Row:
    # A UDP sender has the receiver's columns too. Without a heading, its last row has -1 datagrams.
    if "datagrams" in cells or cells.get("sent", "").startswith("-"):
        raise ToolError(_ONLY_SENT)
    try:
        start, end = float(cells["istart"]), float(cells["iend"])
        amount, rate = int(cells["bytes"]), int(cells["speed"])
        stamp = re.search(r"\d{14}", cells.get("time", ""))
        printed = datetime.strptime(stamp[0], "%Y%m%d%H%M%S").replace(tzinfo=UTC) if stamp else None
    except ValueError as error:
        raise ToolError(f"iperf2's output has an unreadable row: {error}") from None
    # Times are rounded to 0.1 s, while a rate that lost a digit is ten times too low.
    if rate * (end - start + 0.1) < amount * 8 / 2:
        raise ToolError(f"iperf2's output has a row cut short: {amount} bytes at {rate} bits/s")
    return _Row(
        _SUM if cells["transferid"] == "-1" else cells["transferid"],
        start,
        end,
        amount,
        rate,
        # An interval's rate is over just the time printed, and a whole run's over one in microseconds.
        ends_on_a_tick=amount > 0 and end > start and abs(8 * amount / (end - start) - rate) < 1,
        datagrams=(max(0, int(cells["lost"])), int(cells["sent"])) if cells.get("sent") else None,
        hosts=(
            f"{cells.get('srcaddress')} {cells.get('srcport')}",
            f"{cells.get('dstaddr')} {cells.get('dstport')}",
        ),
        printed_at=printed.timestamp() if printed else None,
    )


def _check_one_server(rows: Sequence[_Row]) -> None:
    """Refuses CSV rows of several runs or of both directions, by the two ends of each connection."""
    share_an_end = any(len({row.hosts[side] for row in rows}) <= 1 for side in (0, 1))
    if len({(row.stream, row.hosts) for row in rows}) > len({row.stream for row in rows}):
        raise ToolError("the output holds more than one iperf2 run" if share_an_end else _FULL_DUPLEX)
    if not share_an_end:
        raise ToolError(
            "these streams share no server, as when a test runs both ways (-d or -r); "
            "measure each direction alone, with -R for one"
        )


def _check_at_once(finals: Sequence[_Row]) -> None:
    """Refuses streams that did not run at once. A server numbers those of later runs on from the first."""
    spans = [(row.printed_at - row.end, row.printed_at) for row in finals if row.printed_at is not None]
    if spans:
        first_start, first_end = min(spans, key=lambda span: span[1])
        last_start = max(start for start, _ in spans)
        # Each time may be up to a second early.
        if last_start > first_start + 1 and last_start > first_end - 1:
            raise ToolError("the output holds more than one iperf2 run: a stream began after another's end")
