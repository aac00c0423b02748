"""The fastest measured variant within a limit on exposure."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from iommulab_analysis import caveats, counted, exposure, reach, stats, table
from iommulab_analysis.reach import Reach
from iommulab_analysis.results import Results, Selection

_OF_MAINLINE = ("off", "passthrough", "strict", "lazy", "current")


@dataclass(frozen=True)
class Candidate:
    label: str
    runs: pd.DataFrame
    window: exposure.Window
    reach: Reach = reach.UNKNOWN

    @property
    def first(self) -> pd.Series:
        return self.runs.iloc[0]

    @property
    def needs_patches(self) -> bool:
        return self.first.VARIANT not in _OF_MAINLINE and self.first.KERNEL not in ("distro", "stock")

    @property
    def parameters(self) -> str:
        """Every boot has those of x86, which do nothing elsewhere."""
        words = self.first.parameters.split()
        is_arm = self.first.dut_iommu == "arm"
        return " ".join(word for word in words if not (is_arm and word.startswith(("intel_", "amd_"))))

    def median(self, metric: str) -> float:
        return float(self.runs[metric].median())

    def by_boot(self, metric: str) -> list[float]:
        return stats.by_boot(self.runs, metric)


@dataclass(frozen=True)
class Field:
    """The variants that ran one point of one workload."""

    selection: Selection
    metric: str
    point: dict[str, str]
    candidates: list[Candidate]  # the fastest first

    @property
    def is_counted(self) -> bool:
        """Whether its metric is work for each instruction."""
        return counted.prevail(self.selection.runs)

    @property
    def cpu_metric(self) -> str:
        return counted.stand_in(self.selection.runs, "cpu_percent")


@dataclass(frozen=True)
class Advice:
    field: Field
    best: Candidate | None
    ties: list[Candidate]  # within the limit, and not shown to be slower
    excluded: list[Candidate]  # faster, but not known to be within the limit

    @property
    def base(self) -> str:
        """An Arm server has no `off`, and neither has a DUT that may not reboot."""
        measured = {own.first.VARIANT for own in self.field.candidates}
        return "passthrough" if "passthrough" in measured and "off" not in measured else "off"

    def against_off(self, candidate: Candidate, metric: str, base: str = "off") -> stats.Estimate | None:
        off = next((own for own in self.field.candidates if base == own.first.VARIANT), None)
        if off is None or any(own.runs[metric].isna().any() for own in (off, candidate)):
            return None
        if caveats.different_cpus(pd.concat([off.runs, candidate.runs])):
            return None
        return (
            stats.Estimate(1, 1, 1)
            if off is candidate
            else stats.ratio(candidate.by_boot(metric), off.by_boot(metric))
        )

    def as_record(self) -> dict[str, Any]:
        field, runs = self.field, self.field.selection.runs
        return {
            "workload": field.selection.experiment,
            "point": field.point,
            "metric": field.metric,
            "testbed": runs.testbed.iloc[0],
            "emulated": bool(runs.emulated.any()),
            "other_testbeds": list(field.selection.other_testbeds),
            "counted": field.is_counted,
            "caveats": caveats.of(runs) + ([counted.WAIT_LEFT_OUT] if field.is_counted else []),
            "best": self.best and self._record_of(self.best),
            "cannot_tell_from": list(map(self._record_of, self.ties)),
            "faster_but_outside_limit": list(map(self._record_of, self.excluded)),
        }

    def _record_of(self, candidate: Candidate) -> dict[str, Any]:
        seconds, runs = candidate.window.seconds, candidate.runs
        metrics = (self.field.metric, self.field.cpu_metric, _rate(runs), "cpu_percent")

        def against(base: str) -> dict[str, Any]:
            ratios = {metric: self.against_off(candidate, metric, base) for metric in metrics}
            return {metric: ratio and ratio.as_record() for metric, ratio in ratios.items()}

        return {
            "variant": candidate.first.VARIANT,
            "label": candidate.label,
            "runs": len(candidate.runs),
            **{metric: table.finite(candidate.median(metric)) for metric in (*metrics, *counted.BESIDE)},
            **{f"against_{base}": against(base) for base in ("off", self.base)},
            "window": str(candidate.window),
            "stale_window_s": table.finite(seconds),
            "window_source": candidate.window.source,
            "reach": candidate.reach.level,
            "reach_source": candidate.reach.source,
            "reachable_bytes": table.finite(candidate.reach.mapped_bytes),
            "needs_patches": candidate.needs_patches,
            "boot_parameters": candidate.parameters,
        }


def _rate(runs: pd.DataFrame) -> str:
    rates = ("iops", "transactions_per_s")
    return next((name for name in rates if name in runs and runs[name].notna().any()), "throughput_bps")


def field_of(results: Results, experiment: str, fixed: Mapping[str, object]) -> Field:
    """Of the points that have the `fixed` values, the one that most variants ran."""
    own = ["KERNEL", *results.table.attrs["tunables"]]
    selection = results.select(experiment, ["VARIANT", "kernel_id", "PAGE_POOL", *own], **fixed)
    runs = selection.runs
    metric = counted.stand_in(runs, _rate(runs))
    if len(runs) and (runs := runs.dropna(subset=metric)).empty:
        selection = replace(selection, runs=runs, why_empty=f"{experiment} measures no rate")
    by_label: dict[str, Candidate] = {}
    # Of two builds of one kernel, the later stands.
    for _, point in sorted(runs.groupby("point"), key=lambda group: group[1].started.max()):
        first = point.iloc[0]
        peers = runs[runs.VARIANT.eq(first.VARIANT)]
        swept = [name for name in (*own, "PAGE_POOL") if name in peers and peers[name].nunique() > 1]
        label = " ".join([first.VARIANT, *(f"{name}={table.plain(first[name])}" for name in swept)])
        window = exposure.window(results, first)
        by_label[label] = Candidate(label, point, window, reach.of(results, first, window))
    shared = [n for n in results.table.attrs["variables"] if n not in own and runs[n].notna().all()]
    point = {name: table.plain(runs[name].iloc[0]) for name in shared if runs[name].nunique() == 1}
    return Field(selection, metric, point, sorted(by_label.values(), key=lambda c: -c.median(metric)))


def advise(field: Field, limit_s: float, widest_reach: str = "any") -> Advice:
    allowed = [
        own
        for own in field.candidates
        if exposure.is_within(own.window, own.first, limit_s) and own.reach.is_within(widest_reach)
    ]
    if not allowed:
        return Advice(field, None, [], field.candidates)
    best, *others = allowed
    ratios = stats.corrected_ratios(
        [(own.by_boot(field.metric), best.by_boot(field.metric)) for own in others]
    )
    ties = [
        own
        for own, ratio in zip(others, ratios, strict=True)
        if math.isnan(ratio.high)
        or ratio.high >= 1
        or caveats.different_cpus(pd.concat([own.runs, best.runs]))
    ]
    labels = [own.label for own in field.candidates]
    return Advice(field, best, ties, field.candidates[: labels.index(best.label)])
