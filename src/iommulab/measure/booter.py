"""Boots the pair in a configuration: the machine, and then any hypervisor and guest on it."""

import dataclasses
from pathlib import Path

from iommulab.hosts.ssh import Endpoint
from iommulab.measure.booted import BootedHost, BootedPair
from iommulab.measure.guest import Launcher
from iommulab.model import kernels
from iommulab.model.kernels import Kernel
from iommulab.support import text
from iommulab.testbeds.base import OpenTestbed
from iommulab.testbeds.config import BootConfig
from iommulab.testbeds.virt import hosted


@dataclasses.dataclass(frozen=True)
class _Host:
    """The DUT's machine, booted to run a hypervisor."""

    config: BootConfig
    booted: BootedHost
    offer: hosted.Offer
    generator: Endpoint
    tuning: dict[str, dict[str, str]]


class Booter:
    """Boots one pair, again and again. It keeps a host for the next guest where the setting allows that."""

    def __init__(self, testbed: OpenTestbed, scratch: Path) -> None:
        self._testbed, self._scratch = testbed, scratch
        self._launcher: Launcher | None = None
        self._kept_host: _Host | None = None  # beneath this boot's DUT
        self._pair: BootedPair | None = None  # of this boot, if it has a hypervisor
        self._guest_kernels: dict[str, tuple[Path, Kernel]] = {}

    def kernel(self, config: BootConfig) -> Kernel:
        """Gives the kernel that the DUT must come up on. Its id also covers whatever runs beneath it."""
        testbed = self._testbed
        kernel = testbed.kernel(config.machine)
        if not config.hypervisor:
            return kernel
        beneath = [kernel.id, testbed.unopened.guest_memory_mib, *hosted.rules_of(config).identity()]
        if config.has_guest:
            kernel = self._guest_kernel(config.kernel)[1]
            beneath.append(testbed.builds.guest_image().name)
        return dataclasses.replace(kernel, id=text.digest(kernel.id, beneath))

    def boot(self, config: BootConfig) -> BootedPair:
        spare = self._spare_host(config) if config.rules.keeps_host else None
        self._kept_host = self._pair = None
        if config.hypervisor:
            self._pair = self._start_on(spare or self._boot_host(config), config)
            return self._pair
        endpoints = self._testbed.boot(config)
        return BootedPair(self._testbed, endpoints, self._testbed.prepare(endpoints), device=config.device)

    def explain(self, reason: str) -> str:
        """Adds what a host or guest that has died left on its console."""
        words = self._testbed.last_words()
        if not words and self._kept_host and self._launcher:
            words = self._launcher.last_words(self._kept_host.booted.endpoint)
        return f"{reason} ({words})" if words else reason

    def close(self) -> None:
        if self._launcher:
            self._launcher.close()

    def _spare_host(self, config: BootConfig) -> _Host | None:
        """Gives the last boot's host, if it can take this guest."""
        is_free = self._pair and self._pair.has_stopped_guest_nic
        fits = self._kept_host and self._kept_host.config == config.machine
        return self._kept_host if is_free and fits and self._testbed.is_steady() else None

    def _boot_host(self, config: BootConfig) -> _Host:
        testbed = self._testbed
        endpoints = testbed.boot(config.machine)
        tuning = testbed.prepare(endpoints)
        booted = BootedHost(testbed.inventory.dut, endpoints["dut"], tuning.get("dut"))
        booted.verify(config.machine.seen_by_linux, testbed.kernel(config.machine))
        if config.rules.keeps_host:
            # No script runs on it, and it outlives the pair that would close these.
            booted.workspace.close()
            booted.shell.close()
        offer = hosted.rules_of(config).offer(booted.endpoint, booted.facts.pci)
        return _Host(config.machine, booted, offer, endpoints["generator"], tuning)

    def _start_on(self, host: _Host, config: BootConfig) -> BootedPair:
        self._launcher = self._launcher or Launcher(self._testbed, self._scratch)
        kernel = self._guest_kernel(config.kernel)[0] if config.has_guest else None
        hypervisor, dut = self._launcher.start(config, host.booted, host.offer, kernel)
        if config.rules.keeps_host:
            self._kept_host = host
        try:
            endpoints, setting_proof = (
                {"dut": dut, "generator": host.generator},
                hosted.prove_dut(dut, config),
            )
            return BootedPair(self._testbed, endpoints, host.tuning, host.booted, hypervisor, setting_proof)
        except BaseException:
            hypervisor.close()
            raise

    def _guest_kernel(self, name: str) -> tuple[Path, Kernel]:
        if name not in self._guest_kernels:
            builds = self._testbed.builds
            folder = builds.guest_kernel(name) if kernels.is_built(name) else builds.guest_image()
            self._guest_kernels[name] = (
                folder,
                self._testbed.architecture.identify(folder / "vmlinuz"),
            )
        return self._guest_kernels[name]
