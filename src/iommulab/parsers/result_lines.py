"""Parses RESULT lines. NPF's own reader drops zeros, and takes 1e3 for 1 and `7 misses` for 7 Mi."""

import itertools
import re
from collections.abc import Container, Iterable, Iterator

from iommulab.model.execution import NamedResults
from iommulab.model.reading import Reading
from iommulab.parsers import quantities
from iommulab.support.errors import ToolError
from iommulab_analysis.store.records import RUN_COLUMNS

_HEADING = re.compile(
    r"(?<!\S)(?:(?:(?P<kind>\w+)-)??(?P<time>(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,2})?)-)?"
    r"RESULT(?:-(?P<name>\S+))?(?!\S)"
)
_ASCII_BUT_LETTERS_AND_DIGITS = re.compile(r"[^a-z0-9\x80-\U0010ffff]+")


def parse(output: str, summed: Container[str] | bool = False) -> Reading:
    return in_columns(read(output, summed))


def read(output: str, summed: Container[str] | bool = False) -> NamedResults:
    """Reads the results. A repeated name keeps its last value, unless `summed` holds it or is true."""
    found = NamedResults()
    for match, value in _results(output):
        name = match["name"] or ""
        if match["time"]:
            found.timed.append((match["kind"] or "time", float(match["time"]), name, value))
        elif summed if isinstance(summed, bool) else (name or "RESULT").upper() in summed:
            found.values[name] = found.values.get(name, 0) + value
        else:
            found.values.pop(name, None)  # of two spellings of one column, the last stands
            found.values[name] = value
    return found


def in_columns(named: NamedResults) -> Reading:
    _check_apart(named.values)
    _check_apart(dict.fromkeys(name for _, _, name, _ in named.timed))
    results = Reading({column(name): value for name, value in named.values.items()})
    for _, time, name, value in named.timed:
        series = results.series.setdefault(column(name), {"time_s": [], "value": []})
        series["time_s"].append(time)
        series["value"].append(value)
    return results


def column(name: str) -> str:
    plain = _ASCII_BUT_LETTERS_AND_DIGITS.sub("_", (name or "result").lower()).strip("_")
    return f"result_{plain}" if plain in RUN_COLUMNS or not plain[:1].isalpha() else plain


def _results(output: str) -> Iterator[tuple[re.Match[str], float]]:
    """Yields each heading with its value. As under NPF, a line may have several."""
    for line in output.splitlines():
        headings = list(_HEADING.finditer(line)) if "RESULT" in line else []
        for heading, following in itertools.zip_longest(headings, headings[1:]):
            try:
                if "\N{REPLACEMENT CHARACTER}" in heading[0]:
                    raise ValueError("its name is not in UTF-8")
                yield heading, quantities.read(line[heading.end() : following.start() if following else None])
            except ValueError as error:
                raise ToolError(f"cannot read '{line.strip()[:200]}': {error}") from None


def _check_apart(names: Iterable[str]) -> None:
    """Refuses two names that would share a metric, unless they differ only in case, or in - and _."""
    first: dict[str, str] = {}
    for name in names:
        other = first.setdefault(column(name), name)
        if other.lower().replace("-", "_") != name.lower().replace("-", "_"):
            raise ToolError(
                f"RESULT-{other} and RESULT-{name} would both be the metric {column(name)}; rename one"
            )
