import math
from argparse import Namespace

from iommulab.cli import output, results
from iommulab.support.errors import InputError, LabError, unknown
from iommulab_analysis import advice, counted, exposure, reach, table
from iommulab_analysis.advice import Advice, Candidate
from iommulab_analysis.figures import labels
from iommulab_analysis.results import Results


def main(options: Namespace) -> int:
    stored = Results(results.locate_all(options.results))
    fixed = {}
    for option in options.set:
        name, _, value = option.partition("=")
        fixed[name] = results.stored_value(stored, name, value)
    field = advice.field_of(stored, _workload(stored, options.workload), fixed)
    if not field.candidates:
        raise InputError(field.selection.why_empty)
    found = advice.advise(field, options.max_window, options.max_reach)
    if not found.best:
        raise LabError(_why_none(found))
    if options.json:
        output.print_json(
            {"max_window_s": table.finite(options.max_window), "max_reach": options.max_reach}
            | found.as_record()
        )
    else:
        _print(found, found.best, options.max_window, options.max_reach)
    return 0


def _why_none(found: Advice) -> str:
    windows = ", ".join(f"{own.label}: {own.window} and {own.reach.level}" for own in found.excluded)
    remedy = "see 'iommulab run exposure'"
    if all(own.window.stays_mapped for own in found.excluded):
        remedy = (
            f"{found.excluded[0].window.source}. The device can always write to them, whatever the variant. "
            "'iommulab run exposure --set RX_REMAP=on' measures a driver that unmaps them"
        )
    return f"no measured variant is known to be within that limit ({windows}); {remedy}"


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


def _print(found: Advice, best: Candidate, limit_s: float, widest_reach: str) -> None:
    field = found.field
    factor, unit = labels.unit(field.metric, best.runs[field.metric])
    within = (
        "whatever its window" if math.isinf(limit_s) else f"with a window of at most {limit_s * 1e3:g} ms"
    )
    if widest_reach != "any":
        within += f", if the device may reach {reach.LEVELS[widest_reach][0]}"
    merit = (
        "measured variant that takes the fewest instructions"
        if field.is_counted
        else "fastest measured variant"
    )
    output.answer(f"{best.label} is the {merit} {within}.\n")
    rate, cpu = ("work", "instructions") if field.is_counted else ("rate", "CPU")

    def against_off(own: Candidate, metric: str) -> str:
        return str(found.against_off(own, metric, found.base) or "not measured")

    kernel = (
        "needs iommulab's patches (KERNEL=lab)" if best.needs_patches else "mainline; it needs no patches"
    )
    device = " iommu_lab.device=PCI_ADDRESS" if best.needs_patches else ""
    point = " ".join(f"{name}={value}" for name, value in field.point.items())
    output.print_table(
        [
            ("Workload", f"{field.selection.experiment} {point}"),
            ("Testbed", field.selection.testbed),
            (
                unit,
                f"{table.rounded(best.median(field.metric) / factor)}, the median of {len(best.runs)} runs",
            ),
            (f"{rate.capitalize()} against {found.base}", against_off(best, field.metric)),
            (f"{cpu[0].upper()}{cpu[1:]} against {found.base}", against_off(best, field.cpu_metric)),
            *(
                (labels.AXES[name], table.rounded(best.median(name)))
                for name in counted.BESIDE
                if field.is_counted and best.runs[name].notna().any()
            ),
            ("Window", f"{best.window} ({best.window.source})"),
            ("Reach", f"{best.reach} ({best.reach.source})"),
            ("Kernel", kernel),
            ("Boot parameters", best.parameters + device),
        ]
    )
    for heading, candidates in (
        (f"The data cannot tell these from {best.label}:", found.ties),
        ("These are faster, but not known to be within the limit:", found.excluded),
    ):
        if candidates:
            output.answer(f"\n{heading}\n")
            rows = [
                (
                    own.label,
                    against_off(own, field.metric),
                    against_off(own, field.cpu_metric),
                    own.window,
                    own.reach,
                    "needed" if own.needs_patches else "none",
                )
                for own in candidates
            ]
            output.print_table(
                [
                    (
                        "variant",
                        f"{rate} against {found.base}",
                        f"{cpu} against {found.base}",
                        "window",
                        "reach",
                        "patches",
                    ),
                    *rows,
                ]
            )
    if mapped := next((own for own in field.candidates if own.window.stays_mapped), None):
        print(f"\nUnder {mapped.label}, {mapped.window.source}. The device can always write to them.")
    if found.ties:
        print("\nTies allow for all comparisons at once; the intervals do not. More runs can break a tie.")
    if others := field.selection.other_testbeds:
        output.answer(f"\nThe rates on {', '.join(others)} are left out; --results can name one campaign.")
    if field.is_counted:
        print(f"\nThese counts are emulated: {counted.WAIT_LEFT_OUT}. So measure on your own server.")
    elif field.selection.runs.emulated.any():
        print("\nThese results are emulated. They show at most a direction, so measure on your own server.")
