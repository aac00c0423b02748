"""Sets how the NIC's driver maps its receive buffers (RX_REMAP and RX_LAYOUT), and counts its maps."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from iommulab.instruments.controls.base import Answers, Comparisons, Control
from iommulab.instruments.controls.domain import DmaCounters
from iommulab.model.devices import LAB_FOLDER
from iommulab.model.point import Variable, Variables
from iommulab.model.reading import Reading
from iommulab.parsers import ip_link
from iommulab.support import values
from iommulab.support.errors import MismatchError, NotMeasurableError
from iommulab_analysis.catalogue import drivers

OWN, HALF_PAGE = "own", "half-page"
_FILE = f"{LAB_FOLDER}/receiver"
_FEWEST_PACKETS = 1000  # drivers map in batches, which would decide the ratio of fewer


class Receiving(NamedTuple):
    remap: str  # on or off
    layout: str


@dataclass(frozen=True)
class Maps:
    receiver: dict[str, str]  # the lab kernel's report; empty on another kernel
    received_packets: int


class Receiver(Control[Receiving, Maps]):
    name = "receiving"
    variables = {
        "RX_REMAP": Variable(values.on_or_off),
        "RX_LAYOUT": Variable(values.one_of(OWN, "page", HALF_PAGE)),
    }

    def want(self, variables: Variables) -> Receiving:
        layout = str(variables.get("RX_LAYOUT"))
        has_layout = layout in self.device.driver.lab_layouts
        wanted = Receiving(str(variables.get("RX_REMAP", "off")), layout if has_layout else OWN)
        if wanted != Receiving("off", OWN) and not self.at_boot.receiver:
            raise NotMeasurableError("RX_REMAP and RX_LAYOUT need the lab kernel's patches")
        return wanted

    def questions(self) -> dict[str, str]:
        report = f'while read -r line; do echo "$line"; done <{_FILE}'
        return {"link": self.device.show_link(), "receiver": f"[ ! -e {_FILE} ] || {report}"}

    def parse(self, answers: Answers) -> Maps:
        does_dma = bool(self.host.facts.pci_id)  # a paravirtual NIC does none
        report = dict(line.split() for line in answers["receiver"].splitlines() if does_dma)
        return Maps(report, ip_link.parse(answers["link"]).received_packets)

    def comparisons(self) -> Comparisons:
        if self.found.receiver:
            yield "device whose maps are counted", self.device.pci, self.found.receiver["device"]
            yield "RX_REMAP", self.wanted.remap, self._in_force().remap
            yield "RX_LAYOUT", self.wanted.layout, self._in_force().layout

    def proof(self) -> dict[str, Any]:
        levels = self.found.receiver.get("table_levels")
        return {
            "rx_remap": self._in_force().remap,
            "rx_layout": self._in_force().layout,
            "page_table_levels": int(levels) if levels else None,
        }

    def restarts(self) -> list[str]:
        # For RX_REMAP too: a pool would still hold the pages that the point before left mapped.
        return self.device.restart() if self.wanted != self._in_force() else []

    def before_restart(self) -> list[str]:
        return self._commands()

    def changes(self, has_restarted: bool) -> list[str]:
        return [] if has_restarted else self._commands()

    def reading(self, variables: Variables, before: Mapping[str, Maps], after: Mapping[str, Maps]) -> Reading:
        first, last = before["dut"], after["dut"]
        packets = last.received_packets - first.received_packets
        if not last.receiver or packets < _FEWEST_PACKETS:
            return Reading()

        def grown(counter: str) -> int:
            return int(last.receiver[counter]) - int(first.receiver[counter])

        if self.wanted.layout != OWN and grown("straddling_buffers"):
            raise MismatchError("receive buffers that straddle two pages", 0, grown("straddling_buffers"))
        ratio = grown("writable_maps") / packets
        words = drivers.describe_maps(ratio, self.wanted.remap == "on")
        reading = Reading({"maps_per_packet": ratio}, proof={"receive_buffers": words})
        # The domain's own counters give this for the measured interval alone.
        if grown("maps") and not self.host.control(DmaCounters).wanted:
            reading.metrics["single_page_maps_percent"] = 100 * (1 - grown("multi_page_maps") / grown("maps"))
        return reading

    def _in_force(self) -> Receiving:
        report = self.found.receiver
        return Receiving(str(values.on_or_off(report.get("remap") == "1")), report.get("layout", OWN))

    def _commands(self) -> list[str]:
        report = self.found.receiver
        if not report or (report["device"], self._in_force()) == (self.device.pci, self.wanted):
            return []
        remap = 1 if self.wanted.remap == "on" else 0
        return [f"echo {self.device.pci} {remap} {self.wanted.layout} >{_FILE}"]
