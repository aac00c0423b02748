"""Keeps what one point's scripts share: events, the deadline, the first failure and each line's time.

Output reaches a distant controller late, and later still in a burst. supervise.sh therefore stamps each piece
of it by its own host's monotonic clock.
"""

import os
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from iommulab.model.execution import Edge, Execution, Output
from iommulab.support.clock import Clock, wait

_STAMP = re.compile(rb"\x1d(\d+\.\d{6})\x1d")
SAMPLING = "sampling"  # a sampler's event, once it has taken its first sample
_EVENT = re.compile(rb"EVENT ([A-Za-z_-]+)")


@dataclass(frozen=True)
class Moment:
    arrived: float  # on the run's clock
    printed: float | None  # on the host's, where that stamps its output

    def on_run_clock(self, offset: float) -> float:
        return self.arrived if self.printed is None else round(self.printed + offset, 6)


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


def _clock_offset(streams: Iterable[Stream]) -> float:
    """Gives the offset from one host's clock to the run's, by the line that was least delayed."""
    moments = (moment for stream in streams for moment in stream.moments)
    return min(
        (moment.arrived - moment.printed for moment in moments if moment.printed is not None), default=0
    )


class PointRun:
    """Passes events between a point's scripts, and ends them at its deadline. NPF uses it as its EventBus."""

    def __init__(
        self,
        seconds: float | None,
        clock: Clock,
        pause: Callable[[Edge], None] | None,
        secrets: Mapping[str, str],
        samplers: int = 0,
    ) -> None:
        self.execution, self.secrets, self._clock = Execution(began=clock()), secrets, clock
        self.streams: list[tuple[Output, Stream, Stream]] = []  # of each script that has ended
        self._pause, self._pausing = pause, threading.Lock()
        self._samplers = samplers
        self._edges_to_come = set(Edge)
        self.c = threading.Condition()  # NPF locks it by this name
        self._posted: Counter[str] = Counter()
        self._ended = threading.Event()
        self.end_signal = os.eventfd(0, os.EFD_CLOEXEC)  # readable from the end on, for those that select
        self._waiting_for: Counter[str] = Counter()
        if seconds is not None:
            threading.Thread(target=self._end_after, args=[seconds], daemon=True).start()

    def clock(self) -> float:
        return round(self._clock() - self.execution.began, 6)

    def post(self, event: str) -> None:
        self._pause_if_edge(event)
        with self.c:
            self._posted[event] += 1
            self.c.notify_all()

    def listen(self, event: str) -> None:
        """Waits for the samplers too, or a short load could begin unwatched."""
        self._await(event, 1)
        self._await(SAMPLING, self._samplers)

    def _await(self, event: str, count: int) -> None:
        with self.c:
            self._waiting_for[event] += 1
            self.c.wait_for(lambda: self._ended.is_set() or self._posted[event] >= count)
            self._waiting_for[event] -= 1

    def wait_for_termination(self, seconds: float) -> None:
        wait(self._ended, seconds, self._clock)

    def is_terminated(self) -> bool:
        return self._ended.is_set()

    def terminate(self) -> None:
        """Ends the point. NPF calls this when the scripts that end by themselves have done so."""
        self._pause_if_edge(Edge.ENDED)
        self._end()

    def _pause_if_edge(self, name: str) -> None:
        if self._pause and name in self._edges_to_come:
            with self._pausing:
                if name in self._edges_to_come and not self._ended.is_set():
                    self._edges_to_come.remove(Edge(name))
                    self._pause(Edge(name))

    def _end(self) -> None:
        with self.c:
            if not self._ended.is_set():
                os.eventfd_write(self.end_signal, 1)
            self._ended.set()
            self.c.notify_all()

    def fail(self, cause: str) -> None:
        with self.c:
            self.execution.failure = self.execution.failure or cause
            self._end()

    def close(self) -> None:
        self._end()
        os.close(self.end_signal)
        self._note_times()

    def _note_times(self) -> None:
        """Puts each line and each event on the run's clock, at the time when its host printed it."""
        offsets = {
            role: _clock_offset(stdout for output, stdout, _ in self.streams if output.role == role)
            for role in {output.role for output, _, _ in self.streams}
        }
        events = []
        for output, stdout, stderr in self.streams:
            offset = offsets[output.role]
            output.line_times = [moment.on_run_clock(offset) for moment in stdout.moments]
            for stream in (stdout, stderr):
                events += [(moment.on_run_clock(offset), name) for name, moment in stream.events.items()]
        for seconds, name in sorted(events):
            self.execution.events.setdefault(name, seconds)

    def _end_after(self, seconds: float) -> None:
        if wait(self._ended, seconds, self._clock):
            return
        with self.c:
            awaited = ", ".join(+self._waiting_for)
            self.fail(
                f"timed out after {seconds:g} s" + (f", still waiting for EVENT {awaited}" if awaited else "")
            )
