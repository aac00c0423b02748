"""The proof that the test disk is only read."""

from dataclasses import dataclass
from typing import Any

from iommulab.instruments.controls.base import Answers, Comparisons, Control
from iommulab.model.devices import Disk
from iommulab.model.point import Variables

_WRITES, _DISCARDS = 4, 11  # fields of a block device's stat


@dataclass(frozen=True)
class Writes:
    disk_writes: int


class Unwritten(Control[None, Writes]):
    name = "unwritten"
    device_kind = Disk

    def want(self, variables: Variables) -> None:
        return None

    def questions(self) -> dict[str, str]:
        disk = self.host.facts.device
        assert isinstance(disk, Disk)
        return {"disk": f"show {disk.statistics_file}"}

    def parse(self, answers: Answers) -> Writes:
        fields = answers["disk"].split()
        return Writes(int(fields[_WRITES]) + int(fields[_DISCARDS]))

    def comparisons(self) -> Comparisons:
        yield "writes to the test disk", 0, self.proof()["disk_writes"]

    def proof(self) -> dict[str, Any]:
        # The first read-back has nothing before it.
        return {"disk_writes": self.found.disk_writes - getattr(self, "at_boot", self.found).disk_writes}
