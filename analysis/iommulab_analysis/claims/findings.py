"""Judges the ledger against stored results."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from iommulab_analysis import stats
from iommulab_analysis.advice import receive_buffers
from iommulab_analysis.catalogue import conditions, ledger, words
from iommulab_analysis.catalogue.ledger import Claim
from iommulab_analysis.claims import measuring, rules
from iommulab_analysis.results import Results
from iommulab_analysis.tables import caveats, clocks, in_force, table

_NOTHING = stats.Estimate(math.nan, math.nan, math.nan)
# What a point states beside the variables that its claim names.
_ALWAYS_STATED = ("VARIANT", "CORES", "MTU", "RATE", "PACE_GBPS", "DURATION")


@dataclass(frozen=True)
class Finding:
    claim: Claim
    verdict: str
    reason: str
    measured: stats.Estimate = _NOTHING  # in the published unit
    runs: int = 0  # on the side that has fewer
    testbed: str = ""
    emulated: bool | None = None
    simulated: bool | None = None
    point: str = ""  # at which it was judged
    others: tuple["Finding", ...] = ()  # on the other testbeds that ran its experiment

    @property
    def measured_text(self) -> str:
        if math.isnan(self.measured.value):
            return ""
        value, low, high = map(table.rounded, self.measured)
        interval = "" if math.isnan(self.measured.low) else f" ({low} to {high})"
        is_modelled = self.simulated and self.claim.kind == "time"
        return f"{value}{self.claim.unit}{interval}" + (", simulated" if is_modelled else "")

    @property
    def accepted_text(self) -> str:
        return rules.accepted_text(self.claim)

    @property
    def testbed_text(self) -> str:
        return words.testbed(self.testbed, self.emulated, self.simulated)

    @property
    def on_each_testbed(self) -> tuple["Finding", ...]:
        return self, *self.others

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
            "simulated": self.simulated,
            "experiment": claim.experiment,
            "figure": claim.figure,
            "link": f"figures/{claim.figure}.pdf",
            "point": self.point,
            "cause": claim.cause if claim.kind == "time" else "",
        }


def judge_all(results: Results) -> tuple[Finding, ...]:
    return tuple(judge(results, claim) for claim in ledger.claims())


def judge(results: Results, claim: Claim) -> Finding:
    """Judges a claim on each testbed, and gives the first finding with a verdict, hardware first."""
    if claim.needs:
        return Finding(claim, rules.NOT_MEASURED, f"it takes {claim.needs}")
    attempts = results.attempts[results.attempts.experiment == claim.experiment]
    if attempts.empty or "nic" in claim.of:  # two NICs are two testbeds
        return _judge_on(results, claim, {})
    sizes = results.attempts.testbed_label.value_counts()
    found = [
        replace(
            _judge_at_each_pace(results, claim, on_testbed),
            testbed=name,
            emulated=bool(on_testbed.emulated.any()),
            simulated=bool(on_testbed.simulated.any()),
        )
        for name, on_testbed in attempts.groupby("testbed_label")
    ]
    found.sort(key=lambda one: (clocks.doubt(one.emulated, one.simulated), -one.runs, -sizes[one.testbed]))
    first = min(found, key=lambda finding: finding.verdict == rules.NOT_MEASURED)
    # A point shows that the testbed has the claim's runs.
    others = (
        finding for finding in found if finding is not first and (finding.point or not finding.emulated)
    )
    return replace(first, others=tuple(others))


def _judge_at_each_pace(results: Results, claim: Claim, attempts: pd.DataFrame) -> Finding:
    """Judges at the fastest pace that gives a verdict, since one testbed can stand for two links."""
    testbed = {"testbed_label": attempts.testbed_label.iloc[0]}
    paces = attempts.reindex(columns=["PACE_GBPS"]).PACE_GBPS.drop_duplicates()
    if len(paces) == 1:
        return _judge_on(results, claim, testbed)
    found = [
        _judge_on(results, claim, testbed | {"PACE_GBPS": None if pd.isna(pace) else pace})
        for pace in paces.sort_values(ascending=False, na_position="first")
    ]
    return min(found, key=lambda finding: (finding.verdict == rules.NOT_MEASURED, not finding.point))


def _judge_on(results: Results, claim: Claim, testbed: Mapping[str, object]) -> Finding:
    axes = [name for point in (*claim.points, *claim.control) for name in point]
    if "nic" in axes:
        axes += ["campaign", "testbed_id", "kernel_id"]
    points, control = ([{**point, **testbed} for point in side] for side in (claim.points, claim.control))
    selection = results.select_points(claim.experiment, axes, points)
    if selection.runs.empty:
        return Finding(claim, rules.NOT_MEASURED, selection.why_empty_for(claim.id))
    runs = selection.runs
    emulated, simulated = bool(runs.emulated.any()), bool(runs.simulated.any())
    if claim.kind == "time" and emulated and not simulated:
        why = f"it takes hardware or simulated time, and these runs have neither (iommulab run {claim.id})"
        return Finding(claim, rules.NOT_MEASURED, why)
    where = runs.testbed.iloc[0], emulated, simulated, _point_text(claim, runs)
    unjudged = Finding(claim, rules.NOT_MEASURED, "", _NOTHING, 0, *where)
    sides = measuring.sides(results, claim, runs)
    if any(side.empty for side in sides):
        return Finding(claim, rules.NOT_MEASURED, "its runs were not made under the same conditions")
    cause = [f"the pair differs since {claim.differs_since}"] if claim.differs_since and simulated else []
    if lacking := conditions.lacking(claim.conditions, list(map(_known_of, sides))):
        return replace(unjudged, reason="; ".join([*lacking, *cause]))
    count = min(len(table.values(side, claim.metric)) for side in sides)
    if not count:
        return replace(
            unjudged, reason="; ".join([f"its runs have no {claim.metric}", *caveats.warnings(runs)])
        )

    found, contrast = measuring.value(claim, sides), None
    if claim.constant and simulated:
        return replace(unjudged, reason=claim.why_an_input, measured=found, runs=int(count))
    if control:
        with_control = results.select_points(claim.experiment, axes, [*points, *control]).runs
        # The control must have run under the conditions of the claim's own runs.
        contrast = measuring.contrast(claim, with_control) if runs.id.isin(with_control.id).all() else None
    verdict, reason = rules.verdict(claim, found, int(count), simulated, contrast)
    if refusals := caveats.refusals(runs):
        verdict, reason = rules.INCONCLUSIVE, "; ".join(refusals)
    notes = [
        *(cause if verdict in (rules.CONTRADICTED, rules.INCONCLUSIVE) else []),
        *(f"its runs differ in {clause}" for clause in in_force.unasked_differences(pd.concat(sides))),
        *(f"it leaves out {clause}" for clause in selection.left_out),
    ]
    reason = "; ".join([reason, *notes, *caveats.warnings(runs)])
    return replace(unjudged, verdict=verdict, reason=reason, measured=found, runs=int(count))


def _known_of(side: pd.DataFrame) -> dict[str, list[Any]]:
    known = {name: side[name].dropna().tolist() for name in conditions.COLUMNS if name in side}
    return known | {
        conditions.WHY_BUFFERS_STAY_MAPPED: [receive_buffers.why_they_stay_mapped(side, side.iloc[0])]
    }


def _point_text(claim: Claim, runs: pd.DataFrame) -> str:
    """Words the judged point, such as `VARIANT=lazy over VARIANT=off, at MTU=1500 CORES=1`."""
    common = {name: value for name, value in claim.of.items() if claim.points[-1].get(name) == value}
    for name in _ALWAYS_STATED:
        if name in runs and runs[name].notna().all() and runs[name].nunique() == 1:
            common[name] = runs[name].iloc[0]
    if not claim.over:
        return ledger.point_text(common)
    judged, base = (
        {name: value for name, value in point.items() if name not in common} for point in claim.points
    )
    sides = f"{ledger.point_text(judged)} over {ledger.point_text(base)}"
    return f"{sides}, at {ledger.point_text(common)}" if common else sides


def tally(findings: Iterable[Finding]) -> pd.DataFrame:
    """Counts each verdict, for each paper and for all."""
    counts = Counter((ledger.PAPERS[finding.claim.paper], finding.verdict) for finding in findings)
    counts.update(("All", verdict) for _, verdict in list(counts.elements()))
    papers = (*ledger.PAPERS.values(), "All")
    rows = [(paper, *(counts[paper, verdict] for verdict in rules.VERDICTS)) for paper in papers]
    return pd.DataFrame(rows, columns=["paper", *rules.VERDICTS])
