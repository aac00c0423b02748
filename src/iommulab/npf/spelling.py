"""Keeps a variable's value as it was typed. NPF makes 6.1 of the version 6.10, and a float of 1234e56."""

import math
from collections.abc import Mapping
from typing import Any

from npf.models.units import get_numeric, is_integer, is_numeric

from iommulab.instruments.variables.known import VARIABLES
from iommulab.npf import parts

# A table's column holds no larger whole number exactly.
_EXACT_BELOW = 2**53


class _Spelt:
    """A number that prints as it was typed. Jinja, Python and NPF's settings can compute with it."""

    typed: str
    stored: str | float

    def __str__(self) -> str:
        return self.typed


class _SpeltWhole(_Spelt, int):
    pass


class _SpeltFraction(_Spelt, float):
    pass


class Word(str):
    """Text that was typed, as opposed to computed."""


def read_list(listed: list[Any]) -> list[Any]:
    """Reads a list of numbers, each of which keeps its spelling."""
    numbers = [_number(value) if isinstance(value, str) else value for value in listed]
    typed = set(map(str, listed))
    for number in numbers:
        if isinstance(number, _SpeltWhole) and str(int(number)) in typed:
            number.stored = number.typed  # or 1 and 1.0 would be one point
    return numbers


def stored(name: str, value: Any) -> Any:
    """Turns a value of NPF's into the one that a point stores."""
    if isinstance(value, tuple):  # with its display name
        value = value[0]
    if isinstance(value, _Spelt):
        return get_numeric(value.typed) if name in VARIABLES else value.stored
    return str(value) if isinstance(value, Word) else value


def as_declared(test: Any, point: Mapping[str, Any]) -> dict[str, Any]:
    """Turns a point's stored values back into those that NPF had."""
    found = dict(point)
    for name, variable in parts.by_name(test.variables.vlist).items():
        if name in point and name not in VARIABLES:
            declared = vars(variable)
            for value in declared.get("lvalues") or declared.get("vdict") or [declared.get("value")]:
                if stored(name, value) == point[name]:
                    found[name] = Word(value) if isinstance(value, str) else value
    return found


def read_one(value: Any) -> Any:
    """Reads one value. A computed 5.0 becomes 5, which scripts with %late_variables rely on."""
    if isinstance(value, _Spelt) or not is_numeric(value):
        return value
    is_computed = not isinstance(value, str) or (type(value) is str and str(float(value)) == value)
    return get_numeric(value) if is_computed and math.isfinite(float(value)) else _number(str(value))


def _number(typed: str) -> Any:
    number = int(typed) if is_integer(typed) else get_numeric(typed)
    if isinstance(number, float) and not math.isfinite(number):
        return typed
    if str(number) == typed and abs(number) < _EXACT_BELOW:
        return number
    spelt = _SpeltWhole(number) if isinstance(number, int) else _SpeltFraction(number)
    spelt.typed = str(typed)
    spelt.stored = float(typed) if str(float(typed)) == typed else spelt.typed
    return spelt
