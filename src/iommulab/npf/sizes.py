"""Counts a sweep before NPF expands it, which it would do until the memory is full."""

import math
from typing import Any

from npf.models.variables.HeadVariable import HeadVariable
from npf.models.variables.RangeVariable import RangeVariable
from npf.tests.sections import SectionVariable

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
    count: int = math.prod(own.count() for own in section.vlist.values() if not isinstance(own, HeadVariable))
    if count > MOST_POINTS:
        raise ValueError(f"the sweep has {count:,} points; the limit is {MOST_POINTS:,}")
    return count


def _check_range(own: Any) -> None:
    if own.step == "":
        step = max(1, round((own.b - own.a) / 10))
        raise RangeError(
            own.name,
            f"the range of {own.name} has no step, so NPF would fill it from a file of its own; "
            f"write one, as in [{own.a}-{own.b}#{step}]",
        )
    if own.step <= (1 if own.log else 0) or (own.log and own.a < 0):
        raise RangeError(own.name, f"the range of {own.name} is impossible: it never reaches {own.b}")
    steps = math.log(max(own.b, 1) / (own.a or 1), own.step) if own.log else (own.b - own.a) / own.step
    if steps > MOST_POINTS:
        raise RangeError(
            own.name, f"the sweep has {steps + 1:,.0f} values of {own.name}; the limit is {MOST_POINTS:,}"
        )


def guard_expansion() -> None:
    """EXPAND and its like expand the sweep while the script is still being read."""
    expand = SectionVariable.expand

    def guarded(section: Any, *arguments: Any, **options: Any) -> Any:
        points(section)
        return expand(section, *arguments, **options)

    SectionVariable.expand = guarded
