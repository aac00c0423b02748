"""Reads the claims, from one YAML file for each paper. docs/claims.md describes a row."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import resources
from typing import Any, Literal

from iommulab_analysis.catalogue import words
from iommulab_analysis.store.records import Value

PAPERS = {
    "ols07": "OLS'07",
    "atc11": "ATC'11",
    "fast15": "FAST'15",
    "atc15": "ATC'15",
    "peerj23": "PeerJ'23",
}
FEWEST_RUNS = 3  # on each side of a claim, for an interval
# What a paper can give as the cause of a time.
CAUSES = ("work", "invalidation", "misses", "timer", "round-trip", "contention", "sidecore", "link", "disk")


@dataclass(frozen=True, kw_only=True)
class Claim:
    id: str
    paper: str
    section: str
    figure: str
    drawn_in: str = ""  # another figure than the paper's, where only that draws its quantity
    statement: str
    kind: Literal["count", "time"]
    low: float  # of the published value; infinite for a bound
    high: float
    cause: str = ""  # of a time: one of CAUSES
    no_effect: float | None = None  # what its direction is away from
    unit: str = ""
    experiment: str = ""
    metric: str = ""
    scale: float = 1  # from the metric's unit to the published one
    of: dict[str, Value] = field(default_factory=dict)
    over: dict[str, Value] | None = None  # makes it a ratio
    trend: Literal["iteration", "elapsed"] | None = None  # makes it the ratio of a run's end to its start
    needs: str = ""  # why no run can measure it
    constant: str = ""  # of the simulated pair, which sets its number there
    differs_since: str = ""  # why the simulated pair does not show it, where that is known
    conditions: dict[str, Any] = field(default_factory=dict)  # see conditions.py
    control: tuple[dict[str, Value], ...] = ()  # the points of what the paper contrasts it with
    side_of_control: int = 0  # 1 if the paper has it above its control, and -1 if below

    @property
    def points(self) -> tuple[dict[str, Value], ...]:
        return (self.of, self.over) if self.over else (self.of,)

    @property
    def is_ratio(self) -> bool:
        return bool(self.over or self.trend)

    @property
    def is_bound(self) -> bool:
        return math.isinf(self.low) or math.isinf(self.high)

    @property
    def why_an_input(self) -> str:
        return f"it takes hardware, since the simulated value follows from the constant {self.constant}"

    @property
    def published_text(self) -> str:
        low, high = f"{self.low:,g}", f"{self.high:,g}"
        if self.is_bound:
            return (f"at most {high}" if math.isinf(self.low) else f"at least {low}") + self.unit
        return (low if low == high else f"{low} to {high}") + self.unit


@functools.cache
def claims() -> tuple[Claim, ...]:
    folder = resources.files(__package__) / "claims"
    return tuple(
        _claim(paper, {key: value for key, value in group.items() if key != "claims"}, row)
        for paper in PAPERS
        for group in words.load((folder / f"{paper}.yml").read_text(encoding="utf-8"))
        for row in group["claims"]
    )


def of_figure(identifier: str) -> list[Claim]:
    return [claim for claim in claims() if claim.figure == identifier]


def point_text(point: Mapping[str, object]) -> str:
    return " ".join(f"{name}={words.plain(value)}" for name, value in point.items())


def _claim(paper: str, shared: dict[str, Any], fields: dict[str, Any]) -> Claim:
    row = shared | fields
    published, at = row.pop("published", None), shared.get("at", {}) | fields.get("at", {})
    low, high = published if isinstance(published, list) else (published, published)
    if published is None:
        low, high = row.pop("at_least", -math.inf), row.pop("at_most", math.inf)
    row.pop("at", None)
    row["of"] = at | row.get("of", {})
    if row.get("over"):
        row["over"] = at | row["over"]
    for key, side in (("above", 1), ("below", -1)):
        if given := row.pop(key, None):
            row |= {"control": _control(at, given, row.get("over")), "side_of_control": side}
    row["conditions"] = shared.get("conditions", {}) | fields.get("conditions", {})
    if row.get("over") or row.get("trend"):
        row = {"no_effect": 1, "unit": "x"} | row
    row |= {name: f"{paper}-{row[name]}" for name in ("id", "figure")} | {"section": str(row["section"])}
    return Claim(paper=paper, low=low, high=high, **row)


def _control(
    at: dict[str, Value], given: dict[str, Value], over: dict[str, Value] | None
) -> tuple[dict[str, Value], ...]:
    """Gives the control's points. What it changes of `at`, it also changes in the base."""
    if not over:
        return (at | given,)
    return at | given, over | {name: value for name, value in given.items() if name in at}
