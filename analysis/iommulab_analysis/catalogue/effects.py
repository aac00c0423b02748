"""Reads the papers' main effects, each with the control that takes its cause away."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from typing import Any

from iommulab_analysis.catalogue import words
from iommulab_analysis.store.records import Value

Side = dict[str, Value | None]


@dataclass(frozen=True)
class Effect:
    name: str
    figure: str
    experiment: str
    metric: str
    sides: tuple[Side, Side]  # of its ratio
    is_above_one: bool
    control: str
    controlled_sides: tuple[Side, Side]
    fails_with: Sequence[str]

    def holds_at(self, ratio: float) -> bool:
        return ratio > 1 if self.is_above_one else ratio < 1

    @property
    def caveat(self) -> str:
        """Says under which constants the simulated ordering does not hold, if there are any."""
        changes = words.listed(list(self.fails_with)) if self.fails_with else ""
        return changes and f"{self.name}: on the simulated pair, this ordering does not hold with {changes}."


@functools.cache
def effects() -> tuple[Effect, ...]:
    rows = words.load((resources.files(__package__) / "effects.yml").read_text(encoding="utf-8"))
    return tuple(map(_effect, rows))


def _effect(row: dict[str, Any]) -> Effect:
    control = row["control"]
    return Effect(
        **{name: row[name] for name in ("name", "figure", "experiment", "metric")},
        sides=(row["of"], row["over"]),
        is_above_one=row["is"] == "above",
        control=control["name"],
        controlled_sides=(row["of"] | control["of"], row["over"] | control.get("over", {})),
        fails_with=row.get("fails_with", ()),
    )
