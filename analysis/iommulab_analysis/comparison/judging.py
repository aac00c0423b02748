"""Computes the ratio of each metric at each common point, and says whether it is a regression."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from iommulab_analysis import stats
from iommulab_analysis.catalogue.metrics import named as metric_named
from iommulab_analysis.comparison import functions, pairing, provenance
from iommulab_analysis.comparison.functions import Change
from iommulab_analysis.comparison.pairing import Point, Side
from iommulab_analysis.tables import caveats, clocks, counts, in_force

# Of each group, the first that a point has. Every further comparison widens all intervals.
_USUAL = (
    ("iops", "transactions_per_s", "throughput_bps", "latency_s"),
    ("cpu_percent_per_kiops", "cpu_percent_per_ktps", "cpu_percent_per_gbps"),
    ("iotlb_misses_per_mib",),
    ("map_latency_s",),
    ("unmap_latency_s",),
)


@dataclass(frozen=True)
class Row:
    experiment: str
    point: str
    metric: str
    base: Sequence[float]
    candidate: Sequence[float]
    ratio: stats.Estimate
    is_comparable: bool = True
    unlike: str = ""  # the settings in force that differ unasked: the candidate's against the base's

    @property
    def loss_percent(self) -> float:
        growth_percent = 100 * (self.ratio.value - 1)
        return -growth_percent if metric_named(self.metric).more_is_better else growth_percent

    @property
    def verdict(self) -> str:
        if not self.is_comparable:
            return "not comparable"
        if math.isnan(self.ratio.low):
            return "no ratio" if math.isnan(self.ratio.value) else "too few runs"
        if self.ratio.low <= 1 <= self.ratio.high:
            return "no clear difference"
        return "worse" if self.loss_percent > 0 else "better"


@dataclass(frozen=True)
class Comparison:
    base: str
    candidate: str
    rows: list[Row]
    failures: list[tuple[str, str, str, str]]  # side, experiment, point, reason
    differences: list[tuple[str, str, str]]
    runs: pd.DataFrame
    functions: Sequence[Change] = ()
    left_out: Sequence[str] = ()  # runs that do not pool with the rest of their point
    shared_runs: int = 0  # that stand on both sides of a point

    @property
    def on_times(self) -> list[str]:
        """Gives the clauses that say what its times are worth."""
        return clocks.notes(self.runs, [row.metric for row in self.rows])

    @property
    def intervals(self) -> int:
        return sum(not math.isnan(row.ratio.low) for row in self.rows)

    @property
    def successful(self) -> pd.DataFrame:
        return self.runs[self.runs.status == "ok"]

    @property
    def notes(self) -> list[str]:
        """Gives a clause for each thing that a reader should know of the runs."""
        unlike = dict.fromkeys(row.unlike for row in self.rows if row.unlike)
        return [
            *(f"the settings in force differ too: {self.candidate} had {words}" for words in unlike),
            *(f"it leaves out {words}" for words in self.left_out),
        ]

    def regressions(self, percent: float) -> list[Row]:
        return [row for row in self.rows if row.verdict == "worse" and row.loss_percent > percent]

    def grown_most(self, row: Row) -> Change | None:
        at_point = (
            change
            for change in self.functions
            if (change.experiment, change.point) == (row.experiment, row.point)
        )
        return max(at_point, key=lambda change: change.percent, default=None)

    def as_record(self) -> dict[str, Any]:
        rows = [
            {name: getattr(row, name) for name in ("experiment", "point", "metric", "verdict", "unlike")}
            | {"base": list(row.base), "candidate": list(row.candidate), "ratio": row.ratio.as_record()}
            for row in self.rows
        ]
        failure, difference = ("side", "experiment", "point", "reason"), ("fact", "base", "candidate")
        return {
            "base": self.base,
            "candidate": self.candidate,
            "testbeds": sorted(set(self.runs.testbed)),
            "emulated": bool(self.runs.emulated.any()),
            "simulated": bool(self.runs.simulated.any()),
            "confidence": stats.CONFIDENCE,
            "corrected_for": self.intervals,
            "comparisons": rows,
            "functions": list(map(asdict, self.functions)),
            "notes": self.notes,
            "caveats": caveats.of(self.successful) + self.on_times,
            "failures": [dict(zip(failure, fields, strict=True)) for fields in self.failures],
            "provenance": [dict(zip(difference, fields, strict=True)) for fields in self.differences],
        }


def compare(base: Side, candidate: Side, metrics: Sequence[str] = ()) -> Comparison | None:
    """Compares two sides at each common point, or gives None if they have none."""
    if not (pairs := pairing.pairs(base, candidate)):
        return None
    cells, boots, failures, fairness, steady, changes = [], [], [], [], [], list[Change]()
    for (one, other), label in zip(pairs, _labels(pairs), strict=True):
        for side, point in ((base, one), (candidate, other)):
            reasons = point.attempts.reason[point.attempts.status.isin(["failed", "withdrawn"])].unique()
            failures += [(side.name, point.experiment, label, reason) for reason in reasons]
        both = pd.concat([one.runs, other.runs])
        is_comparable = not caveats.different_cpus(both)
        unlike = _unasked_contrast(one, other)
        changes += functions.changes(
            (other.experiment, label), (base.results, one.runs), (candidate.results, other.runs)
        )
        groups = [(metric,) for metric in metrics] or _USUAL
        chosen = (_first_shared(one, other, counts.distinct(both, group)) for group in groups)
        for metric in filter(None, dict.fromkeys(chosen)):
            cells.append((other.experiment, label, metric, _values(one, metric), _values(other, metric)))
            boots.append((stats.by_boot(other.runs, metric), stats.by_boot(one.runs, metric)))
            fairness.append((is_comparable, unlike))
            steady.append(bool(both.simulated.all()) or metric in counts.COSTS)
    ratios = stats.corrected_ratios(boots, [cell[2] for cell in cells], steady)
    runs = [pd.concat(pair[index].attempts for pair in pairs) for index in (0, 1)]
    facts = (
        provenance.facts(side.results, side_runs)
        for side, side_runs in zip((base, candidate), runs, strict=True)
    )
    rows = [Row(*cell, ratio, *fair) for cell, ratio, fair in zip(cells, ratios, fairness, strict=True)]
    differences = provenance.differences(*facts)
    left_out = list(dict.fromkeys(words for pair in pairs for point in pair for words in point.left_out))
    shared = sum(int(one.attempts.id.isin(other.attempts.id).sum()) for one, other in pairs)
    return Comparison(
        base.name, candidate.name, rows, failures, differences, pd.concat(runs), changes, left_out, shared
    )


def _first_shared(one: Point, other: Point, metrics: Sequence[str]) -> str:
    return next((name for name in metrics if _values(one, name) and _values(other, name)), "")


def _unasked_contrast(base: Point, candidate: Point) -> str:
    both = base.variables.keys() & candidate.variables.keys()
    asked = {name for name in both if base.variables[name] != candidate.variables[name]}
    differing = in_force.contrasts(candidate.runs, base.runs)
    return in_force.as_clause({name: values for name, values in differing.items() if name not in asked})


def _values(point: Point, metric: str) -> list[float]:
    return list(point.runs[metric].dropna()) if metric in point.attempts else []


def _labels(pairs: Sequence[tuple[Point, Point]]) -> list[str]:
    """Says what tells each pair from the others of its experiment."""
    values = pd.DataFrame(
        one.variables
        | other.variables
        | {"testbed": other.origin["testbed"], "campaign": other.origin["campaign"]}
        for one, other in pairs
    )
    swept = values.groupby([other.experiment for _, other in pairs]).transform("nunique") > 1
    return [
        " ".join(f"{name}={value}" for name, value in row.dropna().items())
        for _, row in values.where(swept).iterrows()
    ]
