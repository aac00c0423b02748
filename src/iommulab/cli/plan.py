import math
import time
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from iommulab.cli import output, plan_text
from iommulab.cli.sweep import request, warn_if_long
from iommulab.model.point import label
from iommulab.planning import needs, pair_plans, plan, rehearsal
from iommulab.planning.needs import Need
from iommulab.planning.pair_plans import PairPlan
from iommulab.planning.sweep import Plan, name_of, prepare

_LARGER_CONTROLLERS = (8, 16)  # in cores


def main(options: Namespace) -> int:
    seconds = options.deadline.timestamp() - time.time() if options.deadline else math.inf
    with prepare(request(options)) as planned:
        by_pair = pair_plans.of(planned, seconds)
        summary = _summarise(planned, by_pair)
        warn_if_long(options, planned, by_pair)
    if options.json:
        output.print_json(summary)
    elif options.rehearse:
        plan_text.show_rehearsal(summary, options.boots)
    else:
        plan_text.show(summary, options.details, options.boots)
    return 0


def _summarise(planned: Plan, by_pair: list[PairPlan]) -> dict[str, Any]:
    testbed = planned.testbed
    steps = [step for part in by_pair for step in part.steps]
    settings = dict.fromkeys(step.config.rules for step in steps)
    of_settings = [build for setting in settings for build in setting.pending_builds()]
    longest = max(by_pair, key=lambda part: part.seconds)
    return {
        "testbed": name_of(planned.pairs),
        "pairs": [
            {
                "name": part.pair.inventory.label or testbed.name,
                "experiments": sorted(plan.count(part.steps)),
            }
            for part in by_pair
        ],
        "scale": planned.scale,
        "experiments": _experiments(planned, steps),
        "boots": [boot for part in by_pair for boot in _boots(part)],
        "reboots": max(part.reboots for part in by_pair),
        "not_measurable": [
            {"experiment": experiment.name, "point": label(point, experiment.swept), "reason": reason}
            for experiment in planned.experiments
            for point in experiment.points
            if (reason := planned.obstacles[plan.point_key(experiment.name, point)])
        ],
        "builds": list(dict.fromkeys([*testbed.pending_builds(plan.kernels_to_build(steps)), *of_settings])),
        "runs": plan.count(steps).total(),
        "runs_left_out": plan.count(planned.steps).total() - plan.count(steps).total(),
        "seconds": round(longest.seconds),
        "seconds_by_cores": _on_other_controllers(planned),
        "build_seconds": round(longest.build_seconds),
        "rehearsal": _rehearsal(longest.rehearsal(planned.scheduler)),
        "learnt_from_runs": max(pair.estimates.learnt_from_runs for pair in planned.pairs),
        "notes": planned.notes,
        "assumptions": testbed.assumptions,
        **_results("figures", planned.figures, planned, steps),
        **_results("claims", planned.claims, planned, steps),
    }


def _on_other_controllers(planned: Plan) -> dict[int, int]:
    """Gives the whole plan's time with more cores, if those would take on some of its experiments."""
    if not planned.testbed.is_simulated or len(planned.experiments) == 1:
        return {}
    return {cores: round(pair_plans.seconds_on(cores, planned)) for cores in _LARGER_CONTROLLERS}


def _rehearsal(part: PairPlan) -> dict[str, Any]:
    """Describes a rehearsal. Its seconds are those until it ends, with its builds."""
    seconds = part.seconds - part.pair.estimates.closing_seconds if part.steps else 0
    return {"kinds": list(map(str, rehearsal.kinds_in(part.steps))), "seconds": round(seconds)}


def _experiments(planned: Plan, steps: list[plan.Step]) -> list[dict[str, Any]]:
    """Describes each experiment. Its seconds are those of its runs, with their part of each shared boot."""
    seconds: dict[str, float] = defaultdict(float)
    last = None
    for step in steps:
        starting = plan.start_seconds(step, planned.testbed, last) / len(step.runs)
        for run in step.runs:
            seconds[run.experiment.name] += plan.run_seconds(run, planned.testbed) + starting
        last = step.config
    runs: Counter[str] = plan.count(steps)
    return [
        {
            "name": experiment.name,
            "points": len(experiment.points),
            "repetitions": experiment.repetitions,
            "sweep": {name: experiment.values[name] for name in experiment.swept},
            "runs": runs[experiment.name],
            "seconds": round(seconds[experiment.name]),
        }
        for experiment in planned.experiments
    ]


def _boots(part: PairPlan) -> list[dict[str, Any]]:
    boots, last, elapsed = [], None, part.pair.estimates.opening_seconds + part.build_seconds
    for step in part.steps:
        elapsed += plan.seconds([step], part.pair, last)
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


def _results(kind: str, listed: Sequence[Need], planned: Plan, steps: list[plan.Step]) -> dict[str, Any]:
    """Names the figures or claims that will be complete, be left out, or cannot be had."""
    asked = [need for need in listed if planned.names.include(need.id, need.experiments) or _is_a_bonus(need)]
    complete = needs.completed_by(planned.steps, asked)
    in_time = needs.completed_by(steps, asked)
    return {
        kind: in_time,
        f"{kind}_left_out": [name for name in complete if name not in in_time],
        f"{kind}_impossible": {need.id: need.obstacle for need in asked if need.obstacle},
    }


def _is_a_bonus(need: Need) -> bool:
    """Whether the runs for one result may complete this one too, though it was not asked for."""
    return bool(need.points) and not need.obstacle
