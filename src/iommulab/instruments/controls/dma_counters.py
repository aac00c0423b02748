"""COUNT_DMA: the lab kernel's counters, which are off unless a script reads them."""

from dataclasses import dataclass
from typing import Any

from iommulab.instruments.controls.base import Answers, Comparisons, Control
from iommulab.instruments.controls.domain import Domain
from iommulab.model.devices import LAB_FOLDER, Device
from iommulab.model.point import Variable, Variables
from iommulab.support import values

_SWITCH = f"{LAB_FOLDER}/counting"


@dataclass(frozen=True)
class Counters:
    counting: bool | None  # None on a kernel without them


class DmaCounters(Control[bool | None, Counters]):
    name = "counting"
    variables = {"COUNT_DMA": Variable(values.on_or_off, needs_include=True)}
    device_kind = Device

    def want(self, variables: Variables) -> bool | None:
        if variables.get("COUNT_DMA") == "on" and self.host.control(Domain).at_boot.lab_report:
            return True
        return self.at_boot.counting

    def questions(self) -> dict[str, str]:
        return {"counting": f"[ ! -e {_SWITCH} ] || show {_SWITCH}"}

    def parse(self, answers: Answers) -> Counters:
        return Counters({"0": False, "1": True}.get(answers["counting"]))

    def comparisons(self) -> Comparisons:
        yield "DMA counters", self.wanted, self.found.counting

    def proof(self) -> dict[str, Any]:
        return {"dma_counters": self.found.counting}

    def prepare(self) -> bool:
        if self.found.counting == self.wanted:
            return False
        # Now, while the link is idle: this patches the kernel's code.
        self.host.shell.query({"counting": f"echo {1 if self.wanted else 0} >{_SWITCH}"})
        return True
