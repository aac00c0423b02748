"""Brings the pair up in a configuration: the machine, and then any hypervisor and guest on it."""

import dataclasses
import functools
from pathlib import Path

from iommulab.boot.launcher import Launcher
from iommulab.boot.pair import BootedHost, BootedPair
from iommulab.builds import sidecore_qemu
from iommulab.model import kernel_identity, kernels
from iommulab.model.kernel_identity import Kernel
from iommulab.model.variants import BootConfig
from iommulab.remote.ssh import Endpoint
from iommulab.support import messages, text
from iommulab.testbeds.base import Testbed
from iommulab.virt import machine, proof, xen


@dataclasses.dataclass(frozen=True)
class _Host:
    booted: BootedHost
    offer: machine.Offer
    generator: Endpoint
    tuning: dict[str, dict[str, str]]


class Booter:
    """Needs an open testbed."""

    @messages.accepts_say
    def __init__(self, testbed: Testbed, scratch: Path) -> None:
        self._testbed, self._scratch = testbed, scratch
        self._kvm_host: _Host | None = None  # beneath this boot's DUT
        self._pair: BootedPair | None = None  # of this boot, if it has a hypervisor
        self._guest_kernels: dict[str, tuple[Path, Kernel]] = {}

    def kernel(self, config: BootConfig) -> Kernel:
        """The DUT's. Its id also covers whatever runs beneath it."""
        testbed = self._testbed
        own = testbed.kernel(config.machine)
        if not config.hypervisor:
            return own
        beneath: list[object] = [own.id, testbed.guest_memory_mib]
        if config.hypervisor == "kvm":
            beneath.append(sidecore_qemu.qemu_folder().name)
        else:
            beneath += [xen.DOM0_IOMMU, xen.COMMON]
        if config.has_guest:
            own = self._guest_kernel(config.kernel)[1]
            beneath.append(testbed.guest_image(self._scratch).name)
        return dataclasses.replace(own, id=text.digest(own.id, beneath))

    def boot(self, config: BootConfig) -> BootedPair:
        spare = self._spare_host() if config.hypervisor == "kvm" else None
        self._kvm_host = self._pair = None
        if not config.hypervisor:
            endpoints, tuning = self._boot_machine(config)
            return BootedPair(self._testbed, endpoints, tuning)
        host = spare or self._boot_host(config)
        kernel = self._guest_kernel(config.kernel)[0] if config.has_guest else None
        hypervisor, dut = self._launcher.start(config, host.booted, host.offer, kernel)
        self._kvm_host = host if config.hypervisor == "kvm" else None
        try:
            endpoints = {"dut": dut, "generator": host.generator}
            pair = BootedPair(self._testbed, endpoints, host.tuning, host.booted, hypervisor)
            pair.setting_proof = proof.of_dut(dut, config)
        except BaseException:
            hypervisor.close()
            raise
        self._pair = pair
        return pair

    def explain(self, reason: str) -> str:
        """Adds what a host or guest that has died left on its console."""
        host = self._kvm_host
        words = self._testbed.last_words() or (host and self._launcher.last_words(host.booted.endpoint))
        return f"{reason} ({words})" if words else reason

    def close(self) -> None:
        if "_launcher" in vars(self):
            self._launcher.close()

    @functools.cached_property
    def _launcher(self) -> Launcher:
        return Launcher(self._testbed, self._scratch)

    def _spare_host(self) -> _Host | None:
        """The last boot's, if it can take another KVM guest."""
        is_free = self._kvm_host and self._pair and self._pair.has_stopped_guest_nic
        return self._kvm_host if is_free and self._testbed.is_steady() else None

    def _boot_machine(self, config: BootConfig) -> tuple[dict[str, Endpoint], dict[str, dict[str, str]]]:
        endpoints = self._testbed.boot(config)
        return endpoints, self._testbed.prepare(endpoints, self._scratch)

    def _boot_host(self, config: BootConfig) -> _Host:
        endpoints, tuning = self._boot_machine(config.machine)
        booted = BootedHost(self._testbed.inventory.dut, endpoints["dut"], tuning.get("dut"))
        booted.verify(config.machine.seen_by_linux, self._testbed.kernel(config.machine))
        if config.hypervisor == "xen":
            offer = machine.under_xen(booted.endpoint)
        else:
            booted.workspace.close()
            booted.shell.close()
            offer = machine.under_kvm(booted.endpoint, booted.facts.pci)
        return _Host(booted, offer, endpoints["generator"], tuning)

    def _guest_kernel(self, name: str) -> tuple[Path, Kernel]:
        if name not in self._guest_kernels:
            if kernels.is_built(name):
                folder = self._testbed.guest_kernel(name, self._scratch)
            else:
                folder = self._testbed.guest_image(self._scratch)
            self._guest_kernels[name] = folder, kernel_identity.of_image(folder / "vmlinuz")
        return self._guest_kernels[name]
