"""Gives one pair's runs their identity, stores them, and counts them."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from iommulab.model.kernels import Kernel
from iommulab.planning.plan import PlannedRun, PointKey
from iommulab.support import credentials, text
from iommulab.testbeds.base import OpenTestbed
from iommulab.testbeds.config import BootConfig
from iommulab_analysis.store.campaigns import CampaignWriter
from iommulab_analysis.store.records import Boot, Run


@dataclass
class Tally:
    kept: int = 0  # stored by an earlier command
    left: int = 0  # at the deadline
    boots: int = 0
    switches: int = 0
    retried: int = 0  # failed attempts that were not a run's last
    statuses: Counter[str] = field(default_factory=Counter)  # of each run's last attempt

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(getattr(self, name) + getattr(other, name) for name in vars(self)))


class Recorder:
    def __init__(
        self, testbed: OpenTestbed, store: CampaignWriter, kernel: Callable[[BootConfig], Kernel]
    ) -> None:
        """`kernel` gives that of a configuration, and builds it if need be."""
        self._testbed, self._store, self._kernel = testbed, store, functools.cache(kernel)
        self._testbed_id = text.digest(testbed.describe())
        self._identities: dict[PointKey, tuple[str, str]] = {}
        self.tally = Tally()

    @property
    def points(self) -> set[str]:
        """The hashes of the points that it has been asked about."""
        return {point for point, _ in self._identities.values()}

    def pending(self, runs: Iterable[PlannedRun]) -> list[PlannedRun]:
        """Gives those of the runs that have no good record yet."""
        finished = self._store.finished()
        return [run for run in runs if (self._identity(run)[0], run.repetition) not in finished]

    def new_run(self, planned: PlannedRun, **known: Any) -> Run:
        point, kernel_id = self._identity(planned)
        return Run(
            experiment=planned.experiment.name,
            scale=planned.experiment.script.scale,
            variables=planned.variables,
            repetition=planned.repetition,
            point=point,
            script=planned.experiment.description.digest,
            testbed_id=self._testbed_id,
            kernel_id=kernel_id,
            testbed=self._testbed.name,
            emulated=self._testbed.emulated,
            simulated=self._testbed.unopened.is_simulated,
            **known,
        )

    def add_boot(self, boot: Boot) -> None:
        self._store.add_boot(credentials.hide_in(boot))
        if not boot.asked.get("switched"):
            self.tally.boots += 1
        elif not boot.failure:
            self.tally.switches += 1

    def add_run(self, run: Run, raw: dict[str, Any] | None = None, is_last_attempt: bool = True) -> Run:
        """Stores and counts an attempt, and returns its record as it may be shown."""
        run = credentials.hide_in(run)
        # Each resume decides anew what is not measurable, and stores only a new answer.
        if (
            run.status != "not_measurable"
            or self._unmeasurable.get((run.point, run.repetition)) != run.reason
        ):
            self._store.add_run(run, credentials.hide_known_in(raw))
        if is_last_attempt:
            self.tally.statuses[run.status] += 1
        else:
            self.tally.retried += 1
        return run

    @functools.cached_property
    def _unmeasurable(self) -> dict[tuple[str, int], str]:
        return self._store.unmeasurable()

    def _identity(self, planned: PlannedRun) -> tuple[str, str]:
        """Gives the hashes of a run's point and of its kernel. One that cannot be measured has no kernel."""
        if planned.key[0] not in self._identities:
            experiment, config = planned.experiment, planned.config
            kernel_id = "" if self._testbed.obstacle(config, planned.variables) else self._kernel(config).id
            point = text.digest(
                experiment.name,
                experiment.description.digest,
                planned.variables,
                config.variant.parameters,
                kernel_id,
                self._testbed_id,
            )
            self._identities[planned.key[0]] = point, kernel_id
        return self._identities[planned.key[0]]
