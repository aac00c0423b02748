"""Makes the report's tables: what ran, what did not, and on what."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from iommulab_analysis.catalogue import shipped, words
from iommulab_analysis.results import Results, having
from iommulab_analysis.store.records import IN_FORCE
from iommulab_analysis.tables import counts, table

_MOST_IDS = 5
_ONE_RUN = ["campaign", "point", "repetition"]
_STATUSES = {"ok": "ok", "not_measurable": "not measurable", "failed": "failed", "withdrawn": "withdrawn"}


def coverage(results: Results) -> pd.DataFrame:
    runs = results.latest_attempts()
    runs = runs.assign(**{heading: runs.status == status for status, heading in _STATUSES.items()})
    keys = ["campaign", "testbed", "emulated", "simulated", "experiment"]
    return runs.groupby(keys)[list(_STATUSES.values())].sum().reset_index()


def failures(results: Results) -> pd.DataFrame:
    """Lists the failed runs, also those that a later attempt made good."""
    runs = results.table[results.table.status == "failed"]
    good = results.table[results.table.status == "ok"].set_index(_ONE_RUN).index
    now = np.where(runs.set_index(_ONE_RUN).index.isin(good), "measured", "missing")
    return _by_cause(results, runs.assign(cause=runs.reason, now=now), "now")


def unmeasurable(results: Results) -> pd.DataFrame:
    runs = results.latest_attempts().query("status == 'not_measurable'")
    found = runs.groupby(["testbed", "reason"]).agg(
        points=("point", "nunique"), experiments=("experiment", lambda names: ", ".join(names.unique()))
    )
    return found.reset_index()


def withdrawn(results: Results) -> pd.DataFrame:
    runs = results.latest_attempts().query("status == 'withdrawn'")
    return _by_cause(results, runs.assign(cause=runs.reason))


def kernel_warnings(results: Results) -> pd.DataFrame:
    runs = results.table[results.table.kernel_warnings != ""]
    # The same words with other numbers make one row.
    first = runs.kernel_warnings.astype(str).str.replace(r"\[ *[\d.]+\] | \| .*", "", regex=True)
    found = runs.assign(warning=first.str[:400]).groupby(
        first.str.replace(r"\d+", "", regex=True), sort=False
    )
    return found.agg(
        **{"first line": ("warning", "first"), "runs": ("id", "size")},
        experiments=("experiment", lambda names: ", ".join(names.unique())),
        **{"ids for iommulab show": ("id", lambda ids: " ".join(ids[:_MOST_IDS]))},
    ).reset_index(drop=True)


def _by_cause(results: Results, runs: pd.DataFrame, *more: str) -> pd.DataFrame:
    rows = []
    for name, experiment_runs in runs.groupby("experiment"):
        swept = _swept(results, results.table[results.table.experiment == name])
        rows += [
            (name, _label(run, swept), run["cause"][:400], *map(run.get, more), run["id"])
            for run in experiment_runs.to_dict("records")
        ]
    keys = ["experiment", "point", "cause", *more]
    ids = pd.DataFrame(rows, columns=[*keys, "id"]).groupby(keys, sort=False).id
    return ids.agg(runs="size", **{"ids for iommulab show": " ".join}).reset_index()


def own_experiments(results: Results) -> pd.DataFrame:
    """Lists each metric of each point of the user's experiments, which no shipped figure draws."""
    runs, rows = results.attempts[results.attempts.status == "ok"], []
    runs = runs[~runs.experiment.isin(shipped.experiments())]
    stored = results.table.attrs["metrics"]
    metrics = [
        name for name in dict.fromkeys([*stored, *map(counts.in_instructions, stored)]) if name in runs
    ]
    origin = ["campaign", "emulated", "simulated", "experiment"]
    for _, experiment_runs in runs.groupby(["campaign", "experiment"]):
        swept, parting = _swept(results, experiment_runs), _parting(experiment_runs)
        for _, point in experiment_runs.groupby(["point", *parting], sort=False, dropna=False):
            first = point.iloc[0]
            label = _label(first, [*swept, *parting])
            for metric in metrics:
                if len(values := point[metric].dropna()):
                    where = (*first[origin], label, metric)
                    rows.append(
                        (
                            *where,
                            *(f"{value:.6g}" for value in values.agg(["median", "min", "max"])),
                            len(values),
                        )
                    )
    return pd.DataFrame(rows, columns=[*origin, "point", "metric", "median", "min", "max", "runs"])


def medians(results: Results, experiment: str, metrics: Sequence[str]) -> pd.DataFrame:
    """Gives a row for each point of one experiment."""
    runs = having(results.attempts, {"status": "ok", "experiment": experiment})
    # Runs with times and runs with only counts get a column each.
    parts = (part for _, part in runs.groupby(counts.without_times(runs)))
    metrics = list(dict.fromkeys(name for part in parts for name in counts.distinct(part, metrics)))
    swept, parting, rows = _swept(results, runs), _parting(runs), []
    runs = runs.sort_values(["testbed", *swept], key=_naturally)
    for _, point in runs.groupby(["campaign", "point", *parting], sort=False, dropna=False):
        first = point.iloc[0]
        testbed = words.testbed(first.testbed, first.emulated, first.simulated)
        row = {"testbed": testbed, "point": _label(first, [*swept, *parting])}
        found = point.reindex(columns=metrics).astype(float).median().dropna()
        rows.append(
            row | {name: table.significant(value) for name, value in found.items()} | {"runs": len(point)}
        )
    return pd.DataFrame(rows, columns=["testbed", "point", *metrics, "runs"])


def _naturally(values: pd.Series) -> pd.Series:
    """Makes text in which numbers sort, since a variable can have both numbers and words."""
    return (
        values.map(table.plain)
        .astype(str)
        .str.replace(r"^\d+", lambda digits: digits[0].zfill(20), regex=True)
    )


def _swept(results: Results, runs: pd.DataFrame) -> list[str]:
    return [
        name for name in results.table.attrs["variables"] if name == "VARIANT" or runs[name].nunique() > 1
    ]


def _parting(runs: pd.DataFrame) -> list[str]:
    """Names the columns that part runs with equal variables: a kernel's build, and settings in force."""
    columns = ["kernel_id", *IN_FORCE.values()]
    alike = runs.groupby([name for name in runs if name.isupper()], dropna=False)
    return [name for name in columns if alike[name].nunique().max() > 1]


def _label(run: Mapping[str, object], variables: list[str]) -> str:
    return " ".join(f"{name}={table.plain(run[name])}" for name in variables if pd.notna(run[name]))
