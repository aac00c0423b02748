"""Runs as a pandas table, one row each."""

import itertools
import math
import operator
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from iommulab_analysis import in_force, replay
from iommulab_analysis.columns import RepeatedRows, SparseChoices, SparseNumbers, typed_series
from iommulab_analysis.records import DESIGNS, RUN_COLUMNS, ProofSummary, RunSummary
from iommulab_analysis.store import Campaign
from iommulab_analysis.words import plain as plain

# These columns exist in every table, empty where nothing measured them.
STANDARD_METRICS = (
    "throughput_bps",
    "transactions_per_s",
    "cpu_percent",
    "iotlb_misses_per_mib",
    "iotlb_invalidations_per_mib",
    "iova_search_steps",
    "page_table_pages",
    "stale_window_s",
)
SELF_TEST, KERNEL_COUNTERS = "self-test", "kernel-counters"
_BATCH = 200  # runs, few enough to stay in the processor's cache
_LEADING_COLUMNS = ("campaign", "testbed", "emulated", "experiment", "repetition", "status")
_DERIVED = ("campaign", "stale_window_source", "kernel_warnings", *DESIGNS.values(), *in_force.COLUMNS)
_UNIQUE = ("id", "started", "point")  # or nearly
_OF_PROOF = [name for name in RUN_COLUMNS if name in ProofSummary.__struct_fields__]
_OF_RECORD = [name for name in RUN_COLUMNS if name not in (*_DERIVED, *_UNIQUE, *_OF_PROOF)]
_of_record, _of_proof = operator.attrgetter(*_OF_RECORD), operator.attrgetter(*_OF_PROOF)


def load(campaigns: Iterable[Campaign]) -> pd.DataFrame:
    """`attrs["variables"]` names the sweep variables, and `attrs["tunables"]` the kernel's among them."""
    unique: dict[str, list[object]] = {name: [] for name in _UNIQUE}
    shared = RepeatedRows([*_DERIVED, *_OF_RECORD, *_OF_PROOF])
    swept, metrics = SparseChoices(["VARIANT"]), SparseNumbers(STANDARD_METRICS)
    reported: set[tuple[tuple[str, ...], tuple[str, ...]]] = set()  # variables, and the kernel's report
    for campaign in campaigns:
        summaries = campaign.summaries()
        while runs := list(itertools.islice(summaries, _BATCH)):
            for name, cells in unique.items():
                cells += map(operator.attrgetter(name), runs)
            shared.add(_shared_cells(campaign, run) for run in runs)
            swept.add([run.variables for run in runs])
            metrics.add([replay.in_metrics(run.metrics) for run in runs])
            reported.update(
                (tuple(run.variables), tuple(run.proof.lab_report)) for run in runs if run.proof.lab_report
            )
    # The metrics come first, since they need the most memory while they are spread out.
    measured, variables = metrics.frame(), swept.frame()
    own = shared.frame().assign(**{name: typed_series(cells) for name, cells in unique.items()})
    names = list(variables.columns)
    for name in variables.columns.intersection(measured.columns):
        variables[name] = variables[name].combine_first(measured.pop(name))
    parts = [part.drop(columns=part.columns.intersection(RUN_COLUMNS)) for part in (variables, measured)]
    last = [name for name in RUN_COLUMNS if name not in _LEADING_COLUMNS]
    table = pd.concat([own[list(_LEADING_COLUMNS)], *parts, own[last]], axis=1)
    table.attrs["variables"] = names
    table.attrs["metrics"] = list(parts[1].columns)
    table.attrs["tunables"] = sorted({n for given, report in reported for n in given if n.lower() in report})
    return table


def _shared_cells(campaign: Campaign, run: RunSummary) -> tuple[Hashable, ...]:
    derived = campaign.name, _window_source(run), " | ".join(run.kernel_warnings)
    report = run.proof.lab_report
    designs = (str(report[layer]) if layer in report else None for layer in DESIGNS)
    return (*derived, *designs, *in_force.cells(run.proof.dut), *_of_record(run), *_of_proof(run.proof))


def _window_source(run: RunSummary) -> str | None:
    if "late_trials" in run.metrics:
        return SELF_TEST
    return KERNEL_COUNTERS if "stale_mappings_peak" in run.metrics else None


def write_csv(table: pd.DataFrame, target: Path | TextIO) -> None:
    cells = {name: _csv_column(column) for name, column in table.items()}
    pd.DataFrame(cells, dtype=object).to_csv(target, index=False, header=list(map(_csv_cell, cells)) or True)


def _csv_column(column: pd.Series) -> Any:
    """Most cells are empty, or one of a few values."""
    codes, distinct = pd.factorize(column)
    return np.array([*map(_csv_cell, distinct.tolist()), ""], dtype=object)[codes]


def _csv_cell(value: object) -> str:
    if isinstance(value, str):
        # A spreadsheet would run such text as a formula.
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
    return plain(value)


def finite(value: float) -> float | None:
    """For JSON, which has no NaN and no infinity."""
    return float(value) if math.isfinite(value) else None


def rounded(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{round(value, 4):.3g}"


def significant(value: float) -> str:
    """For a metric in its base unit, where `rounded` would make 0 of some microseconds."""
    return rounded(value) if abs(value) >= 0.01 else f"{value:.3g}"


def write_parquet(table: pd.DataFrame, path: Path) -> None:
    # A variable can be a number in one experiment and a word in another; a Parquet column has one type.
    mixed = [name for name in table.attrs["variables"] if table[name].dtype == object]
    table.astype(dict.fromkeys(mixed, "string")).to_parquet(path, index=False)
