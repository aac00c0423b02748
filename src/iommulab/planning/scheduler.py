"""Puts the runs of some goals in order. docs/planning.md gives the same rule.

1. The goals of one rank form a batch, which is finished before the next begins.
2. A batch has a round for each repetition, and a round takes up each boot that the batch needs.
3. Each round begins on the running boot if it can, and otherwise goes back the way that the last one came.
4. Configurations that share a boot take turns on it, and another begins each repetition.
5. Under a deadline, each goal in turn is taken if the plan still fits with it.
"""

import bisect
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from iommulab.planning import plan
from iommulab.planning.goals import Goal, runs_of
from iommulab.planning.plan import PlannedRun, Step
from iommulab.testbeds.base import Testbed
from iommulab.testbeds.config import BootConfig


class _Sharing(IntEnum):
    """How configurations follow each other on one boot. Rounds turn at the last, where that spares a boot."""

    NOT_AT_ALL = 0
    AS_GUESTS = 1
    BY_SWITCHING = 2


class _Boot(NamedTuple):
    sharing: _Sharing
    name: object


@dataclass(frozen=True)
class Scheduler:
    testbed: Testbed
    rounds: int | None = None  # with fewer than the repetitions, several of those share a round
    boot_each_variant: bool = False

    def steps(self, goals: Sequence[Goal], last: BootConfig | None = None) -> list[Step]:
        """Gives each run of these goals a place. `last` is the configuration that the DUT is in."""
        steps: list[Step] = []
        planned: set[object] = set()
        for _, of_rank in itertools.groupby(goals, key=lambda goal: goal.rank):
            if batch := [run for run in runs_of(of_rank) if run.key not in planned]:
                planned.update(run.key for run in batch)
                steps += self._batch(batch, steps[-1].config if steps else last)
        return steps

    def within(
        self,
        seconds: float,
        candidates: Sequence[Goal],
        price: Callable[[list[Step]], float],
        last: BootConfig | None = None,
    ) -> list[Goal]:
        """Takes each of the candidates in turn, if its steps still fit. `price` gives a plan's seconds."""
        chosen: list[Goal] = []

        def seconds_with(count: int) -> float:
            return price(self.steps([*chosen, *candidates[:count]], last))

        while True:
            # Pricing a plan is slow, so what cannot fit even with no boot is left out unpriced.
            planned, room = {run.key for run in runs_of(chosen)}, seconds - seconds_with(0)
            candidates = [
                goal for goal in candidates if 0 < goal.seconds_beyond(planned, self.testbed) <= room
            ]
            if not candidates:
                return chosen
            fitting = 0
            if seconds_with(1) <= seconds:
                fitting = bisect.bisect(range(2, len(candidates) + 1), seconds, key=seconds_with) + 1
            chosen += candidates[:fitting]
            candidates = candidates[fitting + 1 :]

    def may_switch(self, first: BootConfig, second: BootConfig) -> bool:
        """Whether a switch takes the DUT from one of these to the other."""
        shares_boot = first.switch_group is not None and first.switch_group == second.switch_group
        return shares_boot and first != second and not self.boot_each_variant

    def _batch(self, runs: list[PlannedRun], last: BootConfig | None) -> Iterator[Step]:
        repetitions = max(run.repetition for run in runs)
        rounds = min(self.rounds or repetitions, repetitions)
        visits: dict[tuple[int, _Boot], list[PlannedRun]] = defaultdict(list)
        for run in runs:
            number = math.ceil(run.repetition * rounds / repetitions)
            visits[number, self._boot_of(run.config, plan.needs_fresh_boot(run))].append(run)
        boots = sorted(dict.fromkeys(boot for _, boot in visits), key=lambda boot: boot.sharing)
        for number in range(1, rounds + 1):
            if last and (running := self._boot_of(last)).sharing:
                boots.sort(key=lambda boot: boot != running)
            for boot in boots:
                for step in _turns(number, boot, visits[number, boot]):
                    last = step.config
                    yield step
            boots.reverse()

    def _boot_of(self, config: BootConfig, is_fresh: bool = False) -> _Boot:
        if config.rules.keeps_host:
            return _Boot(_Sharing.AS_GUESTS, config.machine)
        if config.switch_group and not is_fresh and not self.boot_each_variant:
            return _Boot(_Sharing.BY_SWITCHING, config.switch_group)
        return _Boot(_Sharing.NOT_AT_ALL, config)


def _turns(number: int, boot: _Boot, runs: list[PlannedRun]) -> Iterator[Step]:
    """Gives the steps of one boot in one round. On a shared boot, each repetition has a domain or guest."""
    by_turn: dict[int, dict[BootConfig, list[PlannedRun]]] = defaultdict(lambda: defaultdict(list))
    for run in sorted(runs, key=lambda run: (run.repetition, run.position)):
        by_turn[run.repetition if boot.sharing else 1][run.config].append(run)
    for repetition, by_config in by_turn.items():
        configs, first = list(by_config), (repetition - 1) % len(by_config)
        for config in configs[first:] + configs[:first]:
            ordered = plan.in_order_for_a_boot(by_config[config])
            yield Step(number, config, ordered, may_switch=boot.sharing == _Sharing.BY_SWITCHING)
