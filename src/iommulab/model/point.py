"""Defines a point, which is one value for each variable of a sweep."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from iommulab_analysis.store.records import Value

Variables = Mapping[str, Value]


@dataclass(frozen=True)
class Variable:
    """A variable that iommulab itself acts on."""

    read: Callable[[object], Value]  # gives a value its one spelling, or raises ValueError with the cause
    # It always applies to the host that drives the device under test. These get it as well.
    also_for: tuple[str, ...] = ()
    needs_include: bool = False  # it is of use only to the scripts that declare it
    neutral: Value | None = None  # a point with this value is the point without the variable


def label(variables: Variables, names: Iterable[str]) -> str:
    return " ".join(f"{name}={variables[name]}" for name in names if name in variables)
