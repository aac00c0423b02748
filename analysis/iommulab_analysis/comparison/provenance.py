"""Lists everything that is on record as different between two sets of runs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import pandas as pd

from iommulab_analysis.results import Results
from iommulab_analysis.store.records import IN_FORCE
from iommulab_analysis.tables import table

_OF_A_RUN = (
    "campaign",
    "testbed",
    "emulated",
    "simulated",
    "scale",
    "kernel_id",
    "workload_tool",
    "iotlb_source",
)
# New on every boot.
_PASSING = ("boot_id", "kernel_warnings")


def facts(results: Results, runs: pd.DataFrame) -> dict[str, set[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    for name in (*_OF_A_RUN, *IN_FORCE.values()):
        found[name] = set(map(table.plain, runs[name].dropna()))
    for experiment, experiment_runs in runs.groupby("experiment"):
        found[f"script of {experiment}"] = set(experiment_runs.script)
    for boot in filter(None, map(results.boots.get, set(runs.boot))):
        parts = {"asked": boot.asked, "testbed": boot.testbed, "controller": boot.software} | boot.hosts
        for name, value in _flattened(parts):
            found[name].add(value)
    return found


def differences(one: Mapping[str, set[str]], other: Mapping[str, set[str]]) -> list[tuple[str, str, str]]:
    """Lists each fact, with the values that only the one has and those that only the other has."""
    rows = []
    for name in sorted({*one, *other}):
        first, second = one.get(name, set()), other.get(name, set())
        if first != second:
            rows.append((name, "; ".join(sorted(first - second)), "; ".join(sorted(second - first))))
    return rows


def _flattened(values: Mapping[str, object], above: str = "") -> Iterator[tuple[str, str]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{above}{name}.")
        elif name not in _PASSING:
            yield f"{above}{name}", " ".join(map(str, value)) if isinstance(value, list) else str(value)
