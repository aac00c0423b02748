"""What each pair of a plan will measure, and in what time, if nothing of it is stored yet."""

import functools
import math
from collections import Counter
from dataclasses import dataclass

from iommulab.planning import assignment, plan
from iommulab.planning.goals import Goal
from iommulab.planning.plan import Step
from iommulab.planning.sweep import Plan
from iommulab.testbeds.base import Testbed


@dataclass(frozen=True)
class PairPlan:
    """What one pair does, if the pairs are identical."""

    pair: Testbed
    goals: list[Goal]
    steps: list[Step]

    @property
    def build_seconds(self) -> float:
        return self.pair.build_seconds({step.config for step in self.steps})

    @functools.cached_property
    def seconds(self) -> float:
        estimates = self.pair.estimates
        around = estimates.opening_seconds + self.build_seconds + estimates.closing_seconds
        return around + plan.seconds(self.steps, self.pair)

    @property
    def reboots(self) -> int:
        planned = 0 if self.pair.only_switches else plan.reboots(self.steps)
        return planned + self.pair.estimates.reboots_around if planned else 0


def of(whole: Plan, seconds: float = math.inf) -> list[PairPlan]:
    """Shares the measurable goals among the pairs, as far as they fit into so many seconds from now."""
    by_pair = {pair.inventory.label: Counter[str]() for pair in whole.pairs}
    groups = assignment.assign(assignment.seconds_by_group(whole.steps, whole.testbed), by_pair)
    return [
        _within(seconds, whole, pair, assignment.goals_of(whole.measurable, groups[pair.inventory.label]))
        for pair in whole.pairs
    ]


def _within(seconds: float, whole: Plan, pair: Testbed, goals: list[Goal]) -> PairPlan:
    scheduler = whole.scheduler
    if (unlimited := PairPlan(pair, goals, scheduler.steps(goals))).seconds <= seconds:
        return unlimited
    goals = scheduler.within(seconds, goals, lambda steps: PairPlan(pair, [], steps).seconds)
    return PairPlan(pair, goals, scheduler.steps(goals))
