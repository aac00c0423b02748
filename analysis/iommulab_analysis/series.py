"""Turns the series in runs' raw output into tables to draw, with a row for each value."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from iommulab_analysis.results import Results
from iommulab_analysis.store import withdrawn
from iommulab_analysis.tables import derived, migration

_MIB = 2**20
_LONGEST_WINDOW_S, _FEWEST_WINDOWS = 10, 10


def _expand(
    results: Results, runs: pd.DataFrame, columns_of: Callable[[dict[str, Any], Any], dict[str, Any]]
) -> pd.DataFrame:
    frames = []
    for _, run in runs.iterrows():
        if (raw := results.raw(run.campaign, run.id)) and (columns := columns_of(raw, run)):
            frames.append(pd.DataFrame(run.to_dict() | columns))
    return migration.in_rows(pd.concat(frames, ignore_index=True)) if frames else runs.iloc[:0]


def misses_by_iotlb_size(results: Results, runs: pd.DataFrame) -> pd.DataFrame:
    """Gives a row for each run, or one for each size if the run stores a whole curve."""
    curves = _expand(results, runs, migration.misses_by_iotlb_size)
    return pd.concat([curves, runs[~runs.id.isin(curves.id)]], ignore_index=True)


def page_cost_distribution(results: Results, runs: pd.DataFrame) -> pd.DataFrame:
    """Gives the cumulative share of pages at every run's bucket edges, so that runs can be pooled."""

    def buckets(raw: dict[str, Any], run: Any) -> dict[str, Any]:
        return dict(raw["timed"]["series"].get("page_cost", {}))

    found = _expand(results, runs, buckets)
    edges = sorted({*found.get("from_s", ()), *found.get("below_s", ())} - {0})

    def columns(raw: dict[str, Any], run: Any) -> dict[str, Any]:
        if not (histogram := buckets(raw, run)):
            return {}
        ends, pages = np.array(histogram["below_s"]), np.array(histogram["pages"])
        shares = [100 * pages[ends <= edge].sum() / pages.sum() for edge in edges]
        return {"page_cost_s": edges, "pages_percent": shares}

    return _expand(results, runs, columns)


def over_time(results: Results, runs: pd.DataFrame) -> pd.DataFrame:
    """Gives the received rate, and the misses for each received MiB, in windows of the measured interval."""

    def columns(raw: dict[str, Any], run: Any) -> dict[str, Any]:
        window = min(_LONGEST_WINDOW_S, run.DURATION / _FEWEST_WINDOWS)
        edges = window * np.arange(int(run.DURATION / window + 1e-9) + 1)

        def growth(name: str, source: str, counter: str) -> Any:
            series, start = raw[name]["series"][source], raw[name]["events"].get("measure_start", 0)
            return np.diff(np.interp(start + edges, series["time_s"], np.array(series[counter], dtype=float)))

        found = {"elapsed": edges[1:], "rx_bps": 8 * growth("timed", "host", "rx_bytes") / window}
        if run.iotlb_source == withdrawn.AMD_TOTALS:
            return found
        passes = {name: kept.get("series", {}) for name, kept in raw.items() if isinstance(kept, dict)}
        if name := next((name for name in passes if "misses" in passes[name].get("iotlb", ())), None):
            mib = pd.Series(growth(name, "host", "rx_bytes") / _MIB).replace(0, np.nan).to_numpy()
            found["iotlb_misses_per_mib"] = growth(name, "iotlb", "misses") / mib
        return found

    return _expand(results, runs, columns)


def by_iteration(results: Results, runs: pd.DataFrame) -> pd.DataFrame:
    def columns(raw: dict[str, Any], run: Any) -> dict[str, Any]:
        iterations = pd.DataFrame(raw["timed"]["series"].get("iterations", {}), dtype=float)
        if run.iotlb_source == withdrawn.AMD_TOTALS:
            iterations = iterations.drop(columns=iterations.filter(regex="^iotlb_").columns)
        return {} if iterations.empty else dict(derived.add(iterations).dropna(axis=1, how="all"))

    return _expand(results, runs, columns)


def knee_probes(results: Results, runs: pd.DataFrame) -> pd.DataFrame:
    """Gives each rate that a search for the knee offered, with the throughput that it gave."""
    return _expand(results, runs, lambda raw, run: dict(raw["timed"]["series"].get("knee_probes", {})))


def searches(results: Results, runs: pd.DataFrame) -> pd.DataFrame:
    """Gives the first and the last allocation of a trace, and each between them that searched."""

    def columns(raw: dict[str, Any], run: Any) -> dict[str, Any]:
        if not (trace := raw["timed"]["series"].get("result:search_steps")):
            return {}
        numbers, steps = map(np.array, trace.values())
        kept = (steps > 0) | np.isin(numbers, numbers[[0, -1]])
        return {"allocation": numbers[kept], "search_steps": steps[kept]}

    kept = ["id", "VARIANT", "campaign", "testbed", "emulated", "simulated"]
    return _expand(results, runs.filter(kept), columns)
