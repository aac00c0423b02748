"""Turns goals into steps. Goals that need the same boots form a batch, which is finished before the next."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from iommulab.planning import folding, plan
from iommulab.planning.goals import ANSWER, CLAIMS, HEADLINES, Goal
from iommulab.planning.plan import PlannedRun, Step
from iommulab.testbeds.base import Testbed
from iommulab.testbeds.config import BootConfig

# A batch joins an earlier one on the same boots, if that holds the rest up for no more of the whole plan.
_SHARE_THAT_MAY_JOIN = 1 / 30
# On one boot, goals are finished in groups. A group's runs last at least as long as so many switches, and
# so many times as long as its own.
_LEAST_SWITCHES, _RUNS_FOR_EACH_SWITCH = 45, 20

# In the order of a round. Only the first kind needs a reboot for each repetition.
_OWN, _HOST_OF_GUESTS, _SWITCHING = range(3)


class _Boot(NamedTuple):
    """Runs that share this can follow each other with no reboot."""

    kind: int
    name: object


@dataclass(eq=False)
class _Batch:
    tier: int
    boots: dict[_Boot, BootConfig]  # each with one of its configurations
    parts: list[tuple[int, list[PlannedRun]]] = field(default_factory=list)  # each goal's rank and new runs
    seconds: float = 0
    goals: int = 1  # of its own tier

    def take(self, other: "_Batch") -> None:
        self.boots |= other.boots
        self.parts = sorted([*self.parts, *other.parts], key=lambda part: part[0])
        self.seconds += other.seconds
        self.goals += other.goals if other.tier == self.tier else 0


@dataclass(frozen=True)
class Batcher:
    testbed: Testbed
    rounds: int
    boot_each_variant: bool = False

    def steps(self, goals: Sequence[Goal], last: BootConfig | None = None) -> list[Step]:
        """`last` is the configuration that the DUT is in."""
        steps: list[Step] = []
        running, urgent = self._boot_for(last) if last else None, 0
        for batch in sorted(self._joined(self._batches(goals)), key=self._value):
            for number, boot, parts in self._visits(batch, running):
                steps += self._steps_on(number, boot, parts)
                running = boot
            urgent = len(steps) if batch.tier < CLAIMS else urgent
        # An emulator's times are not judged, so there the sides of a claim need not be near each other.
        if self.testbed.counts_instructions:
            steps = folding.folded(steps, self.testbed, urgent)
        return [replace(step, place=place) for place, step in enumerate(steps)]

    def _boot_for(self, config: BootConfig, is_fresh: bool = False) -> _Boot:
        if config.rules.keeps_host:
            return _Boot(_HOST_OF_GUESTS, config.hypervisor)
        if config.switch_group and not is_fresh and not self.boot_each_variant:
            return _Boot(_SWITCHING, config.switch_group)
        return _Boot(_OWN, (config, is_fresh))

    def _boot_of(self, run: PlannedRun) -> _Boot:
        return self._boot_for(run.config, plan.needs_fresh_boot(run))

    def _batches(self, goals: Sequence[Goal]) -> list[_Batch]:
        batches: list[_Batch] = []
        planned: set[object] = set()
        for rank, goal in enumerate(goals):
            if not (new := [run for run in goal.runs if run.key not in planned]):
                continue
            planned.update(run.key for run in new)
            boots = {self._boot_of(run): run.config for run in goal.runs}
            batch = _Batch(
                goal.tier, boots, [(rank, new)], sum(plan.run_seconds(r, self.testbed) for r in new)
            )
            for other in [other for other in batches if other.tier == goal.tier and _belong(other, batch)]:
                batches.remove(other)
                batch.take(other)
            batches.append(batch)
        return batches

    def _joined(self, batches: list[_Batch]) -> list[_Batch]:
        """A short batch joins one that has its boots anyway, in its own tier or else in the one before."""
        share = _SHARE_THAT_MAY_JOIN * sum(map(self._seconds, batches))
        for tiers_back in (0, 1):
            kept: list[_Batch] = []
            for batch in sorted(batches, key=lambda batch: (batch.tier, -len(batch.boots))):
                tier = batch.tier - tiers_back
                hosts = [own for own in kept if own.tier == tier and own.boots.keys() >= batch.boots.keys()]
                # The first answers must come early, so they take only one of the two reasons.
                spared = self._boot_seconds(batch)
                longest = {ANSWER: spared, HEADLINES: share}.get(tier) if tiers_back else None
                if hosts and self._seconds(batch) <= (longest or max(spared, share)):
                    hosts[0].take(batch)
                else:
                    kept.append(batch)
            batches = kept
        return batches

    def _seconds(self, batch: _Batch) -> float:
        """Roughly, and without its reboots."""
        starts = {(run.config, run.repetition) for _, runs in batch.parts for run in runs}
        return batch.seconds + len(starts) * self.testbed.switch_seconds

    def _boot_seconds(self, batch: _Batch) -> float:
        rounds = self._rounds(batch)
        return sum(
            plan.boot_seconds(config, self.testbed) * (rounds if boot.kind == _OWN else 1)
            for boot, config in batch.boots.items()
        )

    def _rounds(self, batch: _Batch) -> int:
        return min(self.rounds, max(run.repetition for _, runs in batch.parts for run in runs))

    def _value(self, batch: _Batch) -> tuple[int, float]:
        if batch.tier < CLAIMS:
            return batch.tier, batch.parts[0][0]
        return batch.tier, (self._seconds(batch) + self._boot_seconds(batch)) / batch.goals

    def _visits(
        self, batch: _Batch, running: _Boot | None
    ) -> Iterator[tuple[int, _Boot, list[list[PlannedRun]]]]:
        """Rounds go there and back, so that neither side is always first, and one boot serves two rounds.

        A host of guests is booted once, in the middle, since each of its guests is a boot of its own.
        """
        rounds = self._rounds(batch)
        visits: dict[tuple[int, _Boot], dict[int, list[PlannedRun]]] = defaultdict(lambda: defaultdict(list))
        for rank, runs in batch.parts:
            for run in runs:
                boot, number = self._boot_of(run), min(run.repetition, rounds)
                if boot.kind == _HOST_OF_GUESTS or (boot.kind == _SWITCHING and len(batch.boots) == 1):
                    number = rounds // 2 + 1
                visits[number, boot][rank].append(run)
        order = sorted(batch.boots, key=lambda boot: boot.kind)
        if running == order[-1] and order[-1].kind == _SWITCHING:
            order.reverse()
        for number in sorted({number for number, _ in visits}):
            yield from ((number, b, list(visits[number, b].values())) for b in order if (number, b) in visits)
            order.reverse()

    def _steps_on(self, number: int, boot: _Boot, parts: list[list[PlannedRun]]) -> Iterator[Step]:
        if boot.kind == _OWN:
            runs = [run for own in parts for run in own]
            yield Step(number, runs[0].config, plan.in_order_for_a_boot(runs))
            return
        for runs in self._groups(parts):
            by_repetition: dict[int, dict[BootConfig, list[PlannedRun]]] = defaultdict(
                lambda: defaultdict(list)
            )
            for run in runs:
                by_repetition[run.repetition][run.config].append(run)
            for repetition, by_config in sorted(by_repetition.items()):
                for config in plan.rotated(list(by_config), repetition - 1):
                    own = plan.in_order_for_a_boot(by_config[config])
                    yield Step(min(repetition, self.rounds), config, own, may_switch=boot.kind == _SWITCHING)

    def _groups(self, parts: list[list[PlannedRun]]) -> Iterator[list[PlannedRun]]:
        group: list[PlannedRun] = []
        switches: set[object] = set()
        seconds = 0.0
        for runs in parts:
            group += runs
            switches.update((run.config, run.repetition) for run in runs)
            seconds += sum(plan.run_seconds(run, self.testbed) for run in runs)
            least = max(_LEAST_SWITCHES, _RUNS_FOR_EACH_SWITCH * len(switches))
            if seconds >= least * self.testbed.switch_seconds:
                yield group
                group, switches, seconds = [], set(), 0
        yield group


def _belong(one: _Batch, other: _Batch) -> bool:
    """Whether they need the same boots, or share one that takes a reboot for each repetition."""
    shared = one.boots.keys() & other.boots.keys()
    return one.boots.keys() == other.boots.keys() or any(boot.kind == _OWN for boot in shared)
