"""What the controller builds for a pair while that pair measures the points which need none of it."""

import contextvars
import logging
import os
import threading
from collections.abc import Iterable
from contextlib import suppress

from iommulab.support.errors import LabError
from iommulab.testbeds.base import Builds
from iommulab.testbeds.config import BootConfig

_log = logging.getLogger(__name__)

_NICENESS = 19


def _parts_of(config: BootConfig) -> tuple[object, ...]:
    """Gives a key that is the same for configurations that need the same builds."""
    return config.kernel, config.hypervisor, config.has_guest


class SideBuilds:
    """Runs those builds one after another, in a thread that starts at once."""

    def __init__(self, builds: Builds, configs: Iterable[BootConfig]) -> None:
        kinds = {_parts_of(config): config for config in configs}
        self._awaited = {}
        # The DUT's own kernels first, since most points wait for those.
        for config in sorted(kinds.values(), key=lambda config: bool(config.hypervisor)):
            if build := builds.beside_measurements(config):
                self._awaited[_parts_of(config)] = build
        self._failed: set[tuple[object, ...]] = set()
        self.failures: list[Exception] = []
        # A daemon, so that a deadline or Ctrl-C does not wait for it. The build ends with this process.
        threading.Thread(target=contextvars.copy_context().run, args=[self._build_all], daemon=True).start()

    def is_ready(self, config: BootConfig) -> bool:
        return _parts_of(config) not in self._awaited

    def has_failed(self, config: BootConfig) -> bool:
        return _parts_of(config) in self._failed

    def _build_all(self) -> None:
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), _NICENESS)
        for parts, build in list(self._awaited.items()):
            try:
                build()
            except Exception as error:
                cause = error if isinstance(error, LabError) else repr(error)
                _log.info(f"a build failed, so the points that need it are left out: {cause}")
                self.failures.append(error)
                self._failed.add(parts)
            else:
                del self._awaited[parts]
