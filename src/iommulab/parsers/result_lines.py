"""RESULT lines. NPF's own reader drops zeros, and takes 1e3 for 1 and `7 misses` for 7 Mi."""

import math
import re
from collections.abc import Container
from dataclasses import dataclass, field
from decimal import Decimal

from iommulab.model.named_results import NamedResults
from iommulab.support.errors import ToolError
from iommulab_analysis.records import RUN_COLUMNS, Series

_LINE = re.compile(
    r"(?:^|(?<=\s))(?:(?:(?P<kind>\w+)-)?(?P<time>\d+(?:\.\d+)?)-)?RESULT(?:-(?P<name>\S+))?(?!\S)(?P<rest>.*)"
)
_VALUE = re.compile(r"\s*([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?)(?![0-9.,:/-])\s*(\S*)")
_LARGE = re.compile(r"([kKMGT])(i?)(?:b|B|bits?|[bB]ytes?|[bp]ps|Hz)?(?:/s|/sec)?")
_SMALL = {"m": -3, "u": -6, "µ": -6, "μ": -6, "n": -9}


@dataclass
class Results:
    metrics: dict[str, float] = field(default_factory=dict)
    series: dict[str, Series] = field(default_factory=dict)


def parse(output: str, summed: Container[str] | bool = False) -> Results:
    return in_columns(read(output, summed))


def read(output: str, summed: Container[str] | bool = False) -> NamedResults:
    """A repeated name keeps its last value, as in NPF, unless `summed` holds it or is true."""
    found = NamedResults()
    for line in output.splitlines():
        if "RESULT" not in line or not (match := _LINE.search(line)):
            continue
        name, value = match["name"] or "", _value(match["rest"], line)
        if match["time"]:
            found.timed.append((match["kind"] or "time", float(match["time"]), name, value))
        elif summed if isinstance(summed, bool) else (name or "RESULT").upper() in summed:
            found.values[name] = found.values.get(name, 0) + value
        else:
            found.values.pop(name, None)  # of two spellings of one column, the last stands
            found.values[name] = value
    return found


def in_columns(named: NamedResults) -> Results:
    results = Results({column(name): value for name, value in named.values.items()})
    for _, time, name, value in named.timed:
        series = results.series.setdefault(column(name), {"time_s": [], "value": []})
        series["time_s"].append(time)
        series["value"].append(value)
    return results


def column(name: str) -> str:
    own = re.sub(r"[^a-z0-9]+", "_", (name or "result").lower()).strip("_")
    return f"result_{own}" if own in RUN_COLUMNS or not own[:1].isalpha() else own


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
