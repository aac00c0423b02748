"""Which step comes next. Under a deadline, it begins no goal that cannot be finished."""

import math
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from iommulab.campaign.deadline import Deadline
from iommulab.planning import plan
from iommulab.planning.agenda import Agenda
from iommulab.planning.goals import Goal
from iommulab.planning.plan import Step
from iommulab.testbeds.base import Testbed
from iommulab.testbeds.config import BootConfig

# On both sides of the pace, so that one slow boot at the start does not empty the plan.
_STEADYING_SECONDS = 300


@dataclass(frozen=True)
class Promise:
    """The goals that `plan` gives for a deadline. They go first, and others take the time that is left."""

    agenda: Agenda
    goals: Sequence[Goal]


class Timetable:
    def __init__(
        self, steps: Sequence[Step], testbed: Testbed, deadline: Deadline, promise: Promise | None
    ) -> None:
        self._all, self._testbed, self._deadline = steps, testbed, deadline
        self._promise = promise if deadline.moment != math.inf else None
        self._promised = {run.key for goal in promise.goals for run in goal.runs} if promise else set()
        self._begun: set[object] = set()
        self._last: BootConfig | None = None
        self._began, self._expected = time.monotonic(), 0.0
        self.upcoming = deque(steps)
        if self._promise:
            self._choose(self._promise)

    def revise(self) -> bool:
        """Chooses again if the upcoming steps no longer fit, or are done early. Returns whether it did."""
        if not self._promise or (self.upcoming and self.seconds_left() <= self._room()):
            return False
        self._choose(self._promise)
        return True

    def take(self) -> Step:
        step = self.upcoming.popleft()
        self._begun.update(run.key for run in step.runs)
        self._expected += plan.seconds([step], self._testbed, self._last)
        self._last = step.config
        return step

    def seconds_left(self) -> float:
        """By the planner's estimate."""
        return plan.seconds(self.upcoming, self._testbed, self._last)

    def not_begun(self) -> list[Step]:
        return plan.keep(self._all, lambda run: run.key not in self._begun)

    def _room(self) -> float:
        """The time to the deadline, in the planner's seconds."""
        taken = time.monotonic() - self._began
        pace = (taken + _STEADYING_SECONDS) / (self._expected + _STEADYING_SECONDS)
        return self._deadline.seconds_left(self._testbed) / pace

    def _choose(self, promise: Promise) -> None:
        agenda, last = promise.agenda, self._last
        candidates = agenda.with_only(run for step in self.not_begun() for run in step.runs)
        promised = [goal for goal in candidates if all(run.key in self._promised for run in goal.runs)]

        def price(steps: list[Step]) -> float:
            return plan.seconds(steps, self._testbed, last)

        chosen = agenda.within(self._room(), promised, price, last)
        chosen = chosen or agenda.within(self._room(), candidates, price, last)
        self._promised = {run.key for goal in chosen for run in goal.runs} | self._promised
        self.upcoming = deque(agenda.steps(chosen, last))
