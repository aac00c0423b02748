"""A pass's RESULT lines under their own names, as a script's Python sees them."""

from dataclasses import dataclass, field

# By the kind of time, the time and the name.
ByTime = dict[str, dict[float, dict[str, float]]]


@dataclass
class NamedResults:
    values: dict[str, float] = field(default_factory=dict)
    timed: list[tuple[str, float, str, float]] = field(default_factory=list)  # as ByTime, and the value

    def by_time(self) -> ByTime:
        found: ByTime = {}
        for kind, time, name, value in self.timed:
            found.setdefault(kind, {}).setdefault(time, {})[name] = value
        return found

    @classmethod
    def of_times(cls, values: dict[str, float], timed: ByTime) -> "NamedResults":
        moments = ((kind, time, own) for kind, times in timed.items() for time, own in times.items())
        return cls(
            values, [(kind, float(at), name, float(own[name])) for kind, at, own in moments for name in own]
        )
