"""Words what a report says first: the main findings, and the mode to run for each limit on exposure."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from iommulab_analysis.advice import exposure, ranking
from iommulab_analysis.advice.candidates import Candidate
from iommulab_analysis.advice.ranking import Field
from iommulab_analysis.catalogue import variants, words
from iommulab_analysis.results import Results
from iommulab_analysis.tables import clocks, counts, table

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
    mode: Candidate | None  # of mainline's
    design: Candidate | None  # of the lab's, where it is clearly faster or the only one
    costs: dict[str, str]  # by label
    ties: list[str]
    on_fast_nics: str

    @property
    def answer(self) -> tuple[str, ...]:
        return *self.costs, self.on_fast_nics


@dataclass(frozen=True)
class Choices:
    workload: str
    source: str
    rows: list[Choice]
    notes: list[str]


def period(results: Results) -> str:
    days = sorted(set(results.table.started.str[:10]))
    return " to ".join(dict.fromkeys(days[:1] + days[-1:]))


def testbeds(results: Results) -> list[str]:
    """Names the testbeds: hardware first, and then those with the most runs."""
    sizes = results.attempts.groupby(["testbed_label", "emulated", "simulated"]).size()
    ordered = sorted(sizes.index, key=lambda key: (clocks.doubt(*key[1:]), -sizes[key]))
    return [words.testbed(*key) for key in ordered]


def findings(results: Results) -> Iterator[str]:
    """Words what mainline's modes cost, for each workload and kernel."""
    for doing, experiments in _WORKLOADS.items():
        if not (field := _first_field(results, experiments)):
            continue
        kernels = sorted({candidate.first.kernel_label for candidate in field.candidates})
        for kernel in kernels:
            where = f"{doing} on {_source(field)}" + (f" with the kernel {kernel}" if kernels[1:] else "")
            if sentences := _of_modes(field, kernel):
                left_out = (f"This leaves out {clause}." for clause in field.selection.left_out)
                yield " ".join([f"{where},", *sentences, *left_out])


def _of_modes(field: Field, kernel: str) -> list[str]:
    on_kernel = (candidate for candidate in field.candidates if candidate.first.kernel_label == kernel)
    found = {candidate.first.VARIANT: candidate for candidate in on_kernel}
    modes = {name: found[name] for name in variants.PROTECTING if name in found}
    costs = [f"{name} {cost}" for name, candidate in modes.items() if (cost := _cost(field, candidate))]
    if not costs:
        return []
    sentences = [f"{'; '.join(costs)}."]
    each, unit = ("io", "read") if field.metric in ("iops", counts.PER_IO) else ("mib", "MiB")
    times = [
        f"{_times(candidate.median(metric))} under {name}"
        for name, candidate in modes.items()
        if (metric := f"iotlb_invalidations_per_{each}") in candidate.runs
        and candidate.runs[metric].notna().any()
    ]
    if times:
        sentences.append(f"For each {unit}, the IOTLB is invalidated {' and '.join(times)}.")
    return [*sentences, *map(words.sentence, field.on_times)]


def choices(results: Results) -> Iterator[Choices]:
    for doing, experiments in _WORKLOADS.items():
        if not (field := _first_field(results, experiments[::-1])):
            continue
        rows: list[Choice] = []
        advised = {heading: ranking.advise(field, *limit) for heading, limit in _LIMITS.items()}
        for heading, found in advised.items():
            row = _choice(heading, found)
            if row and not (rows and rows[-1].answer == row.answer):
                rows.append(row)
        kernels = dict.fromkeys(
            candidate.first.kernel_label for candidate in field.candidates if candidate.first.kernel_label
        )
        source = _source(field) + (f", with the kernel {' and the kernel '.join(kernels)}" if kernels else "")
        passed_over = dict.fromkeys(sentence for found in advised.values() for sentence in found.passed_over)
        yield Choices(doing, source, rows, [*field.notes, *passed_over])


def _choice(limit: str, found: ranking.Advice) -> Choice | None:
    if not found.best:
        return None
    mode, design = (None, found.best) if found.best.needs_patches else (found.best, found.with_patches)
    costs = {candidate.label: _cost(found.field, candidate) for candidate in (mode, design) if candidate}
    return Choice(limit, mode, design, costs, [tie.label for tie in found.ties], found.on_fast_nics)


def _source(field: Field) -> str:
    return f"{field.selection.testbed} in {field.selection.experiment}"


def _first_field(results: Results, experiments: tuple[str, ...]) -> Field | None:
    """Takes the first of the experiments that has runs, hardware before emulation."""
    fields = [ranking.field_of(results, name, {}) for name in experiments]
    return min(
        (field for field in fields if field.candidates),
        key=lambda field: clocks.doubt_of(field.selection.runs),
        default=None,
    )


def _cost(field: Field, candidate: Candidate) -> str:
    if field.base == candidate.first.VARIANT:
        return ""
    if not (ratio := field.against(field.base, candidate, field.metric)):
        return ""
    interval = "" if math.isnan(ratio.low) else f" ({ratio.low:.2f} to {ratio.high:.2f})"
    verb, quantity = ("takes", "instructions") if field.metric in counts.COSTS else ("reaches", "rate")
    return f"{verb} {ratio.value:.2f} times the {quantity} of {field.base}{interval}" + (
        f", with {unlike}" if (unlike := field.unlike_base(candidate)) else ""
    )


def _times(count: float) -> str:
    return "once" if table.rounded(count) == "1" else f"{table.rounded(count)} times"
