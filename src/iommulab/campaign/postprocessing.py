"""Runs each %pypost over its experiment's stored runs, and stores what it computes beside them."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from iommulab.npf.client import Npf
from iommulab.npf.messages import Postprocess
from iommulab.parsers import result_lines
from iommulab.planning.experiments import Experiment
from iommulab.support.errors import LabError
from iommulab_analysis.store.campaigns import CampaignWriter
from iommulab_analysis.store.records import RunSummary


def run(
    experiments: Sequence[Experiment], store: CampaignWriter, scratch: Path, say: Callable[[str], object]
) -> bool:
    """Runs them all, and returns whether they succeeded."""
    if not (wanting := [experiment for experiment in experiments if experiment.description.has_pypost]):
        return True
    (folder := scratch / "pypost").mkdir()
    succeeded = True
    with closing(Npf(folder)) as npf:
        for experiment in wanting:
            try:
                for points in _by_testbed(experiment, store):
                    _compute(experiment, points, store, npf)
            except LabError as error:
                say(str(error))
                succeeded = False
    return succeeded


def _by_testbed(experiment: Experiment, store: CampaignWriter) -> Iterator[list[list[RunSummary]]]:
    """Gives each point's runs, in the order of their repetitions."""
    found: dict[str, dict[object, dict[int, RunSummary]]] = defaultdict(lambda: defaultdict(dict))
    for run in store.summaries():
        if (run.experiment, run.script, run.status) == (experiment.name, experiment.description.digest, "ok"):
            found[run.testbed_id][frozenset(run.variables.items())][run.repetition] = run
    for points in found.values():
        yield [[runs[number] for number in sorted(runs)] for runs in points.values()]


def _compute(experiment: Experiment, points: list[list[RunSummary]], store: CampaignWriter, npf: Npf) -> None:
    measured = [
        _by_name([store.raw(run.id).get("timed", {}).get("results", {}) for run in runs]) for runs in points
    ]
    given = [(runs[0].variables, results) for runs, results in zip(points, measured, strict=True)]
    for runs, before, after in zip(
        points, measured, npf.postprocess(Postprocess(experiment.script, given)), strict=True
    ):
        for index, run in enumerate(runs):
            # One value stands for all of a point's runs. With any other count, none can be told its own.
            computed = {
                result_lines.column(name): values[index % len(values)]
                for name, values in after.items()
                if values != before.get(name) and len(values) in (1, len(runs))
            }
            store.add_computed(
                run.id, {name: value for name, value in computed.items() if math.isfinite(value)}
            )


def _by_name(results: Sequence[Mapping[str, float]]) -> dict[str, list[float]]:
    names = dict.fromkeys(name for of_run in results for name in of_run)
    return {name: [of_run.get(name, math.nan) for of_run in results] for name in names}
