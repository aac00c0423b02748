"""Sets each variant against its baseline at one point of an experiment. `iommulab run` ends with this."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from iommulab_analysis import stats
from iommulab_analysis.advice import ranking
from iommulab_analysis.advice.candidates import Candidate
from iommulab_analysis.catalogue import variants
from iommulab_analysis.results import Results
from iommulab_analysis.tables import caveats, in_force, table

# On a link that is full, only the CPU shows a cost.
_CPU_FOR = {
    "throughput_bps": "cpu_percent_per_gbps",
    "transactions_per_s": "cpu_percent_per_ktps",
    "iops": "cpu_percent_per_kiops",
}
_BASE_KERNELS = ("distro", "stock", "lab")


@dataclass(frozen=True)
class Costs:
    experiment: str
    testbed: str
    point: dict[str, str]
    metrics: list[str]
    rows: list[Candidate]  # the baseline first

    def ratio(self, row: Candidate, metric: str) -> stats.Estimate | None:
        """Divides a row's metric by the baseline's. Gives None for itself, or if the two are unlike."""
        baseline = self.rows[0]
        if row is baseline or caveats.different_cpus(pd.concat([baseline.runs, row.runs])):
            return None
        ratio = stats.ratio(row.by_boot(metric), baseline.by_boot(metric))
        return None if math.isnan(ratio.value) else ratio

    def unlike_baseline(self, row: Candidate) -> str:
        """Names the settings in force that it did not share with the baseline."""
        return in_force.as_clause(in_force.contrasts(row.runs, self.rows[0].runs))

    def as_record(self) -> dict[str, Any]:
        def of_row(row: Candidate) -> dict[str, Any]:
            ratios = {metric: self.ratio(row, metric) for metric in self.metrics}
            medians = {metric: table.finite(row.median(metric)) for metric in self.metrics}
            against = {metric: ratio and ratio.as_record() for metric, ratio in ratios.items()}
            return {"label": row.label, **medians, "against_baseline": against}

        where = {"experiment": self.experiment, "testbed": self.testbed, "point": self.point}
        return where | {"baseline": self.rows[0].label, "variants": list(map(of_row, self.rows))}


def of(results: Results, experiment: str, own_metric: str) -> Costs | None:
    """Gives an experiment's costs, or None without a good run. `own_metric` serves if it measures no rate."""
    field = ranking.field_of(results, experiment, {})
    if not field.candidates:
        field = ranking.field_of(results, experiment, {}, own_metric)
    if not field.candidates:
        return None
    wanted = [field.metric, _CPU_FOR.get(field.metric, "")]
    metrics = [name for name in wanted if all(row.by_boot(name) for row in field.candidates)]
    baseline = min(field.candidates, key=_rank_as_baseline)
    rows = [baseline, *(row for row in field.candidates if row is not baseline)]
    return Costs(experiment, field.selection.testbed, field.point, metrics, rows)


def _rank_as_baseline(row: Candidate) -> tuple[object, ...]:
    """Puts first the least protection, then a kernel that is not the user's, then the earliest runs."""
    first = row.first
    modes = (name != first.VARIANT for name in variants.BASELINES)
    return *modes, first.KERNEL not in _BASE_KERNELS, first.started
