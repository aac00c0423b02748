"""A campaign on every pair of an inventory, each from its first connection to its restoration."""

import itertools
import logging
import math
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from iommulab.campaign.deadline import Deadline
from iommulab.campaign.progress import Progress
from iommulab.campaign.runner import CampaignRunner, Tally
from iommulab.campaign.side_builds import SideBuilds
from iommulab.campaign.timetable import Promise
from iommulab.model import kernels
from iommulab.npf.client import Npf
from iommulab.planning import assignment, plan
from iommulab.planning.plan import Step
from iommulab.planning.sweep import name_of
from iommulab.support import messages, processes, text
from iommulab.support.errors import LabError
from iommulab.testbeds import catalogue as testbeds
from iommulab.testbeds.base import OpenTestbed, Testbed
from iommulab_analysis.store.campaigns import CampaignWriter

_log = logging.getLogger(__name__)


def _needs_no_build(step: Step) -> bool:
    return not step.config.hypervisor and not kernels.is_built(step.config.kernel)


class Pairs:
    """Gives each pair its share of a plan, in a thread of its own if there are several."""

    def __init__(
        self,
        pairs: Sequence[Testbed],
        steps: Sequence[Step],
        store: CampaignWriter,
        scratch: Path,
        deadline: float = math.inf,
        promise: Promise | None = None,
    ) -> None:
        self._promise = promise
        self._pairs = {pair.inventory.label: pair for pair in pairs}
        self._steps, self._store, self._scratch = steps, store, scratch
        self._name = name_of(pairs)
        self._deadlines = {label: Deadline(deadline) for label in self._pairs}
        self._assigner = assignment.Assigner(self._pairs, assignment.seconds_by_group(steps, pairs[0]))
        self._runners: dict[str, CampaignRunner] = {}
        self._waiting: dict[str, list[Step]] = {}  # for a build
        self.failures: list[Exception] = []

    @property
    def tallies(self) -> list[Tally]:
        return [runner.tally for runner in self._runners.values()]

    @property
    def points(self) -> set[str]:
        return {point for runner in self._runners.values() for point in runner.points}

    def begun(self) -> list[str]:
        """The experiments that have new results. Other pairs' threads go on meanwhile, hence the copies."""
        return [name for runner in list(self._runners.values()) for name in list(runner.tally.measured)]

    def run(self, npf: Npf, progress: Progress, on_new_results: Callable[[], object]) -> None:
        """What ends a pair's work is kept in `failures`."""
        if len(self._pairs) == 1:
            self._serve("", npf, progress, on_new_results)
            return
        ended = {label: threading.Event() for label in self._pairs}
        workers = {label: Npf(self._folder(label), origin=npf) for label in self._pairs}

        # All of a pair's life is in one thread, since its processes end with the thread that started them.
        def serve(label: str) -> None:
            try:
                self._serve(label, workers[label], Progress(label, progress.publish), on_new_results)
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
        return testbeds.folder_for(self._pairs[label], self._scratch)

    def _serve(self, label: str, npf: Npf, progress: Progress, on_new_results: Callable[[], object]) -> None:
        try:
            with messages.shown_by(progress.say), ExitStack() as stack:
                try:
                    with closing(npf):
                        pair = stack.enter_context(closing(self._pairs[label].open(self._folder(label))))
                        self._work(pair, npf, progress, on_new_results)
                except Exception as error:
                    self.failures.append(error)
                    self._hand_over(label, error)
        except Exception as error:
            if error not in self.failures:  # closing repeats the loss of a host
                self.failures.append(error)

    def _work(
        self, pair: OpenTestbed, npf: Npf, progress: Progress, on_new_results: Callable[[], object]
    ) -> None:
        label = pair.inventory.label
        configs = [step.config for step in self._measurable(pair, self._steps)]
        pair.claim(configs)
        deadline = self._deadlines[label]
        runner = CampaignRunner(
            pair, npf, self._store, progress, self._folder(label), deadline, self._promise
        )
        self._runners[label] = runner
        builds = SideBuilds(pair.builds, configs)
        steps = self._steps
        built = kernels.built_among(config.machine.kernel for config in configs if builds.is_ready(config))
        if pair.builds.pending(built):
            self._rehearse(pair)
            # For a first report before the long build. A deadline's time is for all figures alike.
            if pair.unopened.measures_before_building and not label and deadline.moment == math.inf:
                if early := list(itertools.takewhile(_needs_no_build, self._measurable(pair, steps))):
                    runner.run(early, on_new_results)
                done = {run.key for step in early for run in step.runs}
                steps = plan.keep(steps, lambda run: run.key not in done)
        for kernel in built:
            pair.builds.kernel(kernel)
        if pair.unopened.measures_before_building and deadline.moment != math.inf:
            # Now, or a build would count as a slow boot, and the plan would shrink for nothing.
            for setting in {config.rules for config in configs}:
                setting.host_files(self._scratch)
        # Nothing can be stored for what is not built yet.
        ready = [step for step in steps if builds.is_ready(step.config)]
        pending = runner.pending(ready)
        stored = plan.count(ready) - plan.count(pending)
        if len(ready) < len(steps) or self._measurable(pair, pending):
            self._rehearse(pair)
        self._assigner.join(
            label, text.digest(pair.hardware()), Counter(map(assignment.group_of, stored.elements()))
        )
        if label:
            pair.name = self._series_name(label)
        while share := self._assigner.next_share(label):
            self._run_as_built(label, assignment.steps_of(steps, share), builds, on_new_results)
        self.failures += builds.failures

    def _rehearse(self, pair: OpenTestbed) -> None:
        if self._deadlines[pair.inventory.label].has_room(pair.unopened, pair.unopened.opening_seconds):
            pair.rehearse(
                [run.variables for step in self._measurable(pair, self._steps) for run in step.runs]
            )

    @staticmethod
    def _measurable(pair: OpenTestbed, steps: Sequence[Step]) -> list[Step]:
        """Nothing is built or booted for the others, which only get a record of the reason."""
        return plan.keep(steps, lambda run: not pair.obstacle(run.variables))

    def _run_as_built(
        self, label: str, steps: list[Step], builds: SideBuilds, on_new_results: Callable[[], object]
    ) -> None:
        """In the plan's order, but for the steps whose builds have not ended."""
        pair, runner, deadline = self._pairs[label], self._runners[label], self._deadlines[label]
        waiting = self._waiting[label] = []

        def has_news() -> bool:
            return any(builds.is_ready(step.config) or builds.has_failed(step.config) for step in waiting)

        while steps:
            ready, waiting[:] = [], []
            for step in steps:
                if builds.is_ready(step.config):
                    ready.append(step)
                elif not builds.has_failed(step.config):
                    waiting.append(step)
            put_off = runner.run(ready, on_new_results, until=has_news) if ready else []
            processes.poll(lambda: not waiting or has_news() or not deadline.has_room(pair, 0), math.inf, 1)
            if waiting and not has_news():
                runner.tally.left += plan.count(waiting).total()
                return
            steps = sorted([*put_off, *waiting], key=lambda step: step.place)

    def _series_name(self, label: str) -> str:
        """The testbed's name in a pair's runs. Identical pairs share one."""
        hardware = self._assigner.hardware
        if len(set(hardware.values())) == 1:
            return self._name
        return f"{self._name}:{min(peer for peer in hardware if hardware[peer] == hardware[label])}"

    def _hand_over(self, label: str, error: Exception) -> None:
        unfinished = plan.count(self._waiting.get(label, ()))
        if label in self._runners:
            unfinished += self._runners[label].unfinished
        heirs = self._assigner.leave(label, map(assignment.group_of, unfinished))
        if label:
            _log.info(f"this pair is out: {error if isinstance(error, LabError) else repr(error)}")
        for heir, groups in heirs.items():
            _log.info(f"{heir} takes over {', '.join(sorted(groups))}")
