import math
from argparse import Namespace
from collections.abc import Iterator

from iommulab.cli import output, results
from iommulab.support.errors import InputError, LabError, unknown
from iommulab_analysis.advice import exposure, ranking, reach
from iommulab_analysis.advice.candidates import Candidate, Limit
from iommulab_analysis.advice.ranking import Advice, Field
from iommulab_analysis.catalogue import words
from iommulab_analysis.figures import labels
from iommulab_analysis.results import Results
from iommulab_analysis.tables import clocks, counts, in_force, table


def main(options: Namespace) -> int:
    stored = Results(results.locate_all(options.results))
    fixed = {}
    for option in options.set:
        name, _, value = option.partition("=")
        fixed[name] = results.stored_value(stored, name, value)
    field = ranking.field_of(stored, _workload(stored, options.workload), fixed)
    if not field.candidates:
        raise InputError(field.selection.why_empty)
    found = ranking.advise(field, options.max_window, options.max_reach)
    if not found.best:
        raise LabError(_why_none(found))
    if options.json:
        output.print_json(
            {"max_window_s": table.finite(options.max_window), "max_reach": options.max_reach}
            | found.as_record()
        )
    else:
        _print(found, found.best)
    return 0


def _why_none(found: Advice) -> str:
    windows = ", ".join(
        f"{candidate.label}: {candidate.window} and {candidate.reach.level}" for candidate in found.excluded
    )
    modes = (candidate.window for candidate in found.excluded if not candidate.needs_patches)
    cause = next(
        (f"{window.source}; " for window in modes if window.stays_mapped or math.isnan(window.seconds)), ""
    )
    return (
        f"no measured variant is known to be within that limit ({windows}); {cause}"
        "'iommulab run exposure' also measures shadow, which protects a driver that never unmaps"
    )


def _workload(stored: Results, given: str | None) -> str:
    names = list(stored.table.experiment[stored.table.status == "ok"].unique())
    if given is None:
        usual = [
            name
            for name in (exposure.PRICE, "mainline/modes", exposure.DISK_PRICE, "disk/reads")
            if name in names
        ]
        if not usual and len(names) > 1:
            raise InputError(f"choose a --workload from {', '.join(sorted(names))}")
        return str([*usual, *names, exposure.PRICE][0])
    if not (matches := [name for name in names if given in (name, name.rpartition("/")[2])]):
        raise unknown("stored experiment", given, names, "--workload")
    return str(matches[0])


def _print(found: Advice, best: Candidate) -> None:
    field = found.field
    merit = "takes the fewest instructions" if field.metric in counts.COSTS else "is the fastest"
    if best.needs_patches:
        output.answer(f"None of mainline's modes is known to run {_within(found.limit)}.")
        output.answer(f"Of the lab's measured designs that do, {best.label} {merit}.\n")
    else:
        output.answer(f"{best.label} {merit} of mainline's measured modes {_within(found.limit)}.\n")
    point = " ".join(f"{name}={value}" for name, value in field.point.items())
    conditions = [
        ("Workload", f"{field.selection.experiment} {point}"),
        ("In force", " ".join(in_force.stated(best.runs)) or "not read back"),
        ("Testbed", field.selection.testbed),
        ("Measured on", best.first.kernel_label or "an unknown kernel"),
    ]
    output.print_table([*conditions, *_facts(field, best)])
    if design := found.with_patches:
        output.answer(f"\nWith a patched kernel, {design.label} does better within that limit.\n")
        output.print_table(_facts(field, design))
    _print_others(field, f"The data cannot tell these from {best.label}:", found.ties)
    _print_others(field, "These are faster, but not known to be within the limit:", found.excluded)
    for paragraph in filter(None, _closing_words(found)):
        output.answer(f"\n{paragraph}")


def _within(limit: Limit) -> str:
    seconds = limit.window_s
    window = "any window" if math.isinf(seconds) else f"a window of at most {seconds * 1e3:g} ms"
    beyond = "" if limit.reach == "any" else f", if the device may reach {reach.LEVELS[limit.reach][0]}"
    return f"with {window if seconds else 'no window'}{beyond}"


def _costs(field: Field) -> dict[str, str]:
    """Gives each metric that is set against the baseline, by its heading."""
    headings = dict.fromkeys(counts.COSTS, "Instructions") | {"cpu_percent": "CPU"}
    return {f"{headings.get(name, 'Rate')} against {field.base}": name for name in field.metrics}


def _ratio(field: Field, candidate: Candidate, metric: str) -> str:
    return str(field.against(field.base, candidate, metric) or "not measured")


def _facts(field: Field, candidate: Candidate) -> list[tuple[str, str]]:
    runs = candidate.runs
    factor, unit = labels.unit(field.metric, runs[field.metric])
    return [
        (unit, f"{table.rounded(candidate.median(field.metric) / factor)}, the median of {len(runs)} runs"),
        *((heading, _ratio(field, candidate, metric)) for heading, metric in _costs(field).items()),
        *(
            (labels.AXES[name], table.rounded(candidate.median(name)))
            for name in ranking.IOTLB_METRICS
            if runs[name].notna().any()
        ),
        ("Window", f"{candidate.window} ({candidate.window.source})"),
        ("Reach", f"{candidate.reach} ({candidate.reach.source})"),
        ("Kernel", candidate.kernel),
        ("Boot parameters", candidate.command_line),
    ]


def _print_others(field: Field, heading: str, candidates: list[Candidate]) -> None:
    if not candidates:
        return
    costs = _costs(field)
    rows = [
        (
            candidate.label,
            *(_ratio(field, candidate, metric) for metric in costs.values()),
            candidate.window,
            candidate.reach,
            "needed" if candidate.needs_patches else "none",
        )
        for candidate in candidates
    ]
    output.answer(f"\n{heading}\n")
    output.print_table([("Variant", *costs, "Window", "Reach", "Patches"), *rows])


def _closing_words(found: Advice) -> Iterator[str]:
    field = found.field
    if found.ties:
        yield "Ties allow for all comparisons at once; the intervals do not. More runs can break a tie."
    yield " ".join(found.passed_over)
    if differences := in_force.unasked_differences(field.selection.runs):
        yield f"The runs differ in {words.listed(differences)}."
    if others := field.selection.other_testbeds:
        yield f"The rates on {', '.join(others)} are left out; --results can name one campaign."
    yield " ".join([*field.notes, found.on_fast_nics]).strip()
    if kind := clocks.kinds(field.selection.runs):
        cautions = " ".join(map(words.sentence, field.on_times))
        yield f"These results are {kind}. {cautions} So measure on your own server."
