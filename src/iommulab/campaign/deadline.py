"""Stops a campaign while there is still time to put the hosts back."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from iommulab.planning import plan
from iommulab.testbeds.base import Testbed
from iommulab.testbeds.config import BootConfig


class OutOfTimeError(Exception):
    """The deadline leaves no time for the next step. It is no LabError, since nothing has failed."""


class Deadline:
    """Expects each boot and run to overrun the planner's estimate by as much as the worst so far."""

    def __init__(self, moment: float = math.inf) -> None:
        self.moment = moment  # by time.time
        self._overruns = {"boot": 0.0, "run": 0.0}

    @contextmanager
    def boot(self, testbed: Testbed, config: BootConfig, first_run_seconds: float) -> Iterator[None]:
        seconds = plan.boot_seconds(config, testbed)
        self._require(testbed, seconds + first_run_seconds + sum(self._overruns.values()))
        with self._timed("boot", seconds):
            yield

    def switch(self, testbed: Testbed, first_run_seconds: float) -> None:
        self._require(testbed, testbed.switch_seconds + first_run_seconds + self._overruns["run"])

    @contextmanager
    def run(self, testbed: Testbed, seconds: float) -> Iterator[None]:
        self._require(testbed, seconds + self._overruns["run"])
        with self._timed("run", seconds):
            yield

    def has_room(self, testbed: Testbed, seconds: float) -> bool:
        return seconds <= self.seconds_left(testbed)

    def seconds_left(self, testbed: Testbed) -> float:
        """Until the hosts must begin to be put back."""
        # Where closing takes time, most of it is one more boot.
        closing = testbed.closing_seconds and testbed.closing_seconds + self._overruns["boot"]
        return self.moment - closing - time.time()

    def _require(self, testbed: Testbed, seconds: float) -> None:
        if not self.has_room(testbed, seconds):
            raise OutOfTimeError

    @contextmanager
    def _timed(self, kind: str, expected: float) -> Iterator[None]:
        began = time.monotonic()
        yield
        self._overruns[kind] = max(self._overruns[kind], time.monotonic() - began - expected)
