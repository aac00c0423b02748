"""Carries out a plan: boots, measures and stores, and leaves out what is stored already."""

import functools
import itertools
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from iommulab.campaign.deadline import Deadline, OutOfTimeError
from iommulab.campaign.progress import Progress
from iommulab.campaign.timetable import Promise, Timetable
from iommulab.measure.booted import BootedPair
from iommulab.measure.booter import Booter
from iommulab.measure.measurer import Measurer
from iommulab.measure.switcher import Switcher
from iommulab.npf.client import Npf
from iommulab.planning import plan
from iommulab.planning.plan import PlannedRun, Step
from iommulab.support import credentials, text, version
from iommulab.support.errors import BootError, LabError, MismatchError, NotMeasurableError, PairLostError
from iommulab.testbeds.base import OpenTestbed
from iommulab.testbeds.config import BootConfig
from iommulab_analysis.store.campaigns import CampaignWriter
from iommulab_analysis.store.records import Boot, Run

_MOST_ATTEMPTS = 3  # at a run that was disturbed, and at a boot
_MOST_DEATHS_IN_A_ROW = 3
_STEPS_ANNOUNCED = 3


@dataclass
class Tally:
    kept: int = 0  # stored by an earlier run
    left: int = 0  # at the deadline
    boots: int = 0
    statuses: Counter[str] = field(default_factory=Counter)  # of each run's last attempt
    switches: int = 0
    retried: int = 0  # failed attempts that were not a run's last
    measured: Counter[str] = field(default_factory=Counter)  # successful runs, by experiment

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(getattr(self, name) + getattr(other, name) for name in vars(self)))


class CampaignRunner:
    """Carries out steps on one pair."""

    def __init__(
        self,
        testbed: OpenTestbed,
        npf: Npf,
        store: CampaignWriter,
        progress: Progress,
        scratch: Path,
        deadline: Deadline | None = None,
        promise: Promise | None = None,
    ) -> None:
        self._promise = promise
        self._testbed, self._npf, self._store = testbed, npf, store
        self._costs = testbed.unopened
        self._progress, self._deadline = progress, deadline or Deadline()
        self._booter, self._switcher = Booter(testbed, scratch), Switcher(testbed)
        self._kernel = functools.cache(self._booter.kernel)
        self._testbed_id = text.digest(testbed.describe())
        self._points: dict[tuple[object, ...], str] = {}
        self._given_up: dict[BootConfig, dict[str, str]] = {}  # what its runs' records are to say
        self._deaths: Counter[BootConfig] = Counter()
        self._proven: set[BootConfig] = set()  # have booted in this campaign
        self._attempts: Counter[object] = Counter()  # by the run's key
        self._last_booted: BootConfig | None = None
        self.tally = Tally()
        self.unfinished: Counter[str] = Counter()  # runs, by experiment

    def pending(self, steps: Sequence[Step]) -> list[Step]:
        finished = self._store.finished()
        return plan.keep(steps, lambda run: (self.point(run), run.repetition) not in finished)

    def run(
        self,
        steps: Sequence[Step],
        on_new_results: Callable[[], object],
        until: Callable[[], object] = lambda: False,
    ) -> list[Step]:
        """`on_new_results` is called between two runs, and `until` between two boots.

        Returns the steps that were not begun because `until` came true.
        """
        pending, self._on_new_results = self.pending(steps), on_new_results
        self.unfinished = plan.count(pending)
        count, stored = self.unfinished.total(), self.tally.statuses.total()
        kept = plan.count(steps).total() - count
        self.tally.kept += kept
        measurable = plan.keep(pending, lambda run: not self._refusal(run))
        self._store_refusals(run for step in pending for run in step.runs)
        timetable = Timetable(measurable, self._costs, self._deadline, self._promise)
        self._progress.begin(plan.count(timetable.upcoming).total(), timetable.seconds_left(), kept)
        try:
            while timetable.upcoming:
                if until():
                    return timetable.not_begun()
                step = timetable.take()
                self._progress.announce(
                    list(map(str, itertools.islice(timetable.upcoming, _STEPS_ANNOUNCED)))
                )
                self._run_step(step)
                if timetable.revise():
                    self._progress.revise(plan.count(timetable.upcoming).total(), timetable.seconds_left())
        except OutOfTimeError:
            pass
        finally:
            self._booter.close()
        self.tally.left += count - (self.tally.statuses.total() - stored)
        return []

    def _store_refusals(self, runs: Iterable[PlannedRun]) -> None:
        counts: Counter[tuple[str, str]] = Counter()
        for planned in runs:
            if refusal := self._refusal(planned):
                run = self._conclude(self._record(planned, **refusal))
                counts[run.status.replace("_", " "), run.reason] += 1
        for (status, reason), count in counts.items():
            self._progress.say(f"{count} {status}: {reason}")

    def _refusal(self, planned: PlannedRun) -> dict[str, str]:
        """What the record says of a run that is not worth a boot."""
        if obstacle := self._testbed.obstacle(planned.variables):
            return {"status": "not_measurable", "reason": obstacle}
        fault = self._testbed.fault(planned.variables)
        return {"status": "failed", "reason": fault} if fault else {}

    def _run_step(self, step: Step) -> None:
        queue, config = deque(step.runs), step.config
        may_switch, failed_boots = step.may_switch and not plan.needs_fresh_boot(queue[0]), 0
        # Each good boot uses up an attempt at a run, so a DUT that keeps dying makes no endless loop.
        while queue and config not in self._given_up:
            first_run_seconds = plan.run_seconds(queue[0], self._costs)
            self._deadline.switch(self._costs, first_run_seconds)
            switched = self._switch(config) if may_switch else None
            boot, pair = switched or self._boot_in_time(config, first_run_seconds)
            may_switch = False  # what cuts a step short needs a real boot
            failed_boots = failed_boots + 1 if boot.failure else 0
            try:
                if pair and not boot.failure:
                    self._proven.add(config)
                    self._measure(queue, config, boot, pair)
                elif failed_boots == _MOST_ATTEMPTS:
                    self._given_up[config] = {"boot": boot.id, "reason": boot.failure}
                elif config not in self._given_up:
                    first = self._record(queue[0], boot=boot.id, status="failed", reason=boot.failure)
                    self._note_retry(queue[0], first)
            finally:
                if pair:
                    pair.put_back()
        for planned in queue:
            self._add(planned, self._record(planned, **{"status": "failed"} | self._given_up[config]))

    def _measure(self, queue: deque[PlannedRun], config: BootConfig, boot: Boot, pair: BootedPair) -> None:
        """Until the queue is empty, a host or its connection dies, or a run needs a boot of its own."""
        measurer = Measurer(self._testbed, self._npf, pair)
        while queue:
            planned = queue.popleft()
            with self._deadline.run(self._costs, plan.run_seconds(planned, self._costs)):
                self._progress.doing(str(planned))
                run, began = self._record(planned, boot=boot.id), time.monotonic()
                attempt = measurer.measure(planned, run)
                run.seconds = round(time.monotonic() - began, 2)
            has_failed = run.status == "failed"
            has_died = has_failed and not pair.is_on_this_boot()
            is_lost = has_died or not pair.is_connected()
            if has_died:
                run.reason = self._booter.explain(run.reason)
            if has_failed and (console := self._testbed.console()):
                attempt.raw["console"] = console
            self._attempts[planned.key] += 1
            if (
                has_failed
                and (is_lost or attempt.was_disturbed)
                and self._attempts[planned.key] < _MOST_ATTEMPTS
            ):
                self._note_retry(planned, run, attempt.raw)
                # After the other runs, when the disturbance may be over.
                ordered = plan.in_order_for_a_boot([*queue, planned])
                queue.clear()
                queue.extend(ordered)
            else:
                self._add(planned, run, attempt.raw)
            self._count_death(planned, has_died, boot)
            if not has_died and self.unfinished.total():
                self._on_new_results()
            if is_lost or (queue and plan.needs_fresh_boot(queue[0])):
                return

    def _count_death(self, planned: PlannedRun, has_died: bool, boot: Boot) -> None:
        """Gives a configuration up under which different runs keep killing a host."""
        config = planned.config
        if not has_died:
            self._deaths[config] = 0
        elif self._attempts[planned.key] == 1:
            self._deaths[config] += 1
        if self._deaths[config] == _MOST_DEATHS_IN_A_ROW:
            reason = f"a host died in {_MOST_DEATHS_IN_A_ROW} runs in a row"
            self._given_up[config] = {"boot": boot.id, "reason": reason}

    def _boot_in_time(self, config: BootConfig, first_run_seconds: float) -> tuple[Boot, BootedPair | None]:
        with self._deadline.boot(self._costs, config, first_run_seconds):
            return self._boot(config)

    def _boot(self, config: BootConfig) -> tuple[Boot, BootedPair | None]:
        self._switcher.forget()
        boot, pair = self._boot_record(config), None
        if is_switch := self._costs.only_switches and bool(config.switch_group):
            boot.asked["switched"] = True
        self._progress.say(f"{'switching to' if is_switch else 'booting'} {config}")
        try:
            pair = self._booter.boot(config)
            boot.hosts = pair.provenance()
            pair.verify(config.seen_by_linux, self._kernel(config))
            self._switcher.start_from(config, pair)
        except PairLostError as error:
            self._store.add_boot(credentials.hide_in(replace(boot, failure=str(error))))
            raise
        except LabError as error:
            boot.failure, boot.log = str(error), error.log if isinstance(error, BootError) else ""
            # Another attempt would only repeat these, unless an earlier one has succeeded.
            if isinstance(error, BootError | MismatchError) and config not in self._proven:
                self._given_up[config] = {"boot": boot.id, "reason": boot.failure}
            elif isinstance(error, NotMeasurableError):
                self._given_up[config] = {"boot": boot.id, "reason": boot.failure, "status": "not_measurable"}
            elif config.has_guest:
                boot.failure = self._booter.explain(boot.failure)
        self._store.add_boot(credentials.hide_in(boot))
        self.tally += Tally(switches=1) if is_switch else Tally(boots=1)
        self._progress.advance(plan.boot_seconds(config, self._costs, self._last_booted))
        self._last_booted = config
        return boot, pair

    def _switch(self, config: BootConfig) -> tuple[Boot, BootedPair] | None:
        """None where the configuration has to be booted after all."""
        if not self._switcher.can_reach(config):
            return None
        self._progress.say(f"switching to {config}")
        boot = self._boot_record(config)
        boot.asked["switched"] = True
        try:
            pair = self._switcher.switch(config, self._kernel(config))
        except LabError as error:
            self._progress.say(f"the switch failed: {error}")
            self._store.add_boot(credentials.hide_in(replace(boot, failure=str(error))))
            return None
        boot.hosts = pair.provenance()
        self._store.add_boot(credentials.hide_in(boot))
        self.tally.switches += 1
        self._progress.advance(self._costs.switch_seconds)
        return boot, pair

    def _boot_record(self, config: BootConfig) -> Boot:
        asked: dict[str, Any] = {
            "variant": config.variant.name,
            "parameters": config.variant.parameters,
            "kernel": config.kernel,
            "setting": config.setting,
        }
        asked |= {"proof": dict(config.variant.proof)} if config.variant.proof else {}
        return Boot(asked=asked, testbed=self._testbed.describe(), software=version.software())

    @property
    def points(self) -> set[str]:
        """Of the plans that it was given."""
        return set(self._points.values())

    def point(self, planned: PlannedRun) -> str:
        experiment = planned.experiment
        key = (experiment.name, *planned.variables.items())
        if key not in self._points:
            self._points[key] = text.digest(
                experiment.name,
                experiment.description.digest,
                planned.variables,
                planned.config.variant.parameters,
                self._kernel_id(planned),
                self._testbed_id,
            )
        return self._points[key]

    def _kernel_id(self, planned: PlannedRun) -> str:
        """Empty for a point that cannot be measured, whose kernel is never built."""
        return "" if self._testbed.obstacle(planned.variables) else self._kernel(planned.config).id

    def _record(self, planned: PlannedRun, **known: Any) -> Run:
        return Run(
            experiment=planned.experiment.name,
            scale=planned.experiment.script.scale,
            variables=planned.variables,
            repetition=planned.repetition,
            point=self.point(planned),
            script=planned.experiment.description.digest,
            testbed_id=self._testbed_id,
            kernel_id=self._kernel_id(planned),
            testbed=self._testbed.name,
            emulated=self._testbed.emulated,
            **known,
        )

    def _note_retry(self, planned: PlannedRun, run: Run, raw: dict[str, Any] | None = None) -> None:
        """Stores a failed attempt that is not the run's last."""
        self.tally.retried += 1
        self._progress.retrying(str(planned), self._store_run(run, raw))

    def _add(self, planned: PlannedRun, run: Run, raw: dict[str, Any] | None = None) -> None:
        run = self._conclude(run, raw)
        self._progress.advance(plan.run_seconds(planned, self._costs))
        self._progress.stored(str(planned), run)

    def _conclude(self, run: Run, raw: dict[str, Any] | None = None) -> Run:
        """Stores and counts a run's last attempt."""
        run = self._store_run(run, raw)
        self.tally.statuses[run.status] += 1
        if run.status == "ok":
            self.tally.measured[run.experiment] += 1
        self.unfinished[run.experiment] -= 1
        return run

    def _store_run(self, run: Run, raw: dict[str, Any] | None) -> Run:
        run = credentials.hide_in(run)
        # Each resume decides anew what is not measurable, and stores only a new answer.
        if (
            run.status != "not_measurable"
            or self._unmeasurable.get((run.point, run.repetition)) != run.reason
        ):
            self._store.add_run(run, credentials.hide_known_in(raw))
        return run

    @functools.cached_property
    def _unmeasurable(self) -> dict[tuple[str, int], str]:
        return self._store.unmeasurable()
