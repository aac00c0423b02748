from argparse import Namespace
from typing import Any

from iommulab import plan, text, variables
from iommulab.cli import output
from iommulab.cli.sweep import Sweep, prepare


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
    boots = [(boot["round"], boot["label"], boot["kernel"], boot["runs"]) for boot in summary["boots"]]
    output.print_table([("round", "variant", "kernel", "runs"), *boots])
    print()
    for point in summary["not_measurable"]:
        print(f"not measurable: {point['experiment']} {point['point']}: {point['reason']}")
    print(f"builds: {', '.join(summary['builds']) or 'none'}")
    print(
        f"{summary['testbed']}, {summary['scale']} scale: {summary['runs']} runs on {len(boots)} boots, "
        f"about {text.duration(summary['seconds'])} when none is stored yet"
    )
    return 0


def _summarise(sweep: Sweep) -> dict[str, Any]:
    testbed = sweep.testbed
    steps = plan.keep(sweep.steps, lambda run: not testbed.obstacle(run.variables))
    return {
        "testbed": testbed.name,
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
                "runs": len(s.runs),
            }
            for s in steps
        ],
        "not_measurable": [
            {"experiment": e.name, "point": variables.label(point, e.swept), "reason": reason}
            for e in sweep.experiments
            for point in e.points
            if (reason := testbed.obstacle(point))
        ],
        "builds": testbed.pending_builds(sweep.kernels),
        "runs": sum(len(step.runs) for step in steps),
        "seconds": round(plan.seconds(steps, testbed)),
    }
