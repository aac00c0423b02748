"""Computes the value that some runs give for a claim, and for its contrast with a control."""

from collections.abc import Sequence

import pandas as pd

from iommulab_analysis import series, stats
from iommulab_analysis.catalogue.ledger import Claim
from iommulab_analysis.results import Results, having


def sides(results: Results, claim: Claim, runs: pd.DataFrame) -> list[pd.DataFrame]:
    """Selects the runs of a claim's value, and those of its base if it is a ratio."""
    if claim.trend:
        return _end_and_start(results, claim, having(runs, claim.of))
    return [having(runs, point) for point in claim.points]


def value(claim: Claim, compared: Sequence[pd.DataFrame]) -> stats.Estimate:
    """Estimates the claim's value, in the published unit."""
    values = [stats.by_boot(side, claim.metric) for side in compared]
    if claim.is_ratio:
        return stats.ratio(*values)
    return stats.Estimate(*(claim.scale * part for part in stats.mean(values[0])))


def contrast(claim: Claim, runs: pd.DataFrame) -> stats.Estimate | None:
    """Divides a ratio by its control's, or subtracts another value's control. Gives None without its runs."""
    measured, control = (
        [stats.by_boot(having(runs, point), claim.metric) for point in points]
        for points in (claim.points, claim.control)
    )
    if not control or not all(control):
        return None
    if not claim.is_ratio:
        return stats.Estimate(*(claim.scale * part for part in stats.difference(measured[0], control[0])))
    if claim.control[1] == claim.over:  # a common base cancels, and its noise with it
        return stats.ratio(measured[0], control[0])
    return stats.ratio_of_products([measured[0], control[1]], [measured[1], control[0]])


def _end_and_start(results: Results, claim: Claim, runs: pd.DataFrame) -> list[pd.DataFrame]:
    """Gives the runs, with their means over the last third of their course, and over the first."""
    course = (series.by_iteration if claim.trend == "iteration" else series.over_time)(results, runs)
    if course.empty or claim.metric not in course:
        return 2 * [runs.drop(columns=claim.metric, errors="ignore")]
    place = course[claim.trend]
    thirds = course[3 * place > 2 * place.max()], course[3 * place <= max(place.max(), 3 * place.min())]
    return [
        runs.assign(**{claim.metric: runs.id.map(third.groupby("id")[claim.metric].mean())})
        for third in thirds
    ]
