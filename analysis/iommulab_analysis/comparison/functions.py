"""Finds the functions whose cost differs most between two profiled sides."""

from dataclasses import dataclass

import pandas as pd

from iommulab_analysis import profiles
from iommulab_analysis.results import Results
from iommulab_analysis.tables import counts, table

_MOST_FUNCTIONS = 8
_BUSY = "percent_of_busy_time"  # where a point has no cost
# A point's whole cost is the first of these that both sides have. Profiles share it out.
_COSTS = ("cpu_percent_per_kiops", "cpu_percent_per_ktps", "cpu_percent_per_gbps", *counts.COSTS)


@dataclass(frozen=True)
class Change:
    experiment: str
    point: str
    function: str
    metric: str  # the unit of the next two
    base: float
    candidate: float
    percent: float  # of the base's whole cost


def changes(where: tuple[str, str], *sides: tuple[Results, pd.DataFrame]) -> list[Change]:
    """Lists the changes from the first side, the greatest first. `where` is the experiment and the point."""
    folded = [profiles.folded(*side) for side in sides]
    if not all(folded):
        return []
    metric = next(
        (cost for cost in _COSTS if all(table.values(runs, cost).median() > 0 for _, runs in sides)), _BUSY
    )
    totals = [100 if metric == _BUSY else table.values(runs, metric).median() for _, runs in sides]
    shares = pd.DataFrame(map(profiles.by_function, folded)).fillna(0)
    base, candidate = (shares.iloc[index] * total for index, total in enumerate(totals))
    percents = 100 * (candidate - base) / totals[0]
    return [
        Change(*where, str(name), metric, base[name], candidate[name], percents[name])
        for name in percents.abs().nlargest(_MOST_FUNCTIONS).index
    ]
