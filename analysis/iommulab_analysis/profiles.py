"""Pools the stored stacks of profiled runs."""

from collections import Counter

import pandas as pd

from iommulab_analysis.catalogue import stacks
from iommulab_analysis.results import Results


def among(runs: pd.DataFrame) -> pd.DataFrame:
    return runs.reindex(columns=runs.columns.union(list(stacks.METRICS), sort=False)).dropna(
        subset=list(stacks.METRICS)
    )


def folded(results: Results, runs: pd.DataFrame) -> dict[str, float]:
    """Gives each stack's mean share of the busy time. A stack is `program;caller;callee`.

    It is empty where the runs' raw output is not at hand.
    """
    passes = (results.raw(run.campaign, run.id).get(stacks.PASS) for run in among(runs).itertuples())
    each, found = [profiled["series"][stacks.SERIES] for profiled in passes if profiled], Counter[str]()
    for stored in each:
        found.update(stacks.busy(dict(zip(stored["stack"], stored["weight"], strict=True))))
    return {stack: total / len(each) for stack, total in sorted(found.items())}


def by_function(shares: dict[str, float]) -> dict[str, float]:
    """Gives the share that each function spent itself."""
    found = Counter[str]()
    for stack, share in shares.items():
        found.update({stacks.function_of(stack): share})
    return dict(found)
