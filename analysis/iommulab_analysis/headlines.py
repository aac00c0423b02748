"""What a report says first: the main findings, and the mode to run for each limit on exposure."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from iommulab_analysis import advice, counted, exposure, table
from iommulab_analysis.advice import Advice, Candidate, Field
from iommulab_analysis.results import Results

# What the device does, with the experiments that measure mainline's modes and all variants on it.
_WORKLOADS = {
    "Receiving TCP": ("mainline/modes", exposure.PRICE),
    "Reading a disk": ("disk/reads", exposure.DISK_PRICE),
}
_LIMITS = {
    "Only its buffers, with no window": (0.0, "byte"),
    "Its buffers' pages, with no window": (0.0, "page"),
    "Its buffers' pages, for up to 50 ms after an unmap": (0.05, "page"),
    "A pool that stays mapped": (math.inf, "pool"),
    "All memory": (math.inf, "any"),
}


@dataclass(frozen=True)
class Choice:
    limit: str
    best: Candidate
    cost: str
    ties: list[str]
    unpatched: Candidate | None  # the best that needs no patches, where that is another


@dataclass(frozen=True)
class Choices:
    workload: str
    testbed: str
    rows: list[Choice]
    stays_mapped: str  # why the strict variants do not protect this NIC's receive buffers, if they do not


def period(results: Results) -> str:
    days = sorted(set(results.table.started.str[:10]))
    return " to ".join(dict.fromkeys(days[:1] + days[-1:]))


def testbeds(results: Results) -> list[str]:
    """Hardware first, and then those with the most runs."""
    sizes = results.attempts.groupby(["emulated", "testbed_label"]).size().reset_index(name="runs")
    ordered = sizes.sort_values(["emulated", "runs"], ascending=[True, False]).itertuples()
    return [f"{own.testbed_label} (emulated)" if own.emulated else own.testbed_label for own in ordered]


def findings(results: Results) -> Iterator[str]:
    for doing, experiments in _WORKLOADS.items():
        if not (field := _first_field(results, experiments)):
            continue
        modes = {own.label: own for own in field.candidates if own.label in ("strict", "lazy")}
        costs = [
            f"{name} {cost}"
            for name, own in sorted(modes.items(), reverse=True)
            if (cost := _cost(field, own))
        ]
        sentences = [f"{doing} on {_source(field)}, {'; '.join(costs)}."] if costs else []
        each, words = ("io", "read") if "iops" in field.metric or "ios" in field.metric else ("mib", "MiB")
        counts = [
            f"{_times(own.median(metric))} under {name}"
            for name, own in sorted(modes.items(), reverse=True)
            if (metric := f"iotlb_invalidations_per_{each}") in own.runs and own.runs[metric].notna().any()
        ]
        if counts:
            sentences.append(f"For each {words}, the IOTLB is invalidated {' and '.join(counts)}.")
        if costs and field.is_counted:
            sentences.append("The wait for an invalidation is left out, since it is free under emulation.")
        if costs:
            yield " ".join(sentences)


def choices(results: Results) -> Iterator[Choices]:
    for doing, experiments in _WORKLOADS.items():
        if not (field := _first_field(results, experiments[::-1])):
            continue
        of_mainline = replace(field, candidates=[own for own in field.candidates if not own.needs_patches])
        rows: list[Choice] = []
        for words, limit in _LIMITS.items():
            found, unpatched = advice.advise(field, *limit), advice.advise(of_mainline, *limit).best
            if found.best and not (rows and rows[-1].best is found.best):
                other = None if unpatched is found.best else unpatched
                rows.append(
                    Choice(
                        words, found.best, _cost(field, found.best), [own.label for own in found.ties], other
                    )
                )
        kept = (
            own.window.source for own in field.candidates if own.label == "strict" and own.window.stays_mapped
        )
        yield Choices(doing, _source(field), rows, next(kept, ""))


def _source(field: Field) -> str:
    return f"{field.selection.testbed} in {field.selection.experiment}"


def _first_field(results: Results, experiments: tuple[str, ...]) -> Field | None:
    """Hardware before emulation."""
    fields = [advice.field_of(results, name, {}) for name in experiments]
    return min(
        (own for own in fields if own.candidates),
        key=lambda own: own.selection.runs.emulated.any(),
        default=None,
    )


def _cost(field: Field, candidate: Candidate) -> str:
    against = Advice(field, None, [], [])
    if against.base == candidate.label:
        return ""
    metric = counted.cost(field.selection.runs) if field.is_counted else field.metric
    if not (ratio := against.against_off(candidate, metric, against.base)):
        return ""
    interval = "" if math.isnan(ratio.low) else f" ({ratio.low:.2f} to {ratio.high:.2f})"
    verb, quantity = ("takes", "instructions") if field.is_counted else ("reaches", "rate")
    return f"{verb} {ratio.value:.2f} times the {quantity} of {against.base}{interval}"


def _times(count: float) -> str:
    return "once" if table.rounded(count) == "1" else f"{table.rounded(count)} times"
