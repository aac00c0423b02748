"""Controls of the test disk: its I/O scheduler, and the proof that it is only read."""

import re
from dataclasses import dataclass
from typing import Any

from iommulab.instruments.controls.base import Answers, Comparisons, Control
from iommulab.model.devices import Disk
from iommulab.model.point import Variable, Variables
from iommulab.support import values
from iommulab.support.errors import NotMeasurableError

SCHEDULER, DEFAULT_SCHEDULER = "IO_SCHEDULER", "none"
_WRITES, _DISCARDS = 4, 11  # fields of a block device's stat


@dataclass(frozen=True)
class Schedulers:
    io_scheduler: str
    offered_schedulers: list[str]
    largest_request_kib: int  # smaller behind a translating domain, on some kernels


class IoScheduler(Control[str, Schedulers]):
    """IO_SCHEDULER: sets the block layer's scheduler, whose default differs between kernels."""

    name = "io_scheduler"
    variables = {SCHEDULER: Variable(values.one_of(DEFAULT_SCHEDULER, "mq-deadline", "kyber", "bfq"))}
    device_kind = Disk

    def want(self, variables: Variables) -> str:
        return str(variables.get(SCHEDULER, self.at_boot.io_scheduler))

    def questions(self) -> dict[str, str]:
        return {
            "scheduler": f"show {self._queue}/scheduler",
            "largest_request": f"show {self._queue}/max_hw_sectors_kb",
        }

    def parse(self, answers: Answers) -> Schedulers:
        chosen = re.search(r"\[(\S+)\]", answers["scheduler"])
        return Schedulers(
            chosen[1] if chosen else DEFAULT_SCHEDULER,
            re.findall(r"[\w-]+", answers["scheduler"]),
            int(answers["largest_request"]),
        )

    def comparisons(self) -> Comparisons:
        # Asking for one loads its module, so the list is whole only now.
        if self.wanted in self.found.offered_schedulers:
            yield "I/O scheduler", self.wanted, self.found.io_scheduler

    def proof(self) -> dict[str, Any]:
        return {
            "io_scheduler": self.found.io_scheduler,
            "largest_request_kib": self.found.largest_request_kib,
        }

    def changes(self, has_restarted: bool) -> list[str]:
        return (
            [f"echo {self.wanted} >{self._queue}/scheduler || :"]
            if self.found.io_scheduler != self.wanted
            else []
        )

    def check_possible(self) -> None:
        if self.wanted not in self.found.offered_schedulers:
            raise NotMeasurableError(f"the DUT's kernel has no I/O scheduler {self.wanted}")

    @property
    def _queue(self) -> str:
        return f"/sys/block/{self.host.facts.interface}/queue"


class Unwritten(Control[None, int]):
    """Proves that the test disk is only read, by counting its writes and discards."""

    name = "unwritten"
    device_kind = Disk

    def want(self, variables: Variables) -> None:
        return None

    def questions(self) -> dict[str, str]:
        return {"disk": f"show /sys/block/{self.host.facts.interface}/stat"}

    def parse(self, answers: Answers) -> int:
        fields = answers["disk"].split()
        return int(fields[_WRITES]) + int(fields[_DISCARDS])

    def comparisons(self) -> Comparisons:
        yield "writes to the test disk", 0, self.proof()["disk_writes"]

    def proof(self) -> dict[str, Any]:
        # The first read-back has nothing before it.
        return {"disk_writes": self.found - getattr(self, "at_boot", self.found)}
