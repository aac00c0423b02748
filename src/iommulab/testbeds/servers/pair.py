"""Connects to a pair of servers, and examines them without a change."""

import logging
from pathlib import Path

from iommulab.support.checks import Check
from iommulab.support.errors import LabError
from iommulab.testbeds.inventory.loading import Inventory
from iommulab.testbeds.servers import host_checks, rebooting
from iommulab.testbeds.servers.server import Server

_log = logging.getLogger(__name__)


class ServerPair:
    def __init__(self, inventory: Inventory, scratch: Path) -> None:
        self._inventory = inventory
        self.both = tuple(Server(host, scratch) for host in inventory.hosts)  # or the DUT alone
        self.dut, self.generator = self.both[0], next(iter(self.both[1:]), None)

    def connect(self) -> list[Check]:
        """Returns a check for each host that does not answer."""
        return [failure for failure in map(_connect, self.both) if failure]

    def examine(self) -> list[Check]:
        """Connects, and returns what each host has and lacks of what any campaign needs."""
        failures = list(map(_connect, self.both))
        link_bps, found = self._inventory.get("link_rate"), []
        for server, other, failure in zip(self.both, (self.generator, self.dut), failures, strict=False):
            found += [failure] if failure else host_checks.examine(server, other, link_bps)
        return found

    def await_abandoned_dut(self) -> None:
        """Waits for a DUT that a dead controller has left hung, or in the middle of a reboot."""
        dut, generator = self.dut, self.generator
        if not generator or _connect(generator) or not generator.survey.journal or generator.survey["holder"]:
            return
        if dut.listed.get("reboot") and not dut.find_new_boot(None):
            _log.info(f"waiting for {dut.name}")
            rebooting.await_return(dut)
            dut.connect()

    def close(self) -> None:
        for server in self.both:
            server.disconnect()


def _connect(server: Server) -> Check | None:
    try:
        if not server.survey["boot_id"]:
            server.connect()
    except LabError as error:
        return host_checks.unreachable(server, error)
    return None
