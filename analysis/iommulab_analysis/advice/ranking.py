"""Finds the fastest of mainline's modes within a limit on exposure, and any lab design that does better."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from iommulab_analysis import stats
from iommulab_analysis.advice import candidates
from iommulab_analysis.advice.candidates import Candidate, Limit
from iommulab_analysis.catalogue import drivers, variants, words
from iommulab_analysis.catalogue.metrics import named as metric_named
from iommulab_analysis.results import Results, Selection
from iommulab_analysis.tables import caveats, clocks, counts, in_force, table

IOTLB_METRICS = ("iotlb_invalidations_per_mib", "iotlb_misses_per_mib")  # are stated beside a cost
_RATES = ("iops", "transactions_per_s", "throughput_bps")
_FAST = words.listed(drivers.FAST)
_OF_AN_EMULATED_NIC = (
    f"The NIC is emulated. The drivers {_FAST} keep their receive buffers mapped in every mode, so the "
    "device can always write to those, and they seldom pay for a map or an unmap as they receive."
)


@dataclass(frozen=True)
class Field:
    """Holds the variants that ran one point of one workload."""

    selection: Selection
    metric: str
    point: dict[str, str]
    candidates: list[Candidate]  # the fastest first

    @property
    def metrics(self) -> list[str]:
        """Names what is set against the baseline: its own metric and the CPU, unless one count is both."""
        return counts.distinct(self.selection.runs, [self.metric, "cpu_percent"])

    @property
    def on_times(self) -> list[str]:
        return clocks.notes(self.selection.runs, [self.metric])

    @property
    def has_emulated_nic(self) -> bool:
        first = self.candidates[0].first
        return bool(first.emulated and first.get("TEST_DEVICE") != "disk")

    @property
    def base(self) -> str:
        """Names the baseline. An Arm server has no `off`, and neither has a DUT that may not reboot."""
        measured = {candidate.first.VARIANT for candidate in self.candidates}
        return min(variants.BASELINES, key=lambda name: name not in measured)

    def _nearest(self, base: str, candidate: Candidate) -> Candidate | None:
        """Finds the variant `base`, on the candidate's own kernel if it ran there."""
        bases = (other for other in self.candidates if base == other.first.VARIANT)
        return min(
            bases, key=lambda other: other.first.kernel_label != candidate.first.kernel_label, default=None
        )

    def unlike_base(self, candidate: Candidate) -> str:
        """Names the settings in force that it did not share with its base."""
        other = self._nearest(self.base, candidate)
        return in_force.as_clause(in_force.contrasts(candidate.runs, other.runs)) if other else ""

    def against(self, base: str, candidate: Candidate, metric: str) -> stats.Estimate | None:
        other = self._nearest(base, candidate)
        if other is None or any(side.runs[metric].isna().any() for side in (other, candidate)):
            return None
        if caveats.different_cpus(pd.concat([other.runs, candidate.runs])):
            return None
        if other.label == candidate.label:
            return stats.Estimate(1, 1, 1)
        return stats.ratio(candidate.by_boot(metric), other.by_boot(metric))

    @property
    def notes(self) -> list[str]:
        """Gives the sentences that hold whatever the limit."""
        modes = (candidate for candidate in self.candidates if not candidate.needs_patches)
        kept = [mode for mode in modes if mode.window.stays_mapped]
        unknown = [
            candidate.label
            for candidate in self.candidates
            if math.isnan(candidate.window.seconds) or not candidate.reach.is_known
        ]
        found = [f"This leaves out {clause}." for clause in self.selection.left_out]
        if kept:
            labels = words.listed([candidate.label for candidate in kept])
            found.append(f"Under {labels}, {kept[0].window.source}. The device can always write to them.")
        if unknown:
            found.append(
                f"The window or the reach is unknown, and so meets no limit, for {words.listed(unknown)}."
            )
        return [*found, _OF_AN_EMULATED_NIC] if self.has_emulated_nic else found


@dataclass(frozen=True)
class Advice:
    field: Field
    limit: Limit
    best: Candidate | None  # it needs patches only if none of mainline's modes is within the limit
    with_patches: Candidate | None  # the fastest lab design that is within it, and clearly beats the best
    ties: list[Candidate]  # within the limit, and not shown to differ from the best
    excluded: list[Candidate]  # faster, but not known to be within the limit
    passed_over: list[str]  # for each other that is within it and has a better median, why it is not named

    @property
    def on_fast_nics(self) -> str:
        """Says what an answer from an emulated NIC means for real ones. Empty for any other."""
        if not self.best or not self.field.has_emulated_nic:
            return ""
        if not self.best.needs_patches and self.best.with_buffers_kept_mapped().is_within(self.limit):
            return (
                f"On {_FAST}, {self.best.label} is within this limit too.{_on_fast_nics(self.with_patches)}"
            )
        there = (candidate.with_buffers_kept_mapped() for candidate in self.field.candidates)
        designs = (design for design in there if design.needs_patches and design.is_within(self.limit))
        usable = (design for design in designs if drivers.fast_with(design.mechanism.buffers) == drivers.FAST)
        design = next(usable, None)
        remedy = f" With patches, {design.label} is." if design else ""
        return f"On {_FAST}, none of mainline's modes is within this limit.{remedy}"

    def as_record(self) -> dict[str, Any]:
        field, runs = self.field, self.field.selection.runs
        return {
            "workload": field.selection.experiment,
            "point": field.point,
            "metric": field.metric,
            "testbed": runs.testbed.iloc[0],
            "emulated": bool(runs.emulated.any()),
            "simulated": bool(runs.simulated.any()),
            "other_testbeds": list(field.selection.other_testbeds),
            "caveats": caveats.of(runs) + field.on_times,
            "notes": [*field.notes, *self.passed_over],
            "in_force": in_force.stated(runs),
            "best": self.best and self._record_of(self.best),
            "faster_with_patches": self.with_patches and self._record_of(self.with_patches),
            "on_fast_nics": self.on_fast_nics,
            "cannot_tell_from": list(map(self._record_of, self.ties)),
            "faster_but_outside_limit": list(map(self._record_of, self.excluded)),
        }

    def _record_of(self, candidate: Candidate) -> dict[str, Any]:
        seconds, metrics = candidate.window.seconds, self.field.metrics

        def against(base: str) -> dict[str, Any]:
            ratios = {metric: self.field.against(base, candidate, metric) for metric in metrics}
            return {metric: ratio and ratio.as_record() for metric, ratio in ratios.items()}

        return {
            "variant": candidate.first.VARIANT,
            "label": candidate.label,
            "kernel": candidate.first.kernel_label,
            "runs": len(candidate.runs),
            **{metric: table.finite(candidate.median(metric)) for metric in (*metrics, *IOTLB_METRICS)},
            **{f"against_{base}": against(base) for base in ("off", self.field.base)},
            "window": str(candidate.window),
            "stale_window_s": table.finite(seconds),
            "window_source": candidate.window.source,
            "reach": candidate.reach.level,
            "reach_source": candidate.reach.source,
            "reachable_bytes": table.finite(candidate.reach.mapped_bytes),
            "needs_patches": candidate.needs_patches,
            "boot_parameters": candidate.parameters,
        }


def _on_fast_nics(design: Candidate | None) -> str:
    if not design:
        return ""
    if (having := drivers.fast_with(design.mechanism.buffers)) != drivers.FAST:
        return f" Of those, only {words.listed(having)} have {design.label}."
    return f" What {design.label} saves here need not carry over to them."


def _rate(runs: pd.DataFrame) -> str:
    measured = (name for name in counts.distinct(runs, _RATES) if len(table.values(runs, name)))
    return next(measured, _RATES[-1])


def field_of(results: Results, experiment: str, fixed: Mapping[str, object], metric: str = "") -> Field:
    """Takes the point with the `fixed` values that most variants ran, and ranks them by their rate.

    `metric` names another.
    """
    of_variants = ["KERNEL", *results.table.attrs["tunables"]]
    selection = results.select(experiment, ["VARIANT", "kernel_id", "PAGE_POOL", *of_variants], **fixed)
    runs = selection.runs
    metric = metric or _rate(runs)
    if len(runs) and (runs := runs.dropna(subset=metric)).empty:
        selection = replace(selection, runs=runs, why_empty=f"{experiment} measures no rate")
    by_label: dict[str, Candidate] = {}
    left_out = list(selection.left_out)
    # Of two builds of one kernel, the later stands.
    for _, point in sorted(runs.groupby("point"), key=lambda group: group[1].started.max()):
        first = point.iloc[0]
        peers = runs[runs.VARIANT.eq(first.VARIANT)]
        swept = [name for name in (*of_variants, "PAGE_POOL") if name in peers and peers[name].nunique() > 1]
        label = " ".join([first.VARIANT, *(f"{name}={table.plain(first[name])}" for name in swept)])
        if label in by_label:
            left_out.append(
                f"the earlier runs of {label}, on the kernel {by_label[label].first.kernel_label}"
            )
        by_label[label] = candidates.of(results, label, point)
    selection = replace(selection, left_out=tuple(left_out))
    shared = runs[results.table.attrs["variables"]].drop(columns=of_variants, errors="ignore").dropna(axis=1)
    point = {name: table.plain(values.iloc[0]) for name, values in shared.items() if values.nunique() == 1}
    sign = -1 if metric_named(metric).more_is_better else 1
    fastest_first = sorted(by_label.values(), key=lambda candidate: sign * candidate.median(metric))
    return Field(selection, metric, point, fastest_first)


def advise(field: Field, limit_s: float, widest_reach: str = "any") -> Advice:
    limit = Limit(limit_s, widest_reach)
    within = (candidate for candidate in field.candidates if candidate.is_within(limit))
    usable = [candidate for candidate in within if _is_usable(field, candidate)]
    unpatched = (mode.with_buffers_kept_mapped() if mode.is_remapped else mode for mode in usable)
    modes = [mode for mode in unpatched if not mode.needs_patches and mode.is_within(limit)]
    if not (best := next(iter([*modes, *usable]), None)):
        return Advice(field, limit, None, None, [], field.candidates, [])
    others = [candidate for candidate in usable if candidate.label != best.label]
    unlike = {other.label: found for other in others if (found := in_force.contrasts(other.runs, best.runs))}
    faster, ties = _faster_and_tied(field, best, [other for other in others if other.label not in unlike])

    ahead = field.candidates[: [candidate.label for candidate in field.candidates].index(best.label)]
    by_reason = defaultdict(list)
    for candidate in ahead:
        if candidate.label in unlike:
            settings = words.listed(
                [f"{name}={values[0]}" for name, values in unlike[candidate.label].items()]
            )
            by_reason[f"for having run with {settings}, unlike {best.label}"].append(candidate.label)
        elif candidate.is_within(limit) and not _is_usable(field, candidate):
            by_reason["since only the emulated NIC's driver has it"].append(candidate.label)
    passed_over = [f"This passes over {words.listed(labels)}, {why}." for why, labels in by_reason.items()]
    excluded = [candidate for candidate in ahead if not candidate.is_within(limit)]
    return Advice(field, limit, best, next(iter(faster), None), ties, excluded, passed_over)


def _is_usable(field: Field, candidate: Candidate) -> bool:
    """Says whether the user's driver has the design. On hardware, that is the driver that ran."""
    return not field.has_emulated_nic or bool(drivers.fast_with(candidate.mechanism.buffers))


def _faster_and_tied(
    field: Field, best: Candidate, others: list[Candidate]
) -> tuple[list[Candidate], list[Candidate]]:
    pairs = [(candidate.by_boot(field.metric), best.by_boot(field.metric)) for candidate in others]
    if not metric_named(field.metric).more_is_better:
        pairs = [(of_best, of_other) for of_other, of_best in pairs]
    ratios = stats.corrected_ratios(pairs, steady=[bool(best.first.simulated)] * len(pairs))
    faster, ties = [], []
    for candidate, ratio in zip(others, ratios, strict=True):
        is_clear = ratio.low > 1 or ratio.high < 1
        if not is_clear or caveats.different_cpus(pd.concat([candidate.runs, best.runs])):
            ties.append(candidate)
        elif ratio.low > 1 and candidate.needs_patches:
            faster.append(candidate)
    return faster, ties
