"""IO_SCHEDULER: the block layer's scheduler for the test disk. Its default differs between kernels."""

import re
from dataclasses import dataclass
from typing import Any

from iommulab.instruments.controls.base import Answers, Comparisons, Control
from iommulab.model.devices import Disk
from iommulab.model.point import Variable, Variables
from iommulab.support import values
from iommulab.support.errors import NotMeasurableError

NAME, DEFAULT = "IO_SCHEDULER", "none"


@dataclass(frozen=True)
class Schedulers:
    io_scheduler: str
    offered_schedulers: list[str]


class IoScheduler(Control[str, Schedulers]):
    name = "io_scheduler"
    variables = {NAME: Variable(values.one_of(DEFAULT, "mq-deadline", "kyber", "bfq"))}
    device_kind = Disk

    def want(self, variables: Variables) -> str:
        return str(variables.get(NAME, self.at_boot.io_scheduler))

    def questions(self) -> dict[str, str]:
        return {"scheduler": f"show {self._file}"}

    def parse(self, answers: Answers) -> Schedulers:
        chosen = re.search(r"\[(\S+)\]", answers["scheduler"])
        return Schedulers(chosen[1] if chosen else DEFAULT, re.findall(r"[\w-]+", answers["scheduler"]))

    def comparisons(self) -> Comparisons:
        # Asking for one loads its module, so the list is whole only now.
        if self.wanted in self.found.offered_schedulers:
            yield "I/O scheduler", self.wanted, self.found.io_scheduler

    def proof(self) -> dict[str, Any]:
        return {"io_scheduler": self.found.io_scheduler}

    def changes(self, has_restarted: bool) -> list[str]:
        return [f"echo {self.wanted} >{self._file} || :"] if self.found.io_scheduler != self.wanted else []

    def check_possible(self) -> None:
        if self.wanted not in self.found.offered_schedulers:
            raise NotMeasurableError(f"the DUT's kernel has no I/O scheduler {self.wanted}")

    @property
    def _file(self) -> str:
        disk = self.host.facts.device
        assert isinstance(disk, Disk)
        return f"/sys/block/{disk.name}/queue/scheduler"
