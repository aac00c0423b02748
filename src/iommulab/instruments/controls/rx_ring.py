"""RX_RING: how many receive descriptors each of the NIC's queues has."""

from dataclasses import dataclass
from typing import Any

from iommulab.instruments.controls.base import Answers, Comparisons, Control
from iommulab.instruments.controls.mtu import Mtu
from iommulab.model.point import Variable, Variables
from iommulab.parsers import ethtool
from iommulab.support import values
from iommulab.support.errors import NotMeasurableError


@dataclass(frozen=True)
class Ring:
    rx_ring: int | None  # None for a NIC that shows no size
    largest_rx_ring: int | None


class RxRing(Control[int | None, Ring]):
    """None is wanted for the ring of the boot, though a driver may round that for the MTU."""

    name = "rx_ring"
    variables = {"RX_RING": Variable(values.word_or("max", values.whole_number(1, 2**20)))}

    _last_asked: int | None = None

    def want(self, variables: Variables) -> int | None:
        asked, largest = variables.get("RX_RING"), self.at_boot.largest_rx_ring
        if asked is None:
            return None
        if asked == "max":
            return largest or None
        if int(asked) > (largest or 0):
            limit = f"at most {largest} RX descriptors" if largest else "no ring size"
            raise NotMeasurableError(f"{self.host.device_name} takes {limit}")
        return int(asked)

    def questions(self) -> dict[str, str]:
        return {"rings": f"ethtool -g {self.device.interface} 2>/dev/null || true"}

    def parse(self, answers: Answers) -> Ring:
        largest, present = ethtool.rings(answers["rings"])
        return Ring(present.get("rx"), largest.get("rx"))

    def comparisons(self) -> Comparisons:
        if self.wanted:
            yield "RX ring", self.wanted, self.found.rx_ring

    def proof(self) -> dict[str, Any]:
        return {"rx_ring": self.found.rx_ring}

    def restarts(self) -> list[str]:
        size = self.wanted or self.at_boot.rx_ring
        is_new = size != (self._last_asked or self.at_boot.rx_ring)
        self._last_asked = size
        # A driver that rounds its ring up for each MTU would otherwise add that up from point to point.
        must_be_exact = self.wanted or self.host.control(Mtu).restarts()
        if is_new or (must_be_exact and size != self.found.rx_ring):
            return [f"ethtool -G {self.device.interface} rx {size} || true"]
        return []
