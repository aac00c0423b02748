"""What each pair of a plan will measure, and in what time, if nothing of it is stored yet."""

import functools
import math
from collections import Counter
from dataclasses import dataclass, replace

from iommulab.planning import assignment, plan, rehearsal
from iommulab.planning.goals import REHEARSAL, Goal
from iommulab.planning.plan import Step
from iommulab.planning.scheduler import Scheduler
from iommulab.planning.sweep import Plan
from iommulab.testbeds import catalogue as testbeds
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

    def rehearsal(self, scheduler: Scheduler) -> "PairPlan":
        """Gives the part of it that is the rehearsal."""
        goals = [goal for goal in self.goals if goal.rank == REHEARSAL]
        return PairPlan(self.pair, goals, scheduler.steps(goals))

    @property
    def reboots(self) -> int:
        planned = 0 if self.pair.only_switches else plan.reboots(self.steps)
        return planned + self.pair.estimates.reboots_around if planned else 0


def of(whole: Plan, seconds: float = math.inf) -> list[PairPlan]:
    """Shares the measurable goals among the pairs, as far as they fit into so many seconds from now."""
    by_pair = {pair.inventory.label: Counter[str]() for pair in whole.pairs}
    groups = assignment.Groups.for_pairs(whole.steps, whole.pairs, seconds != math.inf)
    shares = assignment.assign(groups.seconds(whole.steps, whole.testbed), by_pair)
    return [
        _within(seconds, whole, pair, groups.goals_of(whole.measurable, shares[pair.inventory.label]))
        for pair in whole.pairs
    ]


def seconds_on(cores: int, whole: Plan) -> float:
    """Estimates a plan of simulated pairs on a controller that has a pair on each of so many cores."""
    inventory, estimates = whole.testbed.inventory.with_variable("qemu_pairs", cores), whole.testbed.estimates
    pairs = [testbeds.for_inventory(inventory.numbered(index), estimates) for index in range(cores)]
    return max(part.seconds for part in of(replace(whole, pairs=pairs)))


def _within(seconds: float, whole: Plan, pair: Testbed, goals: list[Goal]) -> PairPlan:
    scheduler = whole.scheduler

    def rehearsed(goals: list[Goal]) -> list[Goal]:
        first = rehearsal.goal_before(goals, scheduler) if whole.rehearses else []
        return first if whole.request.rehearse else [*first, *goals]

    def fitting(goals: list[Goal]) -> list[Goal]:
        return scheduler.within(seconds, goals, lambda steps: PairPlan(pair, [], steps).seconds)

    def planned(goals: list[Goal]) -> PairPlan:
        return PairPlan(pair, goals, scheduler.steps(goals))

    if (unlimited := planned(rehearsed(goals))).seconds <= seconds:
        return unlimited
    # Only what fits is rehearsed, and the rehearsal may then push the last of that out.
    goals = fitting(goals)
    return planned(fitting(rehearsed(goals)) if whole.rehearses else goals)
