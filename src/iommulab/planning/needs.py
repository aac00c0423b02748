"""Finds the points that each figure and claim needs, and why some cannot be had on a testbed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from iommulab.model.point import Variables
from iommulab.planning.experiments import Experiment
from iommulab.planning.plan import PointKey, Step, point_key
from iommulab.testbeds.base import Testbed
from iommulab_analysis.catalogue import conditions, figure_list, ledger
from iommulab_analysis.catalogue.ledger import Claim
from iommulab_analysis.store.records import Value


@dataclass(frozen=True)
class Need:
    """A figure or a claim."""

    id: str
    experiments: Sequence[str]
    points: tuple[PointKey, ...]
    obstacle: str = ""  # why this plan cannot complete it
    first: int | None = None  # as in the catalogue of figures
    runs: int = ledger.FEWEST_RUNS  # of each point


def of_figures(
    experiments: Mapping[str, Experiment], obstacles: Mapping[PointKey, str | None], testbed: Testbed
) -> Iterator[Need]:
    """Gives the figures that draw on these experiments, each without the points that have an obstacle."""
    papers = {name.partition("/")[0] for name in experiments}
    for entry in figure_list.entries().values():
        absent = [name for name in entry.experiments if name not in experiments]
        if len(absent) == len(entry.experiments) and (absent or entry.id.partition("-")[0] not in papers):
            continue
        drawn = [
            point_key(name, point)
            for name in entry.experiments
            if name in experiments
            for point in experiments[name].points
            if entry.draws(point)
        ]
        points = tuple(key for key in drawn if not obstacles[key])
        obstacle = ""
        if entry.needs or absent:
            obstacle = f"it takes {entry.needs or ', '.join(absent)}"
        elif entry.needs_emulation and not testbed.simulates_iotlb:
            obstacle = "it takes the QEMU pair"
        elif entry.experiments and not points:
            obstacle = str(obstacles[drawn[0]]) if drawn else "the sweep lacks its points"
        yield Need(entry.id, entry.experiments, points, obstacle, entry.first)


def of_claims(
    experiments: Mapping[str, Experiment], obstacles: Mapping[PointKey, str | None], testbed: Testbed
) -> Iterator[Need]:
    papers = {name.partition("/")[0] for name in experiments}
    for claim in ledger.claims():
        if claim.needs and claim.paper in papers:
            yield Need(claim.id, [], (), f"it takes {claim.needs}")
        elif claim.experiment in experiments:
            experiment = experiments[claim.experiment]
            points = points_of(claim, experiment.points, testbed)
            keys = tuple(dict.fromkeys(point_key(experiment.name, point) for point in points))
            # Without its control's runs, a claim is judged all the same.
            of_sides = (obstacles[point_key(experiment.name, point)] for point in points[: len(claim.points)])
            obstacle = next(filter(None, of_sides), None) or _obstacle(claim, experiment, points, testbed)
            yield Need(
                claim.id, [claim.experiment], tuple(key for key in keys if not obstacles[key]), obstacle
            )


def completed_by(steps: Iterable[Step], among: Iterable[Need]) -> list[str]:
    """Names the figures or claims that then have their runs of each point, or all if there are fewer."""
    runs = [run for step in steps for run in step.runs]
    counts = Counter(run.key[0] for run in runs)
    whole = {run.key[0] for run in runs if counts[run.key[0]] >= run.experiment.repetitions}
    return [
        need.id
        for need in among
        if not need.obstacle and all(key in whole or counts[key] >= need.runs for key in need.points)
    ]


def sides_of(claim: Claim) -> list[dict[str, Value]]:
    """Gives the variables of each side, and then of its control's."""
    sides = (*claim.points, *claim.control)
    return [{name: value for name, value in side.items() if name.isupper()} for side in sides]


def points_of(claim: Claim, swept: Sequence[Variables], testbed: Testbed) -> list[Variables]:
    """Chooses a point for each of `sides_of`, all as alike as can be, or none if the sweep lacks one."""
    choices = [[point for point in swept if side.items() <= point.items()] for side in sides_of(claim)]
    if not all(choices):
        return []
    first = min(choices[0], key=lambda point: len(_lacking(claim, [point], testbed)))
    return [max(choice, key=lambda point: len(point.items() & first.items())) for choice in choices]


def _obstacle(claim: Claim, experiment: Experiment, points: Sequence[Variables], testbed: Testbed) -> str:
    if "nic" in claim.of:
        return "it takes the runs of two NICs"
    if "cpu" in claim.of:
        return f"it is judged only on a DUT with {claim.of['cpu']}"
    if claim.constant and testbed.is_simulated:
        return claim.why_an_input
    if not points:
        return "the sweep lacks its points"
    if lacking := _lacking(claim, points[: len(claim.points)], testbed):
        return lacking[0]
    if experiment.repetitions < ledger.FEWEST_RUNS:
        return f"it takes {ledger.FEWEST_RUNS} repetitions"
    return ""


def _lacking(claim: Claim, points: Sequence[Variables], testbed: Testbed) -> list[str]:
    known = ({**point, **testbed.expected(point)} for point in points)
    sides = [{name: [value] for name, value in side.items()} for side in known]
    return conditions.lacking(claim.conditions, sides)
