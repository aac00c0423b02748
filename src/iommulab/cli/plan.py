import math
import time
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from iommulab.cli import output, plan_text
from iommulab.cli.sweep import prepare, warn_if_long
from iommulab.model.point import label
from iommulab.planning import forecast, plan
from iommulab.planning.forecast import Share
from iommulab.planning.needs import Need
from iommulab.planning.sweep import RankedSweep, name_of


def main(options: Namespace) -> int:
    seconds = options.deadline.timestamp() - time.time() if options.deadline else math.inf
    with prepare(options) as sweep:
        shares = forecast.shares(sweep, seconds)
        summary = _summarise(sweep, shares)
        warn_if_long(options, sweep, shares)
    if options.json:
        output.print_json(summary)
    else:
        plan_text.show(summary, options.details, options.boots)
    return 0


def _summarise(sweep: RankedSweep, shares: list[Share]) -> dict[str, Any]:
    testbed, agenda = sweep.testbed, sweep.agenda
    steps = [step for share in shares for step in share.steps]
    settings = dict.fromkeys(step.config.rules for step in steps)
    of_settings = dict.fromkeys(build for setting in settings for build in setting.pending_builds())
    longest = max(shares, key=lambda share: share.seconds)
    return {
        "testbed": name_of(sweep.pairs),
        "pairs": [
            {
                "name": share.pair.inventory.label or testbed.name,
                "experiments": sorted(plan.count(share.steps)),
            }
            for share in shares
        ],
        "scale": sweep.scale,
        "experiments": _experiments(sweep, steps),
        "boots": [boot for share in shares for boot in _boots(share)],
        "reboots": max(share.reboots for share in shares),
        "not_measurable": [
            {"experiment": e.name, "point": label(point, e.swept), "reason": reason}
            for e in sweep.experiments
            for point in e.points
            if (reason := agenda.obstacles[plan.point_key(e.name, point)])
        ],
        "builds": [*testbed.pending_builds(plan.kernels_to_build(steps)), *of_settings],
        "runs": plan.count(steps).total(),
        "runs_left_out": plan.count(sweep.measurable).total() - plan.count(steps).total(),
        "seconds": round(longest.seconds),
        "build_seconds": round(longest.build_seconds),
        "learnt_from_runs": sweep.learnt_from,
        "notes": sweep.notes,
        "assumptions": testbed.assumptions,
        **_results("figures", agenda.figures, sweep, steps),
        **_results("claims", agenda.claims, sweep, steps),
    }


def _experiments(sweep: RankedSweep, steps: list[plan.Step]) -> list[dict[str, Any]]:
    """An experiment's seconds are those of its runs, and their part of the boots that they share."""
    seconds: dict[str, float] = defaultdict(float)
    last = None
    for step in steps:
        starting = plan.start_seconds(step, sweep.testbed, last) / len(step.runs)
        for run in step.runs:
            seconds[run.experiment.name] += plan.run_seconds(run, sweep.testbed) + starting
        last = step.config
    runs: Counter[str] = plan.count(steps)
    return [
        {
            "name": e.name,
            "points": len(e.points),
            "repetitions": e.repetitions,
            "sweep": {name: e.values[name] for name in e.swept},
            "runs": runs[e.name],
            "seconds": round(seconds[e.name]),
        }
        for e in sweep.experiments
    ]


def _boots(share: Share) -> list[dict[str, Any]]:
    boots, last, elapsed = [], None, share.pair.opening_seconds + share.build_seconds
    for step in share.steps:
        elapsed += plan.seconds([step], share.pair, last)
        boots.append(
            {
                "round": step.round,
                "variant": step.config.variant.name,
                "label": step.config.label,
                "kernel": step.config.kernel,
                "setting": step.config.setting,
                "runs": len(step.runs),
                "switched": plan.is_switch(step, last),
                "experiments": list(plan.count([step])),
                "done_after_seconds": round(elapsed),
            }
        )
        last = step.config
    return boots


def _results(kind: str, needs: Sequence[Need], sweep: RankedSweep, steps: list[plan.Step]) -> dict[str, Any]:
    """The figures or claims that will be complete, that the deadline leaves out, and that cannot be had."""
    needs = [need for need in needs if sweep.names.include(need.id, need.experiments) or _is_a_bonus(need)]
    complete = sweep.agenda.completed_by(sweep.measurable, needs)
    in_time = sweep.agenda.completed_by(steps, needs)
    return {
        kind: in_time,
        f"{kind}_left_out": [name for name in complete if name not in in_time],
        f"{kind}_impossible": {need.id: need.obstacle for need in needs if need.obstacle},
    }


def _is_a_bonus(need: Need) -> bool:
    """The runs for one result may complete others that were not asked for."""
    return bool(need.points) and not need.obstacle
