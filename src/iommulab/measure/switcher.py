"""Changes the DUT's variant with no reboot, by giving its test device a new IOMMU domain."""

import logging
from dataclasses import dataclass

from iommulab.hosts import domains, neighbour
from iommulab.hosts.domains import obstacles
from iommulab.hosts.ssh import Endpoint
from iommulab.measure.booted import BootedPair
from iommulab.model.kernels import Kernel
from iommulab.support.errors import LabError, MismatchError
from iommulab.testbeds.base import OpenTestbed
from iommulab.testbeds.config import BootConfig

_log = logging.getLogger(__name__)

_MOST_FAILURES = 3


@dataclass(frozen=True)
class _Origin:
    """The proven boot or switch that the next switch starts from."""

    group: str
    endpoints: dict[str, Endpoint]
    pci: str
    boot_id: str


class Switcher:
    def __init__(self, testbed: OpenTestbed) -> None:
        self._testbed = testbed
        self._origin: _Origin | None = None
        self._failures = 0
        self._obstacles_said: set[str] = set()

    def forget(self) -> None:
        """The DUT is about to change, so nothing can be switched until `start_from`."""
        self._origin = None

    def start_from(self, config: BootConfig, pair: BootedPair) -> None:
        if config.switch_group:
            endpoints = {host.role: host.endpoint for host in pair.hosts}
            self._origin = _Origin(config.switch_group, endpoints, pair.dut.facts.pci, pair.dut.facts.boot_id)

    def can_reach(self, config: BootConfig) -> bool:
        origin = self._origin
        if not origin or origin.group != config.switch_group or self._failures == _MOST_FAILURES:
            return False
        if not self._testbed.is_steady():
            return False
        try:
            found = obstacles(origin.endpoints["dut"], origin.pci)
        except LabError:
            return False
        if found and found[0] not in self._obstacles_said:
            self._obstacles_said.add(found[0])
            _log.info(f"booting in place of a switch, since {found[0]}")
        return not found

    def switch(self, config: BootConfig, kernel: Kernel) -> BootedPair:
        """After `can_reach`. Returns a proven pair, or raises LabError, and then only a boot helps."""
        origin = self._origin
        assert origin
        self.forget()
        try:
            pair = self._rebind(origin, config)
            try:
                self._prove(pair, origin, config, kernel)
            except LabError:
                pair.put_back()
                raise
        except LabError:
            self._failures += 1
            raise
        self.start_from(config, pair)
        return pair

    def _rebind(self, origin: _Origin, config: BootConfig) -> BootedPair:
        domains.switch(origin.endpoints["dut"], origin.pci, config.variant)
        tuning = self._testbed.prepare_after_switch(origin.endpoints)
        return BootedPair(self._testbed, origin.endpoints, tuning, device=config.device)

    def _prove(self, pair: BootedPair, origin: _Origin, config: BootConfig, kernel: Kernel) -> None:
        dut, generator = pair.dut, pair.generator
        if dut.facts.boot_id != origin.boot_id:
            raise MismatchError("boot", origin.boot_id, dut.facts.boot_id)
        dut.verify(config.variant, kernel, is_switched=True)
        if not generator:
            return
        # An answer takes the NIC's DMA in both directions.
        address = self._testbed.inventory.dut.address.ip
        if neighbour.mac_of(address, generator.endpoint, generator.facts.interface) != dut.facts.mac:
            raise LabError(f"{dut.facts.interface} on {dut.endpoint.name} no longer answers on the test link")
