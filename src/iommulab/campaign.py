"""Carries out a plan: boots, measures and stores, and leaves out what is stored already."""

import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from iommulab import plan, provision, text, variables, version
from iommulab.boot import BootedPair
from iommulab.errors import LabError
from iommulab.measure import Measurer
from iommulab.npf.client import Npf
from iommulab.plan import PlannedRun, Step
from iommulab.progress import Progress
from iommulab.testbeds.base import Testbed
from iommulab.variants import BootConfig
from iommulab_analysis.records import Boot, Run
from iommulab_analysis.store import CampaignWriter


@dataclass
class Tally:
    kept: int = 0  # stored by an earlier run
    boots: int = 0
    statuses: Counter[str] = field(default_factory=Counter)


class CampaignRunner:
    """Needs an open testbed."""

    def __init__(
        self, testbed: Testbed, npf: Npf, store: CampaignWriter, progress: Progress, scratch: Path
    ) -> None:
        self._testbed, self._npf, self._store = testbed, npf, store
        self._progress, self._scratch = progress, scratch
        self._testbed_id = text.digest(testbed.describe())
        self._provisioned = False
        self.tally = Tally()

    def run(self, steps: Sequence[Step], on_new_results: Callable[[], object]) -> None:
        """`on_new_results` is called between two boots, when an experiment has finished a round."""
        # A failed run is tried again; its record stays.
        finished = {(run.point, run.repetition) for run in self._store.runs() if run.status != "failed"}
        pending = plan.keep(steps, lambda run: (self._point(run), run.repetition) not in finished)
        count = sum(len(step.runs) for step in pending)
        self.tally.kept = sum(len(step.runs) for step in steps) - count
        measurable = plan.keep(pending, lambda run: not self._testbed.obstacle(run.variables))
        self._progress.begin(count, plan.seconds(measurable, self._testbed), self.tally.kept)

        for planned in (run for step in pending for run in step.runs):
            if obstacle := self._testbed.obstacle(planned.variables):
                self._add(
                    planned, self._record(planned, status="not_measurable", reason=obstacle), expected=0
                )
        for index, step in enumerate(measurable):
            self._run_step(step)
            later = measurable[index + 1 :]
            unfinished = {run.experiment.name for s in later if s.round == step.round for run in s.runs}
            if later and any(run.experiment.name not in unfinished for run in step.runs):
                on_new_results()

    def _run_step(self, step: Step) -> None:
        queue = deque(step.runs)
        # Each boot takes at least one run from the queue, so a DUT that keeps dying makes no loop.
        while queue:
            boot, pair = self._boot(step.config)
            try:
                if pair is None or boot.failure:
                    for planned in queue:
                        self._add(
                            planned, self._record(planned, boot=boot.id, status="failed", reason=boot.failure)
                        )
                    return
                measurer = Measurer(self._testbed, self._npf, pair)
                while queue:
                    planned = queue.popleft()
                    self._progress.doing(str(planned))
                    run, began = self._record(planned, boot=boot.id), time.monotonic()
                    raw = measurer.measure(planned, run)
                    run.seconds = round(time.monotonic() - began, 2)
                    lost = run.status == "failed" and not pair.is_on_this_boot()
                    if lost and (last_words := self._testbed.last_words()):
                        run.reason += f" ({last_words})"
                    self._add(planned, run, raw)
                    if lost:
                        break
            finally:
                if pair:
                    pair.put_back()

    def _boot(self, config: BootConfig) -> tuple[Boot, BootedPair | None]:
        testbed, variant, pair = self._testbed, config.variant, None
        self._progress.say(f"booting {config}")
        asked = {"variant": variant.name, "parameters": variant.parameters, "kernel": config.kernel}
        boot = Boot(
            asked=asked | {"setting": config.setting}, testbed=testbed.describe(), software=version.software()
        )
        try:
            endpoints = testbed.boot(config)
            if not self._provisioned:
                self._progress.say("installing the tools and configuring the link")
                provision.provision(testbed, endpoints, self._scratch)
                self._provisioned = True
            pair = BootedPair(testbed, endpoints)
            boot.hosts = {host.role: host.provenance() for host in pair.hosts}
            pair.verify(variant, testbed.kernel(config))
        except LabError as error:
            boot.failure = str(error)
        self._store.add_boot(boot)
        self.tally.boots += 1
        self._progress.advance(testbed.boot_seconds)
        return boot, pair

    def _point(self, planned: PlannedRun) -> str:
        config, experiment = variables.boot_config(planned.variables), planned.experiment
        return text.digest(
            experiment.name,
            experiment.description.digest,
            planned.variables,
            config.variant.parameters,
            self._testbed.kernel(config).id,
            self._testbed_id,
        )

    def _record(self, planned: PlannedRun, **known: Any) -> Run:
        return Run(
            experiment=planned.experiment.name,
            scale=planned.experiment.script.scale,
            variables=planned.variables,
            repetition=planned.repetition,
            point=self._point(planned),
            script=planned.experiment.description.digest,
            testbed_id=self._testbed_id,
            kernel_id=self._testbed.kernel(variables.boot_config(planned.variables)).id,
            testbed=self._testbed.name,
            emulated=self._testbed.emulated,
            **known,
        )

    def _add(
        self, planned: PlannedRun, run: Run, raw: dict[str, Any] | None = None, expected: float | None = None
    ) -> None:
        self._store.add_run(run, raw)
        self.tally.statuses[run.status] += 1
        self._progress.advance(plan.run_seconds(planned, self._testbed) if expected is None else expected)
        self._progress.stored(str(planned), run)
