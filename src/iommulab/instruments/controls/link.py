"""Restarts the NIC for RESTART_NIC, and proves that the test link is up and has its address."""

from dataclasses import dataclass
from typing import Any

from iommulab.hosts.facts import LINK_SCRIPT
from iommulab.instruments.controls.base import Answers, Comparisons, Control
from iommulab.instruments.controls.domain import Domain
from iommulab.model.point import Variable, Variables
from iommulab.parsers import ip_link
from iommulab.support import values


@dataclass(frozen=True)
class Connection:
    has_carrier: bool
    address: str | None  # the test address, while the NIC has it


class Link(Control[bool, Connection]):
    name = "restart"
    variables = {"RESTART_NIC": Variable(values.on_or_off)}

    def want(self, variables: Variables) -> bool:
        return variables.get("RESTART_NIC") == "on"

    def questions(self) -> dict[str, str]:
        return {"link": self.device.show_link()}

    def parse(self, answers: Answers) -> Connection:
        interface, address = ip_link.parse(answers["link"]), self.host.facts.address
        return Connection(interface.has_carrier, address if address in interface.addresses else None)

    def comparisons(self) -> Comparisons:
        yield "link", "up", "up" if self.found.has_carrier else "down"
        if self.at_boot.address:
            yield "test address", self.at_boot.address, self.found.address

    def proof(self) -> dict[str, Any]:
        return {"address": self.found.address}

    def restarts(self) -> list[str]:
        return self.device.restart() if self.wanted else []

    def changes(self, has_restarted: bool) -> list[str]:
        if self.wanted and self.host.control(Domain).at_boot.lab_report:
            return [f"{self.device.enter_lab_domain()} && echo 1 >drain"]
        # The carrier is awaited after any change, even an empty one.
        return [] if self.found.has_carrier else ["true"]

    def settle(self) -> list[str]:
        # A network manager takes the address away when the link goes down.
        if self.at_boot.address and not self.found.address:
            return [LINK_SCRIPT, self.device.await_ready()]
        return []
