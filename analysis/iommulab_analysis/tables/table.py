"""Loads runs as a pandas table, one row each."""

import math
import operator
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from iommulab_analysis.catalogue.words import plain as plain
from iommulab_analysis.store.campaigns import Campaign
from iommulab_analysis.store.records import DESIGNS, RUN_COLUMNS, ProofSummary, RunSummary
from iommulab_analysis.tables import in_force, migration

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
_LEADING_COLUMNS = ("campaign", "testbed", "emulated", "simulated", "experiment", "repetition", "status")
_DERIVED = ("stale_window_source", "iotlb_entries", "kernel_warnings", *DESIGNS.values(), *in_force.COLUMNS)
_OF_PROOF = [name for name in RUN_COLUMNS if name in ProofSummary.__struct_fields__ and name not in _DERIVED]
_OF_RECORD = [name for name in RUN_COLUMNS if name not in ("campaign", *_DERIVED, *_OF_PROOF)]
_of_record, _of_proof = operator.attrgetter(*_OF_RECORD), operator.attrgetter(*_OF_PROOF)


def load(campaigns: Iterable[Campaign]) -> pd.DataFrame:
    """Reads the campaigns' runs.

    `attrs["variables"]` names the sweep variables, and `attrs["tunables"]` the kernel's among them.
    """
    listed = [(campaign.name, run) for campaign in campaigns for run in campaign.summaries()]
    runs = [run for _, run in listed]
    fixed = pd.DataFrame(
        [(name, *_fixed_cells(run)) for name, run in listed],
        columns=["campaign", *_DERIVED, *_OF_RECORD, *_OF_PROOF],
    ).astype({"emulated": bool, "simulated": bool})  # also where there is no run
    variables = _frame([run.variables for run in runs], ["VARIANT"])
    measured = _frame([migration.in_metrics(run.metrics) for run in runs], STANDARD_METRICS)
    names = list(variables.columns)
    for name in variables.columns.intersection(measured.columns):
        variables[name] = variables[name].combine_first(measured.pop(name))
    parts = [part.drop(columns=part.columns.intersection(RUN_COLUMNS)) for part in (variables, measured)]
    last = [name for name in RUN_COLUMNS if name not in _LEADING_COLUMNS]
    table = pd.concat([fixed[list(_LEADING_COLUMNS)], *parts, fixed[last]], axis=1)
    table.attrs["variables"] = names
    table.attrs["metrics"] = [name for name in parts[1] if not migration.is_retired(name)]
    table.attrs["tunables"] = sorted(
        {
            name
            for run in runs
            if run.proof.lab_report
            for name in run.variables
            if name.lower() in run.proof.lab_report
        }
    )
    return table


def _frame(rows: list[Any], leading: Sequence[str]) -> pd.DataFrame:
    """Makes a table of rows. The leading columns come first, and are there even if no row has them."""
    frame = pd.DataFrame(rows, index=pd.RangeIndex(len(rows)))
    return frame.reindex(columns=[*leading, *(name for name in frame.columns if name not in leading)])


def _fixed_cells(run: RunSummary) -> tuple[object, ...]:
    report = run.proof.lab_report
    designs = (str(report[layer]) if layer in report else None for layer in DESIGNS)
    derived = _window_source(run), migration.iotlb_entries(run.proof), " | ".join(run.kernel_warnings)
    return (*derived, *designs, *in_force.cells(run.proof.dut), *_of_record(run), *_of_proof(run.proof))


def _window_source(run: RunSummary) -> str | None:
    if "late_trials" in run.metrics:
        return SELF_TEST
    return KERNEL_COUNTERS if "stale_mappings_peak" in run.metrics else None


def write_csv(table: pd.DataFrame, target: Path | TextIO) -> None:
    cells = {name: _csv_column(column) for name, column in table.items()}
    pd.DataFrame(cells, dtype=object).to_csv(target, index=False, header=list(map(_csv_cell, cells)) or True)


def _csv_column(column: pd.Series) -> Any:
    """Formats each distinct value once, since most cells are empty or one of a few values."""
    codes, distinct = pd.factorize(column)
    return np.array([*map(_csv_cell, distinct.tolist()), ""], dtype=object)[codes]


def _csv_cell(value: object) -> str:
    if isinstance(value, str):
        # A spreadsheet would run such text as a formula.
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
    return plain(value)


def values(runs: pd.DataFrame, column: str) -> pd.Series:
    """Gives a column's cells that are not empty, and none if the runs lack it."""
    return runs.reindex(columns=[column])[column].dropna()


def finite(value: float) -> float | None:
    """Turns NaN and infinity into None, for JSON."""
    return float(value) if math.isfinite(value) else None


def rounded(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{round(value, 4):.3g}"


def significant(value: float) -> str:
    """Formats a metric in its base unit, where `rounded` would make 0 of some microseconds."""
    return rounded(value) if abs(value) >= 0.01 else f"{value:.3g}"


def write_parquet(table: pd.DataFrame, path: Path) -> None:
    # A variable can be a number in one experiment and a word in another; a Parquet column has one type.
    mixed = [name for name in table.attrs["variables"] if table[name].dtype == object]
    table.astype(dict.fromkeys(mixed, "string")).to_parquet(path, index=False)
