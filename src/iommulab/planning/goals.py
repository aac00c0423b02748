"""Ranks what a campaign is for, from the most to the least valuable."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from iommulab.planning import plan
from iommulab.planning.experiments import Experiment
from iommulab.planning.needs import Need
from iommulab.planning.plan import PlannedRun, PointKey, point_key
from iommulab.testbeds.base import Testbed
from iommulab_analysis.catalogue.ledger import FEWEST_RUNS

REHEARSAL, ANSWER, HEADLINES, CLAIMS, REST = range(5)
_COARSEST_STEPS = 4  # an axis begins with five values

Runs = Mapping[PointKey, Sequence[PlannedRun]]  # each point's, by repetition


@dataclass(frozen=True, eq=False)
class Goal:
    """Runs that are of use only together: a figure's, a claim's, or all series at one place of an axis."""

    rank: int
    runs: tuple[PlannedRun, ...]

    def seconds_beyond(self, planned: Container[object], testbed: Testbed) -> float:
        """Estimates the time of those of its runs whose keys are not among the `planned`."""
        return sum(plan.run_seconds(run, testbed) for run in self.runs if run.key not in planned)


def runs_of(goals: Iterable[Goal]) -> list[PlannedRun]:
    """Gives each of their runs once."""
    return list({run.key: run for goal in goals for run in goal.runs}.values())


def narrowed(goals: Iterable[Goal], is_wanted: Callable[[PlannedRun], bool]) -> list[Goal]:
    """Gives the goals with only some of their runs. One that is left with none is dropped."""
    thinned = (Goal(goal.rank, tuple(filter(is_wanted, goal.runs))) for goal in goals)
    return [goal for goal in thinned if goal.runs]


def with_rest_run_once(goals: Iterable[Goal]) -> list[Goal]:
    """Keeps the repetitions only where the first figures, a claim or a script's own n_runs ask for them."""

    def is_kept(run: PlannedRun) -> bool:
        return run.repetition == 1 or bool(run.experiment.description.repetitions)

    return [Goal(REST, tuple(filter(is_kept, goal.runs))) if goal.rank == REST else goal for goal in goals]


def ranked(
    experiments: Sequence[Experiment], figures: Iterable[Need], claims: Iterable[Need], testbed: Testbed
) -> list[Goal]:
    """Gives the goals in their order. Every run is in at least one."""
    points = [(experiment, point) for experiment in experiments for point in experiment.points]
    runs = {
        point_key(experiment.name, point): [
            PlannedRun(experiment, point, number + 1, position) for number in range(experiment.repetitions)
        ]
        for position, (experiment, point) in enumerate(points)
    }

    def goals(rank: int, needs: Iterable[Need]) -> Iterator[Goal]:
        for need in needs:
            if not need.obstacle and all(key in runs for key in need.points):
                yield Goal(rank, tuple(run for key in need.points for run in runs[key][:FEWEST_RUNS]))

    leading = sorted((need for need in figures if need.first), key=lambda need: need.first or 0)
    first = [
        *goals(ANSWER, (need for need in leading if need.first == 1)),
        *goals(HEADLINES, (need for need in leading if need.first != 1)),
    ]
    first += _cheapest_first(list(goals(CLAIMS, claims)), _keys_of(first), testbed)
    return [*first, *_coarse_to_fine(experiments, runs, _keys_of(first), testbed)]


def _keys_of(goals: Iterable[Goal]) -> set[object]:
    return {run.key for run in runs_of(goals)}


def _seconds(goals: Iterable[Goal], earlier: Container[object], testbed: Testbed) -> float:
    return Goal(REST, tuple(runs_of(goals))).seconds_beyond(earlier, testbed)


def _cheapest_first(goals: list[Goal], earlier: Container[object], testbed: Testbed) -> list[Goal]:
    """Orders claims by their cost. An experiment's stay together, since they share runs and variants."""
    by_experiment = defaultdict(list)
    for goal in sorted(goals, key=lambda goal: goal.seconds_beyond(earlier, testbed)):
        by_experiment[goal.runs[0].experiment.name].append(goal)
    groups = sorted(by_experiment.values(), key=lambda group: _seconds(group, earlier, testbed) / len(group))
    return [goal for group in groups for goal in group]


def _coarse_to_fine(
    experiments: Sequence[Experiment], runs: Runs, earlier: Container[object], testbed: Testbed
) -> list[Goal]:
    by_fineness: dict[tuple[int, str], list[Goal]] = defaultdict(list)
    for experiment in experiments:
        axis = _axis(experiment)
        places: dict[object, list[PlannedRun]] = defaultdict(list)
        for point in experiment.points:
            places[point.get(axis)] += runs[point_key(experiment.name, point)]
        fineness = _fineness(len(places))
        for index, at_place in enumerate(places.values()):
            by_fineness[fineness[index], experiment.name].append(Goal(REST, tuple(at_place)))
    order = sorted(by_fineness, key=lambda key: (key[0], _seconds(by_fineness[key], earlier, testbed)))
    return [goal for key in order for goal in by_fineness[key]]


def _axis(experiment: Experiment) -> str:
    """Names the variable with the most numbers, if every point has it."""
    numeric = [
        name
        for name, listed in experiment.values.items()
        if all(isinstance(value, int | float) for value in listed)
        and all(name in point for point in experiment.points)
    ]
    return max(numeric, key=lambda name: len(experiment.values[name]), default="")


def _fineness(count: int) -> dict[int, int]:
    """Gives each place of an axis a level: 0 for five that span it, 1 for those between them, and so on."""
    found: dict[int, int] = {}
    level = 0
    while len(found) < count:
        steps = _COARSEST_STEPS << level
        for step in range(steps + 1):
            found.setdefault(round(step * (count - 1) / steps), level)
        level += 1
    return found
