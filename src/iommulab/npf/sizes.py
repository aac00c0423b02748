"""Counts a sweep before NPF expands it, which it would do until the memory is full."""

import math
from typing import Any

from npf.models.variables.HeadVariable import HeadVariable
from npf.models.variables.RangeVariable import RangeVariable

MOST_POINTS = 100_000


class RangeError(ValueError):
    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.name = name


def points(section: Any) -> int:
    """Raises ValueError past the limit, and for a range that never reaches its end."""
    for outer in section.vlist.values():
        for variable in getattr(outer, "vlist", {"": outer}).values():
            if isinstance(variable, RangeVariable):
                _check_range(variable)
    # HEAD has one value, and fails when it is asked.
    count: int = math.prod(
        variable.count() for variable in section.vlist.values() if not isinstance(variable, HeadVariable)
    )
    if count > MOST_POINTS:
        raise ValueError(f"the sweep has {count:,} points; the limit is {MOST_POINTS:,}")
    return count


def _check_range(variable: Any) -> None:
    if variable.step == "":
        step = max(1, round((variable.b - variable.a) / 10))
        raise RangeError(
            variable.name,
            f"the range of {variable.name} has no step, so NPF would fill it from a file of its own; "
            f"write one, as in [{variable.a}-{variable.b}#{step}]",
        )
    if variable.step <= (1 if variable.log else 0) or (variable.log and variable.a < 0):
        raise RangeError(
            variable.name, f"the range of {variable.name} is impossible: it never reaches {variable.b}"
        )
    steps = (
        math.log(max(variable.b, 1) / (variable.a or 1), variable.step)
        if variable.log
        else (variable.b - variable.a) / variable.step
    )
    if steps > MOST_POINTS:
        raise RangeError(
            variable.name,
            f"the sweep has {steps + 1:,.0f} values of {variable.name}; the limit is {MOST_POINTS:,}",
        )
