"""Keeps a campaign within its deadline: which step comes next, and when to stop and put the hosts back."""

import math
import time
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from iommulab.planning import goals, plan
from iommulab.planning.goals import Goal
from iommulab.planning.plan import Step
from iommulab.planning.scheduler import Scheduler
from iommulab.testbeds.base import Estimates
from iommulab.testbeds.config import BootConfig

# This much time counts as spent on schedule, so that one slow boot at the start does not empty the plan.
_HEAD_START_SECONDS = 300


class OutOfTimeError(Exception):
    """The deadline leaves no time for the next step. It is no LabError, since nothing has failed."""


class Pace:
    """Compares the time that a campaign has taken with the planner's estimate of what it has done."""

    def __init__(self) -> None:
        self._began, self.estimated_seconds = time.monotonic(), 0.0

    def advance(self, estimated_seconds: float) -> None:
        self.estimated_seconds += estimated_seconds

    @property
    def slowness(self) -> float:
        taken = time.monotonic() - self._began
        return (taken + _HEAD_START_SECONDS) / (self.estimated_seconds + _HEAD_START_SECONDS)


class Deadline:
    """Refuses a boot or a run that would end too late if it overran by as much as the worst so far."""

    def __init__(self, estimates: Estimates, moment: float = math.inf) -> None:
        self.moment = moment  # by time.time
        self._closing_seconds = estimates.closing_seconds
        self._overruns = {"boot": 0.0, "run": 0.0}

    @contextmanager
    def boot(self, seconds: float, first_run_seconds: float) -> Iterator[None]:
        self.require(seconds + self._overruns["boot"] + first_run_seconds)
        with self._timed("boot", seconds):
            yield

    @contextmanager
    def run(self, seconds: float) -> Iterator[None]:
        self.require(seconds)
        with self._timed("run", seconds):
            yield

    def require(self, seconds: float) -> None:
        """Raises OutOfTimeError unless there is time for so much work, which ends with a run."""
        if seconds + self._overruns["run"] > self.seconds_left():
            raise OutOfTimeError

    def seconds_left(self) -> float:
        """Gives the time until the hosts must begin to be put back."""
        # Where closing takes time, most of it is one more boot.
        closing = self._closing_seconds and self._closing_seconds + self._overruns["boot"]
        return self.moment - closing - time.time()

    @contextmanager
    def _timed(self, kind: str, expected: float) -> Iterator[None]:
        began = time.monotonic()
        yield
        self._overruns[kind] = max(self._overruns[kind], time.monotonic() - began - expected)


class StepQueue:
    """Hands out the steps of some goals. Under a deadline, it begins no goal that cannot be finished."""

    def __init__(
        self,
        wanted: Sequence[Goal],
        promised: Collection[object],
        scheduler: Scheduler,
        deadline: Deadline,
        pace: Pace,
        last: BootConfig | None = None,
    ) -> None:
        """`promised` has the keys of the runs that `plan` gives for the deadline. Their goals go first."""
        self._goals, self._promised = wanted, set(promised)
        self._scheduler, self._deadline, self._pace = scheduler, deadline, pace
        self._begun: set[object] = set()
        self._last = last
        self.upcoming = self._choose()

    def take(self) -> Step:
        step = self.upcoming.popleft()
        self._begun.update(run.key for run in step.runs)
        self._last = step.config
        return step

    def revise(self) -> bool:
        """Chooses again if the upcoming steps no longer fit, or are done early. Returns whether it did."""
        if self._deadline.moment == math.inf or (self.upcoming and self.seconds_left() <= self._room()):
            return False
        self.upcoming = self._choose()
        return True

    def seconds_left(self) -> float:
        return self._price(self.upcoming)

    def _price(self, steps: Collection[Step]) -> float:
        return plan.seconds(steps, self._scheduler.testbed, self._last)

    def _room(self) -> float:
        """Gives the time to the deadline, in the planner's seconds."""
        return self._deadline.seconds_left() / self._pace.slowness

    def _choose(self) -> deque[Step]:
        chosen = goals.narrowed(self._goals, lambda run: run.key not in self._begun)
        if self._deadline.moment != math.inf:
            promised = [goal for goal in chosen if all(run.key in self._promised for run in goal.runs)]
            within = self._scheduler.within
            room, last = self._room(), self._last
            chosen = within(room, promised, self._price, last) or within(room, chosen, self._price, last)
            self._promised.update(run.key for run in goals.runs_of(chosen))
        return deque(self._scheduler.steps(chosen, self._last))
