"""Takes the DUT to a configuration, by a switch or a boot, and proves that it is there."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from iommulab.hosts import domains, facts
from iommulab.hosts.ssh import Endpoint
from iommulab.measure.booted import BootedPair
from iommulab.measure.booter import Booter
from iommulab.model import variants
from iommulab.model.variants import CURRENT, Variant
from iommulab.support import version
from iommulab.support.errors import BootError, LabError, MismatchError, NotMeasurableError, PairLostError
from iommulab.testbeds.base import OpenTestbed
from iommulab.testbeds.config import BootConfig
from iommulab_analysis.store.records import Boot

_log = logging.getLogger(__name__)

_MOST_FAILED_SWITCHES = 3  # in a row, to one variant


@dataclass(frozen=True)
class _Origin:
    """The proven boot or switch that the next switch starts from."""

    group: str | None
    endpoints: dict[str, Endpoint]
    pci: str
    boot_id: str

    @classmethod
    def of(cls, config: BootConfig, pair: BootedPair) -> "_Origin":
        endpoints = {host.role: host.endpoint for host in pair.hosts}
        return cls(config.switch_group, endpoints, pair.dut.facts.pci, pair.dut.facts.boot_id)


class Dut:
    def __init__(
        self,
        testbed: OpenTestbed,
        scratch: Path,
        record: Callable[[BootConfig, Boot], object] = lambda *_: None,
    ) -> None:
        """`record` gets each boot and each switch, whatever came of it."""
        self._testbed, self._record = testbed, record
        self._booter = Booter(testbed, scratch)
        self.kernel, self.explain, self.close = self._booter.kernel, self._booter.explain, self._booter.close
        self._origin: _Origin | None = None
        self._failed_switches: Counter[str] = Counter()
        self._obstacles_said: set[str] = set()
        self._group_types_as_found: dict[str, str] = {}  # by kind of device, on a DUT that may not reboot

    def reach(
        self,
        config: BootConfig,
        may_switch: bool = True,
        around_boot: Callable[[], AbstractContextManager[object]] = nullcontext,
    ) -> BootedPair:
        """Returns the pair, proven to be in the configuration. The caller puts it back.

        It boots where a switch is not allowed, is unsafe or fails. Raises LabError if that fails too.
        """
        origin, self._origin = self._origin, None
        pair = None
        if may_switch and origin and self._can_switch(origin, config):
            try:
                pair = self._arrive(config, True, lambda: self._rebind(origin, config, config.variant))
                self._failed_switches[config.variant.name] = 0
            except LabError as error:
                self._failed_switches[config.variant.name] += 1
                _log.info(f"the switch failed: {error}")
        if not pair:
            with around_boot():
                if self._testbed.unopened.only_switches:
                    pair = self._arrive(
                        config, bool(config.switch_group), lambda: self._without_reboot(config)
                    )
                else:
                    pair = self._arrive(config, False, lambda: self._booter.boot(config))
        self._origin = _Origin.of(config, pair) if config.switch_group else None
        return pair

    def _arrive(self, config: BootConfig, is_switch: bool, start: Callable[[], BootedPair]) -> BootedPair:
        """Starts the DUT in one way, proves the result, and records it."""
        _log.info(f"{'switching to' if is_switch else 'booting'} {config}")
        boot = Boot(
            asked=_asked(config, is_switch), testbed=self._testbed.describe(), software=version.software()
        )
        try:
            with _put_back_on_failure(start()) as pair:
                boot.hosts = pair.provenance()
                pair.verify(config.seen_by_linux, self.kernel(config), is_switch)
        except LabError as error:
            boot.failure, boot.log = str(error), error.log if isinstance(error, BootError) else ""
            if config.has_guest and not isinstance(error, BootError | MismatchError | PairLostError):
                boot.failure = self.explain(boot.failure)
            self._record(config, boot)
            raise
        self._record(config, boot)
        return pair

    def _can_switch(self, origin: _Origin, config: BootConfig) -> bool:
        keeps_failing = self._failed_switches[config.variant.name] == _MOST_FAILED_SWITCHES
        if origin.group != config.switch_group or keeps_failing or not self._testbed.is_steady():
            return False
        try:
            obstacles = domains.obstacles(origin.endpoints["dut"], origin.pci)
        except LabError:
            return False
        if obstacles and obstacles[0] not in self._obstacles_said:
            self._obstacles_said.add(obstacles[0])
            _log.info(f"booting in place of a switch, since {obstacles[0]}")
        return not obstacles

    def _rebind(self, origin: _Origin, config: BootConfig, variant: Variant) -> BootedPair:
        """Gives the test device a new IOMMU domain, and checks that it works on the same boot."""
        domains.switch(origin.endpoints["dut"], origin.pci, variant)
        tuning = self._testbed.prepare_after_rebind(origin.endpoints)
        with _put_back_on_failure(
            BootedPair(self._testbed, origin.endpoints, tuning, device=config.device)
        ) as pair:
            dut, generator = pair.dut, pair.generator
            if dut.facts.boot_id != origin.boot_id:
                raise MismatchError("boot", origin.boot_id, dut.facts.boot_id)
            # An answer takes the NIC's DMA in both directions.
            address = dut.address.ip
            if (
                generator
                and facts.neighbour_mac(address, generator.endpoint, generator.facts.interface)
                != dut.facts.mac
            ):
                raise LabError(
                    f"{dut.facts.interface} on {dut.endpoint.name} no longer answers on the test link"
                )
        return pair

    def _without_reboot(self, config: BootConfig) -> BootedPair:
        """Takes a DUT that may not reboot as it is, and switches from there."""
        as_it_is = self._booter.boot(replace(config, variant=variants.catalogue()[CURRENT]))
        group_type = as_it_is.dut.at_boot.group_type
        as_found = self._group_types_as_found.setdefault(config.device, group_type)
        variant = config.variant
        if variant.name == CURRENT:
            if group_type == as_found:
                return as_it_is
            variant = variants.catalogue()[variants.MODE_OF_GROUP_TYPE[as_found]]
        origin = _Origin.of(config, as_it_is)
        as_it_is.put_back()
        if obstacles := domains.obstacles(origin.endpoints["dut"], origin.pci):
            raise NotMeasurableError(f"its mode cannot be switched, since {obstacles[0]}")
        return self._rebind(origin, config, variant)


@contextmanager
def _put_back_on_failure(pair: BootedPair) -> Iterator[BootedPair]:
    try:
        yield pair
    except BaseException:
        pair.put_back()
        raise


def _asked(config: BootConfig, is_switch: bool) -> dict[str, Any]:
    variant = config.variant
    asked: dict[str, Any] = {
        "variant": variant.name,
        "parameters": variant.parameters,
        "kernel": config.kernel,
        "setting": config.setting,
    }
    asked |= {"proof": dict(variant.proof)} if variant.proof else {}
    asked |= {"shape": dict(config.shape)} if config.shape else {}
    return asked | ({"switched": True} if is_switch else {})
