"""Spares the boot or switch of a short step, by giving its runs to an earlier step that is like it."""

from collections.abc import Sequence
from dataclasses import replace

from iommulab.planning import plan
from iommulab.planning.plan import Step
from iommulab.testbeds.base import Testbed

_RUNS_FOR_EACH_START = 8  # in time. Longer steps would hold up more valuable ones for little gain


def folded(steps: Sequence[Step], testbed: Testbed, urgent: int) -> list[Step]:
    """The first `urgent` steps take no more runs, but for those of guests, whose boots cost the most."""
    kept: list[Step] = []
    places: dict[object, int] = {}
    # Those then take long, so the other urgent steps go before them.
    steps = [*sorted(steps[:urgent], key=lambda step: step.config.has_guest), *steps[urgent:]]
    for number, step in enumerate(steps):
        kind = step.config, frozenset(run.repetition for run in step.runs)
        if any(map(plan.needs_fresh_boot, step.runs)):
            kept.append(step)
        elif kind in places and _is_short(step, testbed):
            earlier = kept[places[kind]]
            kept[places[kind]] = replace(earlier, runs=plan.in_order_for_a_boot([*earlier.runs, *step.runs]))
        else:
            if number >= urgent or step.config.has_guest:
                places[kind] = len(kept)
            kept.append(step)
    return kept


def _is_short(step: Step, testbed: Testbed) -> bool:
    running = sum(plan.run_seconds(run, testbed) for run in step.runs)
    return running <= _RUNS_FOR_EACH_START * plan.start_seconds(step, testbed, last=step.config)
