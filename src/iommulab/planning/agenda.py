"""A campaign's goals in their order, the steps that reach them, and which of them fit into some time."""

import bisect
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace

from iommulab.planning import goals, needs, plan
from iommulab.planning.batches import Batcher
from iommulab.planning.experiments import Experiment
from iommulab.planning.goals import Goal
from iommulab.planning.needs import Need
from iommulab.planning.plan import PlannedRun, Step, point_key
from iommulab.testbeds.base import Testbed
from iommulab.testbeds.config import BootConfig
from iommulab_analysis.catalogue.ledger import FEWEST_RUNS


class Agenda:
    def __init__(
        self,
        experiments: Sequence[Experiment],
        testbed: Testbed,
        rounds: int | None = None,
        boot_each_variant: bool = False,
        whole: Sequence[Experiment] = (),
    ) -> None:
        """`whole` has the experiments with all of their points, where only some are to be measured."""
        self._testbed = testbed
        by_name = {experiment.name: experiment for experiment in whole or experiments}
        self.obstacles = {
            point_key(e.name, point): testbed.obstacle(point) for e in by_name.values() for point in e.points
        }
        self.figures = list(needs.of_figures(by_name, self.obstacles, testbed))
        self.claims = list(needs.of_claims(by_name, self.obstacles, testbed))
        self._repetitions = {name: min(FEWEST_RUNS, e.repetitions) for name, e in by_name.items()}
        plan.check_size(experiments)
        self.goals = goals.ranked(experiments, self.figures, self.claims, testbed)
        runs = (run for goal in self.goals for run in goal.runs)
        self._batcher = Batcher(testbed, plan.usual_rounds(runs), boot_each_variant)
        # With nothing to put first, or with rounds that the user has set, all runs are one batch.
        is_one_batch = rounds or len(experiments) == 1 or self.goals[0].tier == goals.REST
        self._one_batch = plan.schedule(experiments, rounds, boot_each_variant) if is_one_batch else None

    def steps(self, chosen: Sequence[Goal], last: BootConfig | None = None) -> list[Step]:
        if self._one_batch is None:
            return self._batcher.steps(chosen, last)
        wanted = {run.key for goal in chosen for run in goal.runs}
        return plan.keep(self._one_batch, lambda run: run.key in wanted)

    def with_only(self, runs: Iterable[PlannedRun]) -> list[Goal]:
        """The goals with just these of their runs."""
        kept = {run.key for run in runs}
        thinned = (replace(goal, runs=tuple(r for r in goal.runs if r.key in kept)) for goal in self.goals)
        return [goal for goal in thinned if goal.runs]

    def within(
        self,
        seconds: float,
        candidates: Sequence[Goal],
        price: Callable[[list[Step]], float],
        last: BootConfig | None = None,
    ) -> list[Goal]:
        """Each of the candidates in turn, if its steps still fit. `price` gives the seconds of a plan."""
        chosen: list[Goal] = []

        def seconds_with(count: int) -> float:
            return price(self.steps([*chosen, *candidates[:count]], last))

        while True:
            # Pricing a plan is slow, so what cannot fit even with no boot is left out unpriced.
            planned, room = {run.key for goal in chosen for run in goal.runs}, seconds - seconds_with(0)
            candidates = [goal for goal in candidates if 0 < self._seconds_beyond(planned, goal) <= room]
            if not candidates:
                return chosen
            fitting = 0
            if seconds_with(1) <= seconds:
                fitting = bisect.bisect(range(2, len(candidates) + 1), seconds, key=seconds_with) + 1
            chosen += candidates[:fitting]
            candidates = candidates[fitting + 1 :]

    def completed_by(self, steps: Iterable[Step], among: Collection[Need]) -> list[str]:
        """The figures or claims that have three runs of each point then, or all if there are fewer."""
        counts = Counter(run.key[0] for step in steps for run in step.runs)
        return [
            need.id
            for need in among
            if not need.obstacle and all(counts[key] >= self._repetitions[key[0]] for key in need.points)
        ]

    def _seconds_beyond(self, planned: Collection[object], goal: Goal) -> float:
        return sum(plan.run_seconds(run, self._testbed) for run in goal.runs if run.key not in planned)
