"""Shares runs among identical pairs. Servers get whole experiments, so that no comparison spans two."""

import functools
import threading
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from iommulab.planning import plan
from iommulab.planning.goals import Goal, narrowed
from iommulab.planning.plan import PlannedRun, Step
from iommulab.testbeds.base import Testbed
from iommulab_analysis.catalogue import figure_list


@functools.cache
def group_of(experiment: str) -> str:
    """Names the experiments that one figure draws together, and that one pair therefore measures."""
    drawn_with = (
        entry.experiments for entry in figure_list.entries().values() if experiment in entry.experiments
    )
    return max(drawn_with, key=len, default=[experiment])[0]


@dataclass(frozen=True)
class Groups:
    """Says which runs stay on one pair. Those that it does not list stay with their experiment."""

    listed: Mapping[object, str] = field(default_factory=dict)  # by the run's key

    @classmethod
    def for_pairs(cls, steps: Sequence[Step], pairs: Sequence[Testbed], has_deadline: bool) -> "Groups":
        """Simulated pairs cannot differ, so each boot goes to the one that is free first.

        A deadline would then leave goals half done, since each pair chooses for itself what fits.
        """
        if len(pairs) == 1 or not pairs[0].is_simulated or has_deadline:
            return cls()
        busy = {f"part {number + 1} of the runs": 0.0 for number in range(len(pairs))}
        listed: dict[object, str] = {}
        even_share = plan.seconds(steps, pairs[0]) / len(pairs)
        for of_boot in plan.by_boot(steps):
            # A boot that is too long for one pair is shared by experiment.
            is_too_long = plan.seconds(of_boot, pairs[0]) > even_share
            for part in cls()._divided(of_boot).values() if is_too_long else [of_boot]:
                group = min(busy, key=busy.__getitem__)
                busy[group] += plan.seconds(part, pairs[0])
                listed |= {run.key: group for step in part for run in step.runs}
        return cls(listed)

    def of(self, run: PlannedRun) -> str:
        return self.listed.get(run.key) or group_of(run.experiment.name)

    def goals_of(self, goals: Iterable[Goal], groups: Collection[str]) -> list[Goal]:
        return narrowed(goals, lambda run: self.of(run) in groups)

    def seconds(self, steps: Sequence[Step], testbed: Testbed) -> dict[str, float]:
        return {group: plan.seconds(parts, testbed) for group, parts in self._divided(steps).items()}

    def _divided(self, steps: Sequence[Step]) -> dict[str, list[Step]]:
        by_group: dict[str, list[Step]] = defaultdict(list)
        for step in steps:
            runs = defaultdict(list)
            for run in step.runs:
                runs[self.of(run)].append(run)
            for group, of_group in runs.items():
                by_group[group].append(replace(step, runs=of_group))
        return by_group


def assign(seconds: Mapping[str, float], stored: Mapping[str, Counter[str]]) -> dict[str, set[str]]:
    """Gives each group to the pair that has `stored` most of it, or else to the one with the least work."""
    shares: dict[str, set[str]] = {pair: set() for pair in stored}
    begun = {group for runs in stored.values() for group in +runs}
    for group in sorted(seconds, key=lambda group: (group not in begun, -seconds[group], group)):
        ranks = {pair: (-stored[pair][group], sum(seconds[name] for name in shares[pair])) for pair in shares}
        shares[min(ranks, key=ranks.__getitem__)].add(group)
    return shares


class Assigner:
    """Hands the groups of runs to the pairs' threads. Each kind of hardware gets every group."""

    def __init__(self, pairs: Iterable[str], seconds: Mapping[str, float]) -> None:
        self._seconds, self._change = seconds, threading.Condition()
        self._awaited = set(pairs)
        self._stored: dict[str, Counter[str]] = {}
        self._waiting_groups: dict[str, set[str]] = defaultdict(set)
        self._working: set[str] = set()
        self.hardware: dict[str, str] = {}  # by pair

    def join(self, pair: str, hardware: str, stored: Counter[str]) -> None:
        """Returns when every pair has joined or left."""
        with self._change:
            self.hardware[pair], self._stored[pair] = hardware, stored
            self._arrive(pair)
            self._change.wait_for(lambda: not self._awaited)

    def next_share(self, pair: str) -> set[str]:
        """Gives a pair its next groups, or none once no pair of its kind has work to hand over."""
        with self._change:
            self._working.discard(pair)
            self._change.notify_all()
            self._change.wait_for(
                lambda: (
                    self._waiting_groups[pair]
                    or not any(
                        peer in self._working or self._waiting_groups[peer] for peer in self._peers(pair)
                    )
                )
            )
            if share := self._waiting_groups.pop(pair):
                self._working.add(pair)
            return share

    def leave(self, pair: str, unfinished: Iterable[str] = ()) -> dict[str, set[str]]:
        """Takes a pair out, and returns which other pair takes which of its groups."""
        with self._change:
            self._stored.pop(pair, None)
            self._working.discard(pair)
            self._arrive(pair)
            return self._assign(pair, {*unfinished, *self._waiting_groups.pop(pair, ())})

    def _arrive(self, pair: str) -> None:
        if self._awaited == {pair}:
            for member in {kind: member for member, kind in self.hardware.items()}.values():
                self._assign(member, self._seconds)
        self._awaited.discard(pair)
        self._change.notify_all()

    def _assign(self, like: str, groups: Iterable[str]) -> dict[str, set[str]]:
        stored = {peer: self._stored[peer] for peer in self._peers(like)}
        shares = assign({group: self._seconds[group] for group in groups}, stored) if stored else {}
        for peer, share in shares.items():
            self._waiting_groups[peer] |= share
        return {peer: share for peer, share in shares.items() if share}

    def _peers(self, pair: str) -> list[str]:
        return sorted(peer for peer in self._stored if self.hardware[peer] == self.hardware.get(pair))
