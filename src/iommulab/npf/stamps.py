"""When a script printed each line, by the monotonic clock of its own host.

Output reaches a distant controller late, and later still in a burst. supervise.sh therefore puts a stamp
before each piece of it.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

_STAMP = re.compile(rb"\x1d(\d+\.\d{6})\x1d")
_EVENT = re.compile(rb"EVENT ([A-Za-z_-]+)")


@dataclass(frozen=True)
class Moment:
    arrived: float  # on the run's clock
    printed: float | None  # on the host's, where that stamps its output

    def on_run_clock(self, offset: float) -> float:
        return self.arrived if self.printed is None else round(self.printed + offset, 4)


@dataclass
class Stream:
    """One stream of a script's output, with the moment of each line and of each event's first."""

    size: int = 0
    moments: list[Moment] = field(default_factory=list)
    events: dict[str, Moment] = field(default_factory=dict)
    _lines: list[bytes] = field(default_factory=list)
    _unfinished: bytearray = field(default_factory=bytearray)
    _printed: float | None = None

    def add(self, chunk: bytes, arrived: float) -> list[str]:
        """Returns the events in the lines that it completes."""
        self.size += len(chunk)
        self._unfinished += chunk
        if b"\n" not in chunk:
            return []
        *lines, self._unfinished = self._unfinished.split(b"\n")
        events = []
        for line in lines:
            if stamps := _STAMP.findall(line):
                self._printed = float(stamps[-1])
            self._lines.append(_STAMP.sub(b"", line))
            self.moments.append(Moment(arrived, self._printed))
            for event in map(bytes.decode, _EVENT.findall(self._lines[-1])):
                self.events.setdefault(event, self.moments[-1])
                events.append(event)
        return events

    def text(self) -> str:
        return b"\n".join([*self._lines, _STAMP.sub(b"", self._unfinished)]).decode(errors="replace")


def offset(streams: Iterable[Stream]) -> float:
    """From one host's clock to the run's. The line that was least delayed ties the two best."""
    moments = (moment for stream in streams for moment in stream.moments)
    return min(
        (moment.arrived - moment.printed for moment in moments if moment.printed is not None), default=0
    )
