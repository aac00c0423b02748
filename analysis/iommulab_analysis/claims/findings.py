"""Judges the ledger against stored results."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from iommulab_analysis import caveats, series, stats, table
from iommulab_analysis.claims import ledger, rules
from iommulab_analysis.claims.ledger import Claim
from iommulab_analysis.results import Results, having

_NOTHING = stats.Estimate(math.nan, math.nan, math.nan)


@dataclass(frozen=True)
class Finding:
    claim: Claim
    verdict: str
    reason: str
    measured: stats.Estimate = _NOTHING  # in the published unit
    runs: int = 0  # on the side that has fewer
    testbed: str = ""
    emulated: bool | None = None

    @property
    def measured_text(self) -> str:
        if not self.runs:
            return ""
        value, low, high = map(table.rounded, self.measured)
        return f"{value}{self.claim.unit}" + (f" ({low} to {high})" if self.runs > 1 else "")

    @property
    def testbed_text(self) -> str:
        return self.testbed + " (emulated)" * bool(self.emulated)

    def as_record(self) -> dict[str, Any]:
        claim = self.claim
        numbers = {"published_low": claim.low, "published_high": claim.high}
        numbers |= dict(zip(("accepted_low", "accepted_high"), rules.accepted(claim), strict=True))
        numbers |= dict(zip(("measured", "measured_low", "measured_high"), self.measured, strict=True))
        return {
            **{name: getattr(claim, name) for name in ("id", "paper", "section", "statement", "kind")},
            "published": claim.published_text,
            **{name: value if math.isfinite(value) else None for name, value in numbers.items()},
            "unit": claim.unit.strip(),
            **{name: getattr(self, name) for name in ("verdict", "reason", "runs", "testbed", "emulated")},
            "experiment": claim.experiment,
            "figure": claim.figure,
            "link": f"figures/{claim.figure}.pdf",
        }


def judge_all(results: Results) -> tuple[Finding, ...]:
    return tuple(judge(results, claim) for claim in ledger.claims())


def judge(results: Results, claim: Claim) -> Finding:
    if claim.needs:
        return Finding(claim, rules.NOT_MEASURED, f"it takes {claim.needs}")
    points = [claim.of, *([claim.over] if claim.over else [])]
    axes = [name for own in points for name in own]
    if "nic" in axes:  # two NICs are two testbeds
        axes += ["campaign", "testbed_id", "kernel_id"]
    selection = results.select_points(claim.experiment, axes, points)
    runs = selection.runs
    if runs.empty:
        return Finding(claim, rules.NOT_MEASURED, selection.why_empty)
    sides = _end_and_start(results, claim, runs) if claim.trend else [having(runs, own) for own in points]
    if any(side.empty for side in sides):
        return Finding(claim, rules.NOT_MEASURED, "its runs were not made under the same conditions")
    values = [side.reindex(columns=[claim.metric])[claim.metric].dropna() for side in sides]
    if not (count := min(map(len, values))):
        reasons = [f"its runs have no {claim.metric}", *caveats.warnings(runs)]
        return Finding(claim, rules.NOT_MEASURED, "; ".join(reasons))
    if claim.is_ratio and not values[1].min():
        return Finding(claim, rules.INCONCLUSIVE, "the ratio's base is zero")
    if claim.is_ratio:
        found = stats.ratio(*values)
    else:
        found = stats.Estimate(*map(float, claim.scale * values[0].agg(["median", "min", "max"])))
    emulated = bool(runs.emulated.any())
    verdict, reason = rules.verdict(claim, found, count, emulated)
    if refusals := caveats.refusals(runs):
        verdict, reason = rules.INCONCLUSIVE, "; ".join(refusals)
    reason = "; ".join(filter(None, (reason, *caveats.warnings(runs))))
    return Finding(claim, verdict, reason, found, count, runs.testbed.iloc[0], emulated)


def tally(findings: Iterable[Finding]) -> pd.DataFrame:
    """The count of each verdict, for each paper and for all."""
    papers = [(ledger.PAPERS[finding.claim.paper], finding.verdict) for finding in findings]
    rows = [
        (
            name,
            *(
                sum(name in (paper, "All") and verdict == v for paper, verdict in papers)
                for v in rules.VERDICTS
            ),
        )
        for name in (*ledger.PAPERS.values(), "All")
    ]
    return pd.DataFrame(rows, columns=["paper", *rules.VERDICTS])


def _end_and_start(results: Results, claim: Claim, runs: pd.DataFrame) -> list[pd.DataFrame]:
    """Each run's mean over the last third of its course, and over the first."""
    course = (series.by_iteration if claim.trend == "iteration" else series.over_time)(results, runs)
    if claim.metric not in course:
        return 2 * [course]
    place = course[claim.trend]
    thirds = course[3 * place > 2 * place.max()], course[3 * place <= max(place.max(), 3 * place.min())]
    return [third.groupby("id")[[claim.metric]].mean() for third in thirds]
