"""RESULT lines. NPF's own reader drops zeros, and takes 1e3 for 1 and `7 misses` for 7 Mi."""

import math
import re
from collections.abc import Container
from dataclasses import dataclass, field
from decimal import Decimal

from iommulab.support.errors import ToolError
from iommulab_analysis.records import RUN_COLUMNS, Series

_LINE = re.compile(
    r"(?:^|(?<=\s))(?:(?:\w+-)?(?P<time>\d+(?:\.\d+)?)-)?RESULT(?:-(?P<name>\S+))?(?!\S)(?P<rest>.*)"
)
_VALUE = re.compile(r"\s*([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?)(?![0-9.,:/-])\s*(\S*)")
_LARGE = re.compile(r"([kKMGT])(i?)(?:b|B|bits?|[bB]ytes?|[bp]ps|Hz)?(?:/s|/sec)?")
_SMALL = {"m": -3, "u": -6, "µ": -6, "μ": -6, "n": -9}


@dataclass
class Results:
    metrics: dict[str, float] = field(default_factory=dict)
    series: dict[str, Series] = field(default_factory=dict)


def parse(output: str, summed: Container[str] | bool = False) -> Results:
    """A repeated name keeps its last value, as in NPF, unless `summed` holds it or is true."""
    results = Results()
    for line in output.splitlines():
        if not (match := _LINE.search(line)):
            continue
        given = match["name"] or "RESULT"
        name, value = _column(given), _value(match["rest"], line)
        if match["time"]:
            series = results.series.setdefault(name, {"time_s": [], "value": []})
            series["time_s"].append(float(match["time"]))
            series["value"].append(value)
        elif summed if isinstance(summed, bool) else given.upper() in summed:
            results.metrics[name] = results.metrics.get(name, 0) + value
        else:
            results.metrics[name] = value
    return results


def _column(name: str) -> str:
    column = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")
    return f"result_{column}" if column in RUN_COLUMNS or not column[:1].isalpha() else column


def _value(rest: str, line: str) -> float:
    match = _VALUE.match(rest)
    if not match:
        raise ToolError(f"this RESULT line has no plain number: {line.strip()}")
    number, unit = Decimal(match[1]), match[2]
    if large := _LARGE.fullmatch(unit):
        number *= (1024 if large[2] else 1000) ** ("KMGT".index(large[1].upper()) + 1)
    elif unit[:1] in _SMALL and unit[1:] in ("s", "sec"):
        number = number.scaleb(_SMALL[unit[0]])
    elif _LARGE.fullmatch(unit[:1].upper() + unit[1:]):
        raise ToolError(f"the unit '{unit}' is ambiguous; write K, M, G or T, or ms: {line.strip()}")
    if not math.isfinite(float(number)):
        raise ToolError(f"this RESULT is out of range: {line.strip()}")
    return float(number)
