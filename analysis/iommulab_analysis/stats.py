"""Computes statistics over repetitions.

Runs on one boot or IOMMU domain share its luck. Every interval is therefore a t interval over boots and
domains, each of which counts once. `by_boot` gives those values.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import t as student

from iommulab_analysis.tables import table

CONFIDENCE = 0.95
_LEVEL = 1 - (1 - CONFIDENCE) / 2
# In the logarithm. A simulation can repeat exactly, and still moves by some packets when its code shifts.
_LEAST_STEADY_VARIANCE = 0.001**2

Values = Sequence[float]


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        value, low, high = map(table.rounded, self)
        return (
            "" if math.isnan(self.value) else value if math.isnan(self.low) else f"{value} ({low} to {high})"
        )

    def as_record(self) -> dict[str, float | None]:
        return {name: table.finite(part) for name, part in self._asdict().items()}


def summarise(runs: pd.DataFrame, by: Sequence[str], metric: str) -> pd.DataFrame:
    """Gives the median, with the least and the greatest, as the papers report."""
    groups = runs.dropna(subset=[metric]).groupby(list(by), observed=True)[metric]
    return groups.agg(value="median", low="min", high="max", runs="count").reset_index()


def by_boot(runs: pd.DataFrame, metric: str) -> list[float]:
    """Gives the median of the runs of each boot or domain."""
    if metric not in runs:
        return []
    return list(runs[metric].groupby(runs.fresh_start, sort=False).median().dropna())


def mean(values: Values) -> Estimate:
    """Estimates the mean of a quantity that is never negative."""
    centre, reach = float(np.mean(values)), _reach([np.array(values)], _LEVEL)
    return Estimate(centre, float(np.maximum(centre - reach, 0)), centre + reach)


def difference(one: Values, other: Values) -> Estimate:
    centre = float(np.mean(one) - np.mean(other))
    reach = _reach([np.array(one), np.array(other)], _LEVEL)
    return Estimate(centre, centre - reach, centre + reach)


def ratio(numerator: Values, denominator: Values) -> Estimate:
    """Estimates the ratio of two geometric means. One value on a side, or a zero, gives no interval."""
    return ratio_of_products([numerator], [denominator])


def ratio_of_products(numerators: Sequence[Values], denominators: Sequence[Values]) -> Estimate:
    """Estimates as `ratio`, with several factors, as for one ratio over another."""
    if not _are_positive([*numerators, *denominators]):
        top, bottom = (math.prod(map(np.mean, sides)) for sides in (numerators, denominators))
        return Estimate(float(top / bottom) if bottom else math.nan, math.nan, math.nan)
    above, below = ([np.log(side) for side in sides] for sides in (numerators, denominators))
    centre = sum(side.mean() for side in above) - sum(side.mean() for side in below)
    return _from_logs(centre, _reach([*above, *below], _LEVEL))


def corrected_ratios(
    pairs: Sequence[tuple[Values, Values]], kinds: Sequence[str] = (), steady: Sequence[bool] = ()
) -> list[Estimate]:
    """Estimates as `ratio`, with intervals that Bonferroni's rule widens to hold all together.

    No side counts as steadier than the mean of all sides of its kind, since a server's noise comes and goes.
    A `steady` pair has only the noise of its own point, which is alike on both sides. So both add to its
    degrees of freedom, and no other pair widens it.
    """
    kinds, steady = kinds or [""] * len(pairs), steady or [False] * len(pairs)
    logs = [[np.log(side) for side in pair] if _are_positive(pair) else [] for pair in pairs]
    has_interval = [bool(pair) and min(map(len, pair)) > 1 for pair in logs]
    each = list(zip(logs, kinds, steady, has_interval, strict=True))
    variances: dict[str, list[float]] = defaultdict(list)
    for pair, kind, is_steady, is_judged in each:
        if is_judged and not is_steady:
            variances[kind] += [side.var(ddof=1) for side in pair]
    floors = {kind: float(np.mean(of_kind)) for kind, of_kind in variances.items()}
    level = 1 - (1 - CONFIDENCE) / 2 / max(sum(has_interval), 1)
    found = []
    for pair, kind, is_steady, is_judged in each:
        centre, reach = pair[0].mean() - pair[1].mean() if pair else math.nan, math.nan
        if is_judged:
            reach = _reach(pair, level, _LEAST_STEADY_VARIANCE if is_steady else floors[kind], is_steady)
        found.append(_from_logs(centre, reach))
    return found


def _are_positive(sides: Sequence[Values]) -> bool:
    return min(map(min, sides)) > 0


def _from_logs(centre: float, reach: float) -> Estimate:
    return Estimate(*map(float, np.exp([centre, centre - reach, centre + reach])))


def _reach(
    sides: Sequence[Any], level: float, least_variance: float | None = None, is_pooled: bool = False
) -> float:
    """Says how far the interval of a sum of the sides' means reaches from it."""
    fewest = min(map(len, sides))
    if fewest < 2:
        return math.nan
    variances = np.array([side.var(ddof=1) for side in sides])
    # Three values can agree by chance, so no side counts as steadier than the mean of them.
    floored = np.maximum(variances, variances.mean() if least_variance is None else least_variance)
    error = math.sqrt(sum(floored / [len(side) for side in sides]))
    # The smallest side's degrees of freedom: Welch's estimate of them is too hopeful for so few values.
    freedom = (fewest - 1) * (len(sides) if is_pooled else 1)
    return float(student.ppf(level, freedom) * error)
