"""Runs a campaign on every pair of an inventory, each from its first connection to its restoration."""

import itertools
import logging
import math
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from iommulab.campaign.deadline import Deadline
from iommulab.campaign.findings import Finding
from iommulab.campaign.progress import Progress
from iommulab.campaign.recorder import Tally
from iommulab.campaign.runner import Runner
from iommulab.campaign.side_builds import SideBuilds
from iommulab.model import kernels
from iommulab.npf.client import Npf
from iommulab.planning import assignment, goals
from iommulab.planning.goals import Goal
from iommulab.planning.plan import PlannedRun
from iommulab.planning.sweep import Plan, name_of
from iommulab.support import messages, processes, text
from iommulab.support.errors import LabError
from iommulab.testbeds import catalogue as testbeds
from iommulab.testbeds.base import OpenTestbed
from iommulab.testbeds.config import BootConfig
from iommulab_analysis.store.campaigns import CampaignWriter

_log = logging.getLogger(__name__)


class Pairs:
    """Gives each pair its share of a plan, in a thread of its own if there are several."""

    def __init__(
        self,
        whole: Plan,
        wanted: Sequence[Goal],
        promised: Sequence[Goal],
        store: CampaignWriter,
        deadline: float,
    ) -> None:
        """Of the `wanted` goals, the `promised` go first if the deadline does not allow all."""
        self._plan, self._goals, self._store = whole, wanted, store
        self._promised = {run.key for run in goals.runs_of(promised)}
        headlines = goals.runs_of(goal for goal in promised if goal.rank == goals.HEADLINES)
        self._main_runs = [run for run in headlines if run.repetition == 1]
        self._pairs = {pair.inventory.label: pair for pair in whole.pairs}
        self._deadlines = {label: Deadline(pair.estimates, deadline) for label, pair in self._pairs.items()}
        self._groups = groups = assignment.Groups.for_pairs(whole.steps, whole.pairs, deadline != math.inf)
        every_group = dict.fromkeys(map(groups.of, goals.runs_of(whole.goals)), 0.0)
        self._assigner = assignment.Assigner(
            self._pairs, every_group | groups.seconds(whole.steps, whole.testbed)
        )
        self._runners: dict[str, Runner] = {}
        self._waiting: dict[str, list[Goal]] = {}  # for a build
        self._lost: set[str] = set()
        self.failures: list[Exception] = []

    @property
    def tally(self) -> Tally:
        left = sum(len(self._unfinished(label)) for label in self._runners if label not in self._lost)
        return sum((runner.recorder.tally for runner in self._runners.values()), Tally(left=left))

    @property
    def points(self) -> set[str]:
        return {point for runner in self._runners.values() for point in runner.recorder.points}

    @property
    def findings(self) -> dict[str, list[Finding]]:
        """What each pair's runs have shown, by its label."""
        return {label: runner.findings.listed() for label, runner in self._runners.items()}

    def good_runs(self) -> int:
        """Counts the runs that have succeeded so far. Other threads go on meanwhile, hence the copy."""
        return sum(runner.recorder.tally.statuses["ok"] for runner in list(self._runners.values()))

    def has_main_figures(self) -> bool:
        """Whether each point of each paper's main figure has had its first run."""
        runners = list(self._runners.values())
        return bool(self._main_runs) and all(
            any(runner.has_concluded(run) for runner in runners) for run in self._main_runs
        )

    def run(self, progress: Progress) -> None:
        """Measures on every pair. What ends a pair's work is kept in `failures`."""
        npf = self._plan.npf
        if len(self._pairs) == 1:
            self._serve("", npf, progress)
            return
        ended = {label: threading.Event() for label in self._pairs}
        workers = {label: Npf(self._folder(label), origin=npf) for label in self._pairs}

        # All of a pair's life is in one thread, since its processes end with the thread that started them.
        def serve(label: str) -> None:
            try:
                self._serve(label, workers[label], Progress(label, progress.publish))
            finally:
                ended[label].set()

        for label in self._pairs:
            threading.Thread(target=serve, args=[label], daemon=True).start()
        try:
            for event in ended.values():
                event.wait()
        except KeyboardInterrupt:
            progress.say("each pair stops after its run; interrupt again to leave them to 'iommulab restore'")
            for deadline in self._deadlines.values():
                deadline.moment = 0
            for event in ended.values():
                event.wait()
            raise

    def _folder(self, label: str) -> Path:
        return testbeds.folder_for(self._pairs[label], self._plan.scratch)

    def _serve(self, label: str, npf: Npf, progress: Progress) -> None:
        try:
            with messages.shown_by(progress.say), ExitStack() as stack:
                try:
                    with closing(npf):
                        pair = stack.enter_context(closing(self._pairs[label].open(self._folder(label))))
                        self._work(pair, npf, progress)
                except Exception as error:
                    self.failures.append(error)
                    self._hand_over(label, error)
        except Exception as error:
            if error not in self.failures:  # closing repeats the loss of a host
                self.failures.append(error)

    def _work(self, pair: OpenTestbed, npf: Npf, progress: Progress) -> None:
        label, deadline = pair.inventory.label, self._deadlines[pair.inventory.label]
        measurable = self._measurable(pair)
        configs = list(dict.fromkeys(run.config for run in goals.runs_of(measurable)))
        pair.claim(configs)
        runner = self._runners[label] = Runner(
            pair,
            npf,
            self._store,
            progress,
            self._folder(label),
            self._plan.scheduler,
            deadline,
        )
        builds = SideBuilds(pair.builds, configs)
        self._build(pair, measurable, list(filter(builds.is_ready, configs)))
        # Nothing can be stored for what is not built yet.
        ready = [run for run in goals.runs_of(measurable) if builds.is_ready(run.config)]
        pending = {run.key for run in runner.recorder.pending(ready)}
        if pending or not all(map(builds.is_ready, configs)):
            self._try_link_and_boot(pair)
        stored = Counter(self._groups.of(run) for run in ready if run.key not in pending)
        self._assigner.join(label, text.digest(pair.hardware()), stored)
        if label:
            pair.name = self._series_name(label)
        while share := self._assigner.next_share(label):
            self._run_as_built(label, self._groups.goals_of(self._goals, share), builds)
        self.failures += builds.failures

    def _build(self, pair: OpenTestbed, measurable: list[Goal], configs: list[BootConfig]) -> None:
        """Builds what these configurations need, and what cannot be built beside a measurement."""
        label = pair.inventory.label
        has_deadline = self._deadlines[label].moment != math.inf
        built = kernels.built_among(config.machine.kernel for config in configs)
        if pair.builds.pending(built):
            self._try_link_and_boot(pair)
            # For a first report before the long build. A deadline's time is for all figures alike.
            early = list(itertools.takewhile(_needs_no_build, measurable))
            is_first = not pair.inventory.dut.pair_index
            if early and pair.unopened.measures_before_building and is_first and not has_deadline:
                self._measure(label, early)
                done = {run.key for run in goals.runs_of(early)}
                self._goals = goals.narrowed(self._goals, lambda run: run.key not in done)
        for kernel in built:
            pair.builds.kernel(kernel)
        if pair.unopened.measures_before_building and has_deadline:
            # Now, or a build would count as a slow boot, and the plan would shrink for nothing.
            for setting in {config.rules for config in configs}:
                setting.host_files(self._plan.scratch)

    def _try_link_and_boot(self, pair: OpenTestbed) -> None:
        if pair.unopened.estimates.opening_seconds <= self._deadlines[pair.inventory.label].seconds_left():
            pair.try_link_and_boot([run.variables for run in goals.runs_of(self._measurable(pair))])

    def _measurable(self, pair: OpenTestbed) -> list[Goal]:
        """Leaves out the points that only get a record of their obstacle. Nothing is built for those."""
        return goals.narrowed(self._goals, lambda run: not pair.obstacle(run.config, run.variables))

    def _run_as_built(self, label: str, share: list[Goal], builds: SideBuilds) -> None:
        """Measures the goals whose builds have ended, and plans again whenever another ends."""
        deadline = self._deadlines[label]
        waiting = self._waiting[label] = []

        def is_ready(goal: Goal) -> bool:
            return all(builds.is_ready(run.config) for run in goal.runs)

        def has_news() -> bool:
            return any(map(is_ready, waiting)) or any(
                builds.has_failed(run.config) for run in goals.runs_of(waiting)
            )

        while share := goals.narrowed(share, lambda run: not builds.has_failed(run.config)):
            ready = list(filter(is_ready, share))
            waiting[:] = [goal for goal in share if goal not in ready]
            is_cut_short = ready and self._measure(label, ready, until=has_news)
            if waiting and not has_news():
                _log.info("waiting for a build that the remaining runs need")
            processes.poll(lambda: not waiting or has_news() or deadline.seconds_left() < 0, math.inf, 1)
            if not has_news():
                return
            share = share if is_cut_short else list(waiting)

    def _measure(self, label: str, ready: list[Goal], until: Callable[[], object] = lambda: False) -> bool:
        """Rehearses what is new in these goals, and measures them. Returns whether `until` cut that short."""
        runner, only_rehearses = self._runners[label], self._plan.request.rehearse
        has_rehearsed = self._plan.rehearses and runner.rehearse(ready, self._promised, only_rehearses)
        if only_rehearses:
            return False
        if has_rehearsed:
            runner.leave_out_what_fails()
            runner.scheduler = self._plan.scheduler_as_learnt(self._pairs[label])
        return runner.run(ready, self._promised, until)

    def _unfinished(self, label: str) -> list[PlannedRun]:
        runner = self._runners[label]
        waiting = (run for run in goals.runs_of(self._waiting.get(label, ())) if not runner.has_seen(run))
        return [*runner.unfinished.values(), *waiting]

    def _series_name(self, label: str) -> str:
        """Gives the testbed's name in a pair's runs. Identical pairs share one."""
        hardware, name = self._assigner.hardware, name_of(self._plan.pairs)
        if len(set(hardware.values())) == 1:
            return name
        return f"{name}:{min(peer for peer in hardware if hardware[peer] == hardware[label])}"

    def _hand_over(self, label: str, error: Exception) -> None:
        self._lost.add(label)
        unfinished = self._unfinished(label) if label in self._runners else []
        heirs = self._assigner.leave(label, map(self._groups.of, unfinished))
        if label:
            _log.info(f"this pair is out: {error if isinstance(error, LabError) else repr(error)}")
        for heir, groups in heirs.items():
            _log.info(f"{heir} takes over {', '.join(sorted(groups))}")


def _needs_no_build(goal: Goal) -> bool:
    return not any(run.config.hypervisor or kernels.is_built(run.config.kernel) for run in goal.runs)
