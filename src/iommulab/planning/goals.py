"""What a campaign is for, from the most to the least valuable."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from iommulab.planning import plan
from iommulab.planning.experiments import Experiment
from iommulab.planning.needs import Need
from iommulab.planning.plan import PlannedRun, PointKey, point_key
from iommulab.testbeds.base import Testbed
from iommulab_analysis.catalogue.ledger import FEWEST_RUNS

ANSWER, HEADLINES, CLAIMS, REST = range(4)
_COARSEST_STEPS = 4  # an axis begins with five values

Runs = Mapping[PointKey, Sequence[PlannedRun]]  # each point's, by repetition


@dataclass(frozen=True, eq=False)
class Goal:
    """Runs that are of use only together: a figure's, a claim's, or all series at one place of an axis."""

    tier: int
    runs: tuple[PlannedRun, ...]


def ranked(
    experiments: Sequence[Experiment], figures: Iterable[Need], claims: Iterable[Need], testbed: Testbed
) -> list[Goal]:
    """Every run is in at least one."""
    runs = {
        point_key(e.name, point): [PlannedRun(e, point, number + 1) for number in range(e.repetitions)]
        for e in experiments
        for point in e.points
    }

    def goals(tier: int, needs: Iterable[Need]) -> Iterator[Goal]:
        for need in needs:
            if not need.obstacle and all(key in runs for key in need.points):
                yield Goal(tier, tuple(run for key in need.points for run in runs[key][:FEWEST_RUNS]))

    leading = sorted((need for need in figures if need.first), key=lambda need: need.first or 0)
    first = [
        *goals(ANSWER, (need for need in leading if need.first == 1)),
        *goals(HEADLINES, (need for need in leading if need.first != 1)),
    ]
    first += _cheapest_first(list(goals(CLAIMS, claims)), _runs_of(first), testbed)
    return [*first, *_coarse_to_fine(experiments, runs, _runs_of(first), testbed)]


def _runs_of(goals: Iterable[Goal]) -> dict[object, PlannedRun]:
    return {run.key: run for goal in goals for run in goal.runs}


def _seconds(goals: Iterable[Goal], earlier: Mapping[object, PlannedRun], testbed: Testbed) -> float:
    return sum(plan.run_seconds(run, testbed) for key, run in _runs_of(goals).items() if key not in earlier)


def _cheapest_first(goals: list[Goal], earlier: Mapping[object, PlannedRun], testbed: Testbed) -> list[Goal]:
    """An experiment's claims stay together, since they share their runs and their variants."""
    by_experiment = defaultdict(list)
    for goal in sorted(goals, key=lambda goal: _seconds([goal], earlier, testbed)):
        by_experiment[goal.runs[0].experiment.name].append(goal)
    groups = sorted(by_experiment.values(), key=lambda own: _seconds(own, earlier, testbed) / len(own))
    return [goal for own in groups for goal in own]


def _coarse_to_fine(
    experiments: Sequence[Experiment], runs: Runs, earlier: Mapping[object, PlannedRun], testbed: Testbed
) -> list[Goal]:
    by_fineness: dict[tuple[int, str], list[Goal]] = defaultdict(list)
    for experiment in experiments:
        axis = _axis(experiment)
        places: dict[object, list[PlannedRun]] = defaultdict(list)
        for point in experiment.points:
            places[point.get(axis)] += runs[point_key(experiment.name, point)]
        fineness = _fineness(len(places))
        for index, own in enumerate(places.values()):
            by_fineness[fineness[index], experiment.name].append(Goal(REST, tuple(own)))
    order = sorted(by_fineness, key=lambda key: (key[0], _seconds(by_fineness[key], earlier, testbed)))
    return [goal for key in order for goal in by_fineness[key]]


def _axis(experiment: Experiment) -> str:
    """The variable with the most numbers, if every point has it. Without one, an experiment is one goal."""
    numeric = [
        name
        for name, listed in experiment.values.items()
        if all(isinstance(value, int | float) for value in listed)
        and all(name in point for point in experiment.points)
    ]
    return max(numeric, key=lambda name: len(experiment.values[name]), default="")


def _fineness(count: int) -> dict[int, int]:
    """For each place of an axis: 0 for five that span it, 1 for those between them, and so on."""
    found: dict[int, int] = {}
    level = 0
    while len(found) < count:
        steps = _COARSEST_STEPS << level
        for step in range(steps + 1):
            found.setdefault(round(step * (count - 1) / steps), level)
        level += 1
    return found
