from argparse import Namespace
from collections import Counter
from typing import Any

from iommulab.campaign import assignment, scheduler
from iommulab.cli import output
from iommulab.cli.sweep import prepare
from iommulab.model.point import label
from iommulab.planning import plan
from iommulab.planning.sweep import Sweep
from iommulab.support import text
from iommulab.testbeds.unopened import Testbed


def main(options: Namespace) -> int:
    with prepare(options) as sweep:
        summary = _summarise(sweep)
    if options.json:
        output.print_json(summary)
        return 0
    rows = [
        (
            e["name"],
            e["points"],
            e["repetitions"],
            " ".join(f"{n}={','.join(map(str, v))}" for n, v in e["sweep"].items()),
        )
        for e in summary["experiments"]
    ]
    output.print_table([("experiment", "points", "repetitions", "sweep"), *rows])
    print()
    boots = [
        (boot["round"], boot["label"], boot["kernel"], boot["runs"], "switch" if boot["switched"] else "boot")
        for boot in summary["boots"]
    ]
    output.print_table([("round", "variant", "kernel", "runs", "by"), *boots])
    print()
    for point in summary["not_measurable"]:
        print(f"not measurable: {point['experiment']} {point['point']}: {point['reason']}")
    if len(summary["pairs"]) > 1:
        for pair in summary["pairs"]:
            print(f"{pair['name']}, if the pairs are identical: {', '.join(pair['experiments']) or 'spare'}")
    print(f"builds: {', '.join(summary['builds']) or 'none'}")
    print(
        f"{summary['testbed']}, {summary['scale']} scale: {summary['runs']} runs on {len(boots)} boots "
        f"and switches, with {summary['reboots']} reboots of the machine, "
        f"about {text.duration(summary['seconds'])} when none is stored yet"
    )
    return 0


def _summarise(sweep: Sweep) -> dict[str, Any]:
    testbed = sweep.testbed
    obstacles = {
        frozenset(point.items()): testbed.obstacle(point) for e in sweep.experiments for point in e.points
    }
    steps = plan.keep(sweep.steps, lambda run: not obstacles[frozenset(run.variables.items())])
    labels = [pair.inventory.label for pair in sweep.pairs]
    shares = assignment.assign(
        assignment.seconds_by_group(sweep.steps, testbed), {label: Counter() for label in labels}
    )
    own_steps = [assignment.steps_of(steps, shares[label]) for label in labels]
    settings = dict.fromkeys(step.config.rules for step in steps)
    of_settings = dict.fromkeys(build for setting in settings for build in setting.pending_builds())
    return {
        "testbed": scheduler.name_of(sweep.pairs),
        "pairs": [
            {"name": label or testbed.name, "experiments": sorted(plan.count(own))}
            for label, own in zip(labels, own_steps, strict=True)
        ],
        "scale": sweep.scale,
        "experiments": [
            {
                "name": e.name,
                "points": len(e.points),
                "repetitions": e.repetitions,
                "sweep": {name: e.values[name] for name in e.swept},
            }
            for e in sweep.experiments
        ],
        "boots": [
            {
                "round": s.round,
                "variant": s.config.variant.name,
                "label": s.config.label,
                "kernel": s.config.kernel,
                "setting": s.config.setting,
                "runs": len(s.runs),
                "switched": plan.is_switch(s, own[index - 1].config if index else None),
            }
            for own in own_steps
            for index, s in enumerate(own)
        ],
        "reboots": max(map(_reboots, own_steps, sweep.pairs)),
        "not_measurable": [
            {"experiment": e.name, "point": label(point, e.swept), "reason": reason}
            for e in sweep.experiments
            for point in e.points
            if (reason := obstacles[frozenset(point.items())])
        ],
        "builds": [*testbed.pending_builds(sweep.kernels), *of_settings],
        "runs": sum(len(step.runs) for step in steps),
        "seconds": round(
            testbed.opening_seconds + max(map(plan.seconds, own_steps, sweep.pairs)) + testbed.closing_seconds
        ),
    }


def _reboots(steps: list[plan.Step], testbed: Testbed) -> int:
    planned = plan.reboots(steps)
    return planned + testbed.own_reboots if planned else 0
