"""Parses Intel PCM's pcm-iio, as a table or as CSV. Its values are per second already."""

import re
from dataclasses import asdict, dataclass, field
from typing import Any

from iommulab.parsers import line_ends
from iommulab.support import text
from iommulab.support.errors import ToolError

_TRAFFIC = re.compile(r"[IO]B (?:read|write)(?: \(bytes\))?")
_VALUE = re.compile(r"(\d{1,20})\s*([KMGT]?)")
_DEVICE = re.compile(r"\s*\|((?:[0-9A-F]{4}:)?[0-9A-F]{2}:[0-9A-F]{2}\.\d)\|", re.IGNORECASE)
_LABELS = ("Date", "Time", "Socket", "Root Port", "Name", "Part")


@dataclass
class _Stack:
    """One IIO stack in one sample."""

    stack: str
    socket: int | None
    devices: list[str] = field(default_factory=list)
    parts_bytes_per_s: list[dict[str, int]] = field(default_factory=list)
    stack_events_per_s: dict[str, int] = field(default_factory=dict)

    def add_part(self, names: list[str], cells: list[str]) -> None:
        traffic = [name for name in names if _TRAFFIC.fullmatch(name)]
        if not traffic or "IOTLB Miss" not in names or not {"IOTLB Hit", "IOTLB Lookup"} & set(names):
            raise ToolError(f"this layout of pcm-iio's columns is unknown: {', '.join(names)}")
        # The IOMMU's events cover the whole stack, and stand on its first row alone.
        columns = traffic if self.parts_bytes_per_s else names
        if len(cells) != len(columns):
            raise ToolError(f"a row of {self.stack} has {len(cells)} values for {len(columns)} columns")
        values = dict(zip(columns, map(_value, cells), strict=True))
        self.parts_bytes_per_s.append({name: values.pop(name) for name in traffic})
        self.stack_events_per_s |= values

    def miss_ratio(self) -> float | None:
        events = self.stack_events_per_s
        lookups = events.get("IOTLB Lookup", events.get("IOTLB Hit", 0) + events["IOTLB Miss"])
        return events["IOTLB Miss"] / lookups if lookups else None


def parse(output: str) -> dict[str, Any]:
    """Gives each IIO stack once for each sample, in the order printed."""
    lines = output.splitlines()
    stacks = _csv(lines) if any(map(_csv_heading, lines)) else _table(lines)
    if not stacks or not all(stack.parts_bytes_per_s for stack in stacks):
        error = re.search(r"PCM Error.*", output)
        raise ToolError(f"pcm-iio printed no counters: {error[0] if error else text.last_lines(output, 1)}")
    line_ends.check("pcm-iio", output)
    _check_last_sample(stacks)
    return {"stacks": [asdict(stack) | {"iotlb_miss_ratio": stack.miss_ratio()} for stack in stacks]}


def _check_last_sample(stacks: list[_Stack]) -> None:
    """Refuses a last sample that has fewer rows than the first."""
    names = [(stack.socket, stack.stack) for stack in stacks]
    starts = [at for at, name in enumerate(names) if name == names[0]]
    if len(starts) > 1:
        rows = [len(stack.parts_bytes_per_s) for stack in stacks]
        if sum(rows[starts[-1] :]) < sum(rows[: starts[1]]):
            raise ToolError("pcm-iio's last sample is cut short: it has fewer rows than the first")


def _value(cell: str) -> int:
    """Reads a count. A suffix is decimal, and the digits below it were cut off."""
    if not (match := _VALUE.fullmatch(cell)):
        raise ToolError(f"pcm-iio printed '{cell}' for a count")
    factor: int = 1000 ** " KMGT".index(match[2] or " ")
    return int(match[1]) * factor


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in line.strip().strip(separator).split(separator)]


def _table(lines: list[str]) -> list[_Stack]:
    stacks: list[_Stack] = []
    socket, names, is_open = None, [], False
    for line in lines:
        first, *cells = _cells(line, "|")
        if heading := re.fullmatch(r"Socket(\d+)", first):
            socket = int(heading[1])
        elif re.match(r"(?:IIO )?Stack", first) and "|" in line:
            stacks.append(_Stack(" ".join(first.split()), socket))
            names = cells
        elif stacks and re.match(r"Part\d", first):
            stacks[-1].add_part(names, cells)
            is_open = True
        elif stacks and (device := _DEVICE.match(line)):
            stacks[-1].devices.append(_pci(device[1]))
        elif first.startswith("_"):
            is_open = False
    if is_open:
        raise ToolError(f"pcm-iio's table is cut short in {stacks[-1].stack}")
    return stacks


def _csv_heading(line: str) -> re.Match[str] | None:
    return re.search(r"(?:^|\W)Socket([,;\t])(?:Root Port\1)?Name\1", line)


def _csv(lines: list[str]) -> list[_Stack]:
    stacks: list[_Stack] = []
    separator, labels, names = "", [], []
    for line in lines:
        if heading := _csv_heading(line):
            separator = heading[1]
            columns = _cells(line, separator)
            # Before release 202207 the heading lacks Part, though the rows have it.
            labels = [*(name for name in columns if name in _LABELS and name != "Part"), "Part"]
            names = [name for name in columns if name not in _LABELS]
        elif separator and re.search(rf"Socket\d+{separator}", line):
            cells = _cells(line, separator)
            if len(cells) <= len(labels):
                raise ToolError(f"pcm-iio's row is cut short: {line}")
            row = dict(zip(labels, cells, strict=False))
            if not (socket := re.fullmatch(r"Socket(\d{1,4})", row.get("Socket", ""))):
                raise ToolError(f"pcm-iio's row does not match its heading: {line[:200]}")
            if row["Part"].startswith("Part0") or not stacks:
                stacks.append(_Stack(" ".join(row["Name"].split()), int(socket[1])))
            stacks[-1].add_part(names, cells[len(labels) :])
            if (port := row.get("Root Port")) and _pci(port) not in stacks[-1].devices:
                stacks[-1].devices.append(_pci(port))
    return stacks


def _pci(address: str) -> str:
    return ("0000:" * (address.count(":") == 1) + address).lower()
