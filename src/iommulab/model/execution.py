"""Records what the scripts of one pass printed, and when."""

import time
from dataclasses import dataclass, field
from enum import StrEnum

# By the kind of time, the time and the name.
ByTime = dict[str, dict[float, dict[str, float]]]


@dataclass
class NamedResults:
    values: dict[str, float] = field(default_factory=dict)
    timed: list[tuple[str, float, str, float]] = field(default_factory=list)  # as ByTime, and the value

    def by_time(self) -> ByTime:
        found: ByTime = {}
        for kind, moment, name, value in self.timed:
            found.setdefault(kind, {}).setdefault(moment, {})[name] = value
        return found

    @classmethod
    def of_times(cls, values: dict[str, float], timed: ByTime) -> "NamedResults":
        moments = ((kind, at, results) for kind, times in timed.items() for at, results in times.items())
        return cls(
            values,
            [
                (kind, float(at), name, float(results[name]))
                for kind, at, results in moments
                for name in results
            ],
        )


class Edge(StrEnum):
    """A moment at either end of a load. The first two are events of the scripts."""

    LISTENING = "listening"  # the server is ready, and the scripts that wait for it are held
    CONNECTED = "all_connected"  # the clients are ready, and rest for a second
    ENDED = "the end"  # of the scripts that end by themselves, while the others still run


@dataclass
class Output:
    """One script's run. Times are seconds since the point began."""

    role: str
    name: str
    command: str
    stdout: str = ""
    stderr: str = ""
    line_times: list[float] = field(default_factory=list)  # when each line of stdout was printed
    exit_status: int | None = None  # None: we ended it


@dataclass
class Execution:
    outputs: list[Output] = field(default_factory=list)
    events: dict[str, float] = field(default_factory=dict)
    failure: str = ""
    unmet_requirement: str = ""
    began: float = field(default_factory=time.monotonic)  # by the testbed's clock
    results: NamedResults | None = None  # as the script's %pyexit left them, in place of the RESULT lines
    pyexit_failure: str = ""

    def printed(self) -> str:
        """Joins the scripts' output, less the last line of one that we ended, which may be cut off."""
        return "\n".join(
            output.stdout if output.exit_status is not None else output.stdout.rpartition("\n")[0]
            for output in self.outputs
        )
