"""Decides which points of two sides are compared."""

import functools
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import pandas as pd

from iommulab_analysis.results import Results, having
from iommulab_analysis.tables import in_force, table

# Only some variants or settings have these, so a point without one matches any value.
_OPTIONAL = ("PAGE_POOL", "SIDECORE_CPU", "SIDECORE_SLEEP_US")


@dataclass(frozen=True)
class Side:
    name: str
    results: Results
    fixed: Mapping[str, object]


@dataclass(frozen=True)
class Point:
    experiment: str
    variables: dict[str, str]
    origin: dict[str, str]
    attempts: pd.DataFrame

    @property
    def runs(self) -> pd.DataFrame:
        return self._alike[0]

    @property
    def left_out(self) -> list[str]:
        return self._alike[1]

    @functools.cached_property
    def _alike(self) -> tuple[pd.DataFrame, list[str]]:
        return in_force.alike_in_each_point(self.attempts[self.attempts.status == "ok"])


def points_of(side: Side) -> list[Point]:
    """Lists a side's points. Of two builds or scripts for one point, the later stands, even if it failed."""
    attempts, latest = having(side.results.attempts, side.fixed), {}
    groups = attempts[attempts.status != "not_measurable"].groupby(["campaign", "point"])
    for _, point_runs in sorted(groups, key=lambda group: group[1].started.max()):
        first = point_runs.iloc[0]
        variables = {
            name: table.plain(first[name])
            for name in side.results.table.attrs["variables"]
            if pd.notna(first[name])
        }
        origin = {name: first[name] for name in ("campaign", "testbed", "testbed_id", "script")}
        key = first.campaign, first.testbed, first.experiment, frozenset(variables.items())
        latest[key] = Point(first.experiment, variables, origin, point_runs)
    return list(latest.values())


def pairs(base: Side, candidate: Side) -> list[tuple[Point, Point]]:
    """Pairs points that differ only in what the sides do. Within one store, they also share their testbed."""
    differing = {*base.fixed, *candidate.fixed}
    if "VARIANT" in differing:
        differing.add("KERNEL")  # a design needs the lab kernel, and a mode does not
    optional = {*_OPTIONAL, *base.results.table.attrs["tunables"], *candidate.results.table.attrs["tunables"]}
    is_one_store = base.results.folders == candidate.results.folders

    def key(point: Point) -> tuple[object, ...]:
        rest = frozenset(item for item in point.variables.items() if item[0] not in differing | optional)
        return point.experiment, rest, is_one_store and (point.origin["campaign"], point.origin["testbed_id"])

    by_key = defaultdict(list)
    for point in points_of(base):
        by_key[key(point)].append(point)
    found = []
    for point in points_of(candidate):
        partners = [partner for partner in by_key[key(point)] if _agree(partner, point, optional - differing)]
        least = min((_distance(partner, point) for partner in partners), default=0)
        found += [(partner, point) for partner in partners if _distance(partner, point) == least]
    return sorted(found, key=lambda pair: pair[1].experiment)


def _agree(one: Point, other: Point, names: Collection[str]) -> bool:
    both = one.variables.keys() & other.variables.keys() & set(names)
    return all(one.variables[name] == other.variables[name] for name in both)


def _distance(one: Point, other: Point) -> int:
    apart = sum(one.origin[name] != other.origin[name] for name in ("testbed", "script"))
    return apart + (one.variables.get("KERNEL") != other.variables.get("KERNEL"))
