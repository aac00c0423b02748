"""Lists every figure and table, with the runs that it draws. Planning reads this, so it imports no pandas."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from typing import Any

from iommulab_analysis.catalogue import words
from iommulab_analysis.store.records import Value


@dataclass(frozen=True)
class Entry:
    id: str
    experiments: list[str]
    only: list[dict[str, list[Value]]]  # a point is drawn if it fits one of these
    drawn_by: str
    first: int | None = None
    needs: str = ""  # why no run can measure it
    needs_emulation: bool = False

    def draws(self, point: Mapping[str, Value]) -> bool:
        """Says whether it draws a point. A variable that the point lacks does not count against it."""
        return any(
            all(point[name] in listed for name, listed in choice.items() if name in point)
            for choice in self.only
        )

    def values_of(self, variable: str) -> list[Value]:
        """Gives the values that its choices list for a variable."""
        return [value for choice in self.only for value in choice.get(variable, ())]


@functools.cache
def entries() -> dict[str, Entry]:
    rows = words.load((resources.files(__package__) / "figure_list.yml").read_text(encoding="utf-8"))
    return {row["id"]: _entry(row) for row in rows}


def _entry(row: dict[str, Any]) -> Entry:
    only = [
        {name: _listed(values) for name, values in choice.items()} for choice in _listed(row.get("only", {}))
    ]
    fields = {"drawn_by": row["id"].replace("-", "."), **row}
    fields.update(experiments=_listed(row.get("experiments", [])), only=only)
    return Entry(**fields)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
