"""Reads a figure's or a claim's id in place of an experiment's name."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from iommulab.instruments.variables.points import complete
from iommulab.planning import experiments, needs
from iommulab.planning.experiments import Experiment
from iommulab.support.errors import InputError
from iommulab.testbeds.base import Testbed
from iommulab_analysis.catalogue import figure_list, ledger
from iommulab_analysis.catalogue.ledger import Claim
from iommulab_analysis.store.records import Value


class Names:
    """What the user asked for. An argument is an experiment, as for `experiments.find`, or an id."""

    def __init__(self, arguments: Sequence[str]) -> None:
        claims, figures = {claim.id: claim for claim in ledger.claims()}, figure_list.entries()
        self._claims = [claims[name] for name in arguments if name in claims]
        self._figures = [figures[name] for name in arguments if name in figures]
        self._results: list[Claim | figure_list.Entry] = [*self._claims, *self._figures]
        for result in self._results:
            if result.needs:
                raise InputError(f"{result.id} cannot be measured: it takes {result.needs}")
        for figure in self._figures:
            if not figure.experiments:
                raise InputError(f"{figure.id} needs no run; 'iommulab report {figure.id}' draws it")
        of_results = [claim.experiment for claim in self._claims]
        of_results += [name for figure in self._figures for name in figure.experiments]
        others = [name for name in arguments if name not in claims and name not in figures]
        self._whole = experiments.find(others, [*claims, *figures]) if others or not arguments else {}
        self.files = self._whole | (experiments.find(of_results) if of_results else {})

    def widened(self, experiment: Experiment, testbed: Testbed, may_repeat: bool) -> Experiment:
        """Adds the points and the repetitions that the named claims need and this scale lacks."""
        for claim in self._claims_on(experiment):
            if not needs.points_of(claim, experiment.points, testbed):
                absent = [
                    point for point in _made_for(claim, experiment, testbed) if point not in experiment.points
                ]
                experiment = replace(experiment, points=experiments.distinct([*experiment.points, *absent]))
            if may_repeat:
                experiment = replace(experiment, repetitions=max(experiment.repetitions, ledger.FEWEST_RUNS))
        return experiment

    def narrowed(self, experiment: Experiment, testbed: Testbed) -> Experiment:
        """Keeps only the points that were asked for."""
        if experiment.name in self._whole:
            return experiment
        figures = [figure for figure in self._figures if experiment.name in figure.experiments]
        of_claims = [
            point
            for claim in self._claims_on(experiment)
            for point in needs.points_of(claim, experiment.points, testbed)
        ]
        points = [
            point
            for point in experiment.points
            if point in of_claims or any(figure.draws(point) for figure in figures)
        ]
        if not points:
            raise InputError(f"{figures[0].id} draws none of the points that {experiment.name} has here")
        return replace(experiment, points=points)

    def include(self, identifier: str, experiment_names: Collection[str]) -> bool:
        """Whether the user would expect a figure or claim that draws on these experiments."""
        if any(result.id == identifier for result in self._results):
            return True
        if not experiment_names:
            paper = identifier.partition("-")[0]
            return all(name in self._whole for name in experiments.shipped() if name.startswith(f"{paper}/"))
        return all(name in self._whole for name in experiment_names)

    def _claims_on(self, experiment: Experiment) -> list[Claim]:
        return [claim for claim in self._claims if claim.experiment == experiment.name]


def _made_for(claim: Claim, experiment: Experiment, testbed: Testbed) -> Iterator[dict[str, Value]]:
    """Makes each side from the script's point that is most like the claim's."""
    sides, place = needs.sides_of(claim), str(experiment.script.path)
    base = max(experiment.description.points, key=lambda point: len(point.items() & sides[0].items()))
    for side in sides:
        yield complete(base | side, place, catalogue=experiment.variants)
