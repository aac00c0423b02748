"""Carries out goals on one pair: boots, measures and stores, and leaves out what is stored already."""

import functools
import itertools
import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from iommulab.campaign.deadline import Deadline, OutOfTimeError, Pace, StepQueue
from iommulab.campaign.findings import Findings, sentences
from iommulab.campaign.progress import Progress
from iommulab.campaign.recorder import Recorder
from iommulab.measure.booted import BootedPair
from iommulab.measure.dut import Dut
from iommulab.measure.measurer import Measurer
from iommulab.npf.client import Npf
from iommulab.planning import goals, plan, rehearsal
from iommulab.planning.goals import Goal
from iommulab.planning.plan import PlannedRun, Step
from iommulab.planning.scheduler import Scheduler
from iommulab.support import credentials
from iommulab.support.errors import BootError, LabError, MismatchError, NotMeasurableError, PairLostError
from iommulab.testbeds.base import OpenTestbed
from iommulab.testbeds.config import BootConfig
from iommulab_analysis.store.campaigns import CampaignWriter
from iommulab_analysis.store.records import Boot, Run

_MOST_ATTEMPTS = 3  # at a run that was disturbed, and at a boot
_MOST_DEATHS_IN_A_ROW = 3
_STEPS_ANNOUNCED = 3


class Runner:
    def __init__(
        self,
        testbed: OpenTestbed,
        npf: Npf,
        store: CampaignWriter,
        progress: Progress,
        scratch: Path,
        scheduler: Scheduler,
        deadline: Deadline,
    ) -> None:
        self._testbed, self._npf, self._progress = testbed, npf, progress
        self.scheduler, self._deadline = scheduler, deadline
        self._dut = Dut(testbed, scratch, self._note_boot)
        self.recorder = Recorder(testbed, store, self._dut.kernel)
        self.findings = Findings()
        self._pace = Pace()
        self._last_boot: tuple[BootConfig, Boot] | None = None
        self._proven: set[BootConfig] = set()  # have been reached in this campaign
        self._given_up: dict[BootConfig, dict[str, str]] = {}  # what its runs' records are to say
        self._deaths: Counter[BootConfig] = Counter()
        self._attempts: Counter[object] = Counter()  # by the run's key
        self._seen: set[object] = set()  # the keys of the runs that it has been given
        self.unfinished: dict[object, PlannedRun] = {}

    def run(
        self,
        wanted: Sequence[Goal],
        promised: Collection[object],
        until: Callable[[], object] = lambda: False,
    ) -> bool:
        """Measures the goals, those with `promised` runs first if a deadline does not allow all.

        `until` is asked between two steps. Returns whether that cut the work short.
        """
        self._admit(wanted)
        self._pace = Pace()
        to_do = goals.narrowed(wanted, lambda run: run.key in self.unfinished)
        queue = StepQueue(to_do, promised, self.scheduler, self._deadline, self._pace, self._last_config)
        self._begin(plan.count(queue.upcoming).total(), queue.seconds_left())
        try:
            with closing(self._dut):
                while queue.upcoming:
                    if until():
                        return True
                    step = queue.take()
                    self._progress.announce(
                        list(map(str, itertools.islice(queue.upcoming, _STEPS_ANNOUNCED)))
                    )
                    self._run_step(step)
                    if queue.revise():
                        self._progress.revise(plan.count(queue.upcoming).total(), queue.seconds_left())
        except OutOfTimeError:
            pass
        return False

    def rehearse(self, wanted: Sequence[Goal], promised: Collection[object], is_afresh: bool) -> bool:
        """Tries each kind of step that the promised runs have, and returns whether any was unknown.

        An earlier command's good runs count as proof, unless `is_afresh`.
        """
        stored = self._admit(wanted)
        self.findings.note_stored([] if is_afresh else stored)
        was_any_new = False
        with suppress(OutOfTimeError), closing(self._dut):
            while runs := self.findings.next_runs(
                (run for key, run in self.unfinished.items() if key in promised), self.scheduler
            ):
                was_any_new, self._pace, last = True, Pace(), self._last_config
                steps = self.scheduler.steps([Goal(goals.REHEARSAL, tuple(runs))], last)
                self._progress.say("rehearsing each kind of step")
                self._begin(len(runs), plan.seconds(steps, self.scheduler.testbed, last))
                for step in steps:
                    self._run_step(step)
        return was_any_new

    def leave_out_what_fails(self) -> None:
        """Says what the rehearsal found, and gives up the runs that need a kind of step that is broken."""
        for sentence in sentences(self.findings.listed()):
            self._progress.say(sentence)
        for kind, cause in self.findings.broken().items():
            lost = [run for run in self.unfinished.values() if kind in rehearsal.kinds_of(run)]
            for planned in lost:
                reason = f"not tried, since {kind} failed in the rehearsal: {cause}"
                self.recorder.add_run(self.recorder.new_run(planned, status="failed", reason=reason))
                del self.unfinished[planned.key]
            if lost:
                self._progress.say(f"{len(lost)} runs are left out, since they need {kind}")

    def has_seen(self, run: PlannedRun) -> bool:
        return run.key in self._seen

    def has_concluded(self, run: PlannedRun) -> bool:
        return self.has_seen(run) and run.key not in self.unfinished

    def _begin(self, runs: int, seconds: float) -> None:
        self._progress.begin(runs, seconds, self.recorder.tally.kept, self._pace)

    def _admit(self, wanted: Sequence[Goal]) -> list[PlannedRun]:
        """Notes which of these goals' new runs are to be measured, and returns those that are stored."""
        runs = [run for run in goals.runs_of(wanted) if not self.has_seen(run)]
        pending, obstacles = self.recorder.pending(runs), Counter[str]()
        for planned in pending:
            if obstacle := self._testbed.obstacle(planned.config, planned.variables):
                self.recorder.add_run(
                    self.recorder.new_run(planned, status="not_measurable", reason=obstacle)
                )
                obstacles[obstacle] += 1
            else:
                self.unfinished[planned.key] = planned
        self._seen.update(run.key for run in runs)
        for obstacle, count in obstacles.items():
            self._progress.say(f"{count} not measurable: {obstacle}")
        self.recorder.tally.kept += len(runs) - len(pending)
        pending_keys = {run.key for run in pending}
        return [run for run in runs if run.key not in pending_keys]

    def _run_step(self, step: Step) -> None:
        queue, config, testbed = deque(step.runs), step.config, self.scheduler.testbed
        may_switch, failed_boots = step.may_switch, 0
        # Each good boot uses up an attempt at a run, so a DUT that keeps dying makes no endless loop.
        while queue and config not in self._given_up:
            first_run_seconds = plan.run_seconds(queue[0], testbed)
            self._deadline.require(testbed.estimates.switch_seconds + first_run_seconds)
            in_time = functools.partial(
                self._deadline.boot, plan.boot_seconds(config, testbed), first_run_seconds
            )
            try:
                pair = self._dut.reach(config, may_switch, in_time)
            except PairLostError:
                raise
            except LabError as error:
                failed_boots += 1
                self._after_failed_boot(queue[0], error, is_last=failed_boots == _MOST_ATTEMPTS)
            else:
                failed_boots = 0
                self._proven.add(config)
                try:
                    self._measure(queue, pair)
                finally:
                    pair.put_back()
            may_switch = False  # what cuts a step short needs a real boot
        for planned in queue:
            self._conclude(planned, self.recorder.new_run(planned, **self._given_up[config]))

    @property
    def _boot(self) -> Boot:
        assert self._last_boot
        return self._last_boot[1]

    @property
    def _last_config(self) -> BootConfig | None:
        return self._last_boot[0] if self._last_boot else None

    def _note_boot(self, config: BootConfig, boot: Boot) -> None:
        self.recorder.add_boot(boot)
        testbed, last = self.scheduler.testbed, self._last_config
        if is_switch := boot.asked.get("switched"):
            self.findings.note_switch(config, credentials.hide_in(boot))
        if not boot.failure:
            self._pace.advance(
                testbed.estimates.switch_seconds if is_switch else plan.boot_seconds(config, testbed, last)
            )
        self._last_boot = config, boot

    def _after_failed_boot(self, first: PlannedRun, error: LabError, is_last: bool) -> None:
        status = "not_measurable" if isinstance(error, NotMeasurableError) else "failed"
        outcome = {"boot": self._boot.id, "status": status, "reason": self._boot.failure}
        # Another attempt would only repeat these, unless an earlier one has succeeded.
        would_repeat = isinstance(error, BootError | MismatchError) and first.config not in self._proven
        if is_last or would_repeat or status == "not_measurable":
            self._given_up[first.config] = outcome
        else:
            self._note_retry(first, self.recorder.new_run(first, **outcome))

    def _measure(self, queue: deque[PlannedRun], pair: BootedPair) -> None:
        """Measures until the queue is empty, a host or its connection dies, or a run needs its own boot."""
        measurer = Measurer(self._testbed, self._npf, pair)
        while queue:
            planned = queue.popleft()
            with self._deadline.run(plan.run_seconds(planned, self.scheduler.testbed)):
                self._progress.doing(str(planned))
                run, began = self.recorder.new_run(planned, boot=self._boot.id), time.monotonic()
                attempt = measurer.measure(planned, run)
                run.seconds = round(time.monotonic() - began, 2)
            has_failed = run.status == "failed"
            has_died = has_failed and not pair.is_on_this_boot()
            is_lost = has_died or not pair.is_connected()
            if has_died:
                run.reason = self._dut.explain(run.reason)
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
                self._conclude(planned, run, attempt.raw)
            self._count_death(planned, has_died)
            if is_lost or (queue and plan.needs_fresh_boot(queue[0])):
                return

    def _count_death(self, planned: PlannedRun, has_died: bool) -> None:
        """Gives a configuration up under which different runs keep killing a host."""
        config = planned.config
        if not has_died:
            self._deaths[config] = 0
        elif self._attempts[planned.key] == 1:
            self._deaths[config] += 1
        if self._deaths[config] == _MOST_DEATHS_IN_A_ROW:
            reason = f"a host died in {_MOST_DEATHS_IN_A_ROW} runs in a row"
            self._given_up[config] = {"boot": self._boot.id, "status": "failed", "reason": reason}

    def _note_retry(self, planned: PlannedRun, run: Run, raw: dict[str, Any] | None = None) -> None:
        self._progress.retrying(str(planned), self.recorder.add_run(run, raw, is_last_attempt=False))

    def _conclude(self, planned: PlannedRun, run: Run, raw: dict[str, Any] | None = None) -> None:
        run = self.recorder.add_run(run, raw)
        self.findings.note_run(planned, run, has_booted=planned.config in self._proven)
        del self.unfinished[planned.key]
        self._pace.advance(plan.run_seconds(planned, self.scheduler.testbed))
        self._progress.stored(str(planned), run)
