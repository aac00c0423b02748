"""What a sweep will give, and in what time, if nothing of it is stored yet."""

import functools
import math
from collections import Counter
from dataclasses import dataclass

from iommulab.planning import assignment, plan
from iommulab.planning.goals import Goal
from iommulab.planning.plan import Step
from iommulab.planning.sweep import RankedSweep
from iommulab.testbeds.base import Testbed


@dataclass(frozen=True)
class Share:
    """What one pair does, if the pairs are identical."""

    pair: Testbed
    goals: list[Goal]
    steps: list[Step]

    @property
    def build_seconds(self) -> float:
        return _build_seconds(self.steps, self.pair)

    @functools.cached_property
    def seconds(self) -> float:
        return _seconds(self.steps, self.pair)

    @property
    def reboots(self) -> int:
        planned = 0 if self.pair.only_switches else plan.reboots(self.steps)
        return planned + self.pair.own_reboots if planned else 0


def shares(sweep: RankedSweep, seconds: float = math.inf) -> list[Share]:
    """Without the points that are known not to be measurable, and within so many seconds from now."""
    labels = [pair.inventory.label for pair in sweep.pairs]
    if len(labels) == 1:
        return [_share(sweep, sweep.testbed, sweep.measurable, seconds)]
    by_group = assignment.seconds_by_group(sweep.steps, sweep.testbed)
    groups = assignment.assign(by_group, {label: Counter() for label in labels})
    return [
        _share(sweep, pair, assignment.steps_of(sweep.measurable, groups[label]), seconds)
        for label, pair in zip(labels, sweep.pairs, strict=True)
    ]


def _share(sweep: RankedSweep, pair: Testbed, steps: list[Step], seconds: float) -> Share:
    goals = sweep.agenda.with_only(run for step in steps for run in step.runs)
    if (whole := Share(pair, goals, steps)).seconds <= seconds:
        return whole
    goals = sweep.agenda.within(seconds, goals, lambda own: _seconds(own, pair))
    return Share(pair, goals, sweep.agenda.steps(goals))


def _build_seconds(steps: list[Step], pair: Testbed) -> float:
    return pair.build_seconds({step.config for step in steps})


def _seconds(steps: list[Step], pair: Testbed) -> float:
    return (
        pair.opening_seconds + _build_seconds(steps, pair) + plan.seconds(steps, pair) + pair.closing_seconds
    )
