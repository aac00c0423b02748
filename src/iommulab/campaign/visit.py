"""Brings the DUT up in a configuration with no campaign, so that its user can look around."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from iommulab.measure.booted import BootedPair
from iommulab.measure.booter import Booter
from iommulab.measure.measurer import apply_controls
from iommulab.measure.switcher import Switcher
from iommulab.model.point import Variables
from iommulab.support.errors import InputError, LabError
from iommulab.testbeds.base import OpenTestbed, Testbed
from iommulab.testbeds.config import BootConfig, boot_config

_log = logging.getLogger(__name__)


class Visit:
    def __init__(self, testbed: OpenTestbed, booter: Booter) -> None:
        self._booter, self._switcher = booter, Switcher(testbed)

    @contextmanager
    def at(self, point: Variables) -> Iterator[BootedPair]:
        """The pair, proven to be in the point's configuration and with its run variables."""
        config = boot_config(point)
        pair = self._switch(config) or self._boot(config)
        try:
            apply_controls(pair, point)
            yield pair
        finally:
            pair.put_back()

    def _switch(self, config: BootConfig) -> BootedPair | None:
        if not self._switcher.can_reach(config):
            return None
        _log.info(f"switching to {config}")
        try:
            return self._switcher.switch(config, self._booter.kernel(config))
        except LabError as error:
            _log.info(f"the switch failed: {error}")
            return None

    def _boot(self, config: BootConfig) -> BootedPair:
        _log.info(f"booting {config}")
        self._switcher.forget()
        pair = self._booter.boot(config)
        try:
            pair.verify(config.seen_by_linux, self._booter.kernel(config))
        except LabError:
            pair.put_back()
            raise
        self._switcher.start_from(config, pair)
        return pair


@contextmanager
def of(testbed: Testbed, points: Sequence[Variables], scratch: Path) -> Iterator[Visit]:
    """Holds the hosts as a campaign of these points would, and puts them back."""
    configs = list(map(boot_config, points))
    for config in configs:
        testbed.check_bootable(config)
    with closing(testbed.open(scratch)) as opened, closing(Booter(opened, scratch)) as booter:
        if obstacle := next(filter(None, map(opened.obstacle, points)), None):
            raise InputError(f"that cannot be had on {testbed.name}: {obstacle}")
        opened.claim(configs)
        for config in configs:
            booter.kernel(config)  # builds it, while the DUT still runs its own
        opened.rehearse(points)
        yield Visit(opened, booter)
