"""Builds for the pair of guests and boots them, with their link and their disks."""

import dataclasses
import functools
import logging
import os
import random
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from iommulab.hosts.ssh import Endpoint
from iommulab.model import devices, kernels
from iommulab.model.kernels import Kernel
from iommulab.support import cache
from iommulab.support.clock import Clock
from iommulab.testbeds.base import Builds, Emulator, OpenTestbed, Testbed
from iommulab.testbeds.builds import packaged_kernel, qemu
from iommulab.testbeds.builds.guest_image import Image
from iommulab.testbeds.builds.kernel import KernelBuild
from iommulab.testbeds.config import BootConfig
from iommulab.testbeds.inventory import provision
from iommulab.testbeds.inventory.loading import Inventory
from iommulab.testbeds.qemu.emulator import QemuEmulator
from iommulab.testbeds.qemu.guest import Guest
from iommulab.testbeds.qemu.machines import Machines

_log = logging.getLogger(__name__)

# A run is far shorter than TCP's usual least timeout of 200 ms, so one lost segment would set its result.
_LEAST_TCP_TIMEOUT = "sysctl.net.ipv4.tcp_rto_min_us=5000"


def pending_builds(inventory: Inventory, kernels: Sequence[str]) -> list[str]:
    image = Image.of(inventory)
    found = [] if image.is_built() else [f"the Debian {image.release} guest image"]
    found += [] if qemu.is_built(inventory.architecture) else ["QEMU"]
    built = (name for name in kernels if not inventory.kernel(name).is_ready_made)
    return found + [f"the {name} kernel" for name in built if not KernelBuild(name, inventory).is_built()]


class GuestBuilds(Builds):
    def pending(self, kernels: Sequence[str]) -> list[str]:
        return pending_builds(self._inventory, kernels)

    def kernel(self, name: str) -> Path:
        if package := self._inventory.kernel(name).package:
            return packaged_kernel.for_guest(
                name, package, self.guest_image(), self._inventory.architecture, self._scratch
            )
        return KernelBuild(name, self._inventory).build(self._scratch)

    def guest_kernel(self, name: str) -> Path:
        return self.kernel(name)

    def image_and_emulator(self) -> tuple[Path, Path]:
        """Builds both at once, since the image's build mostly waits."""
        with ThreadPoolExecutor() as pool:
            emulator = pool.submit(qemu.build, self._scratch, self._inventory.architecture)
            return self.guest_image(), emulator.result()


class OpenGuests(OpenTestbed):
    emulated = True

    def __init__(self, unopened: Testbed, machines: Machines, scratch: Path) -> None:
        super().__init__(unopened)
        self._usual, self._scratch = machines, scratch
        self._machines = machines  # of this boot
        self._generator_as_started: object = None
        self.builds = builds = GuestBuilds(self.inventory, scratch)
        self._kernels: dict[str, tuple[Path, Kernel]] = {}
        self._provisioned: set[frozenset[str]] = set()  # the roles of each time
        self._in_use: dict[str, Guest] = {}
        self._image, self._emulator = builds.image_and_emulator()
        if not unopened.simulates_iotlb:
            _log.warning("QEMU's AMD IOMMU takes no time for a miss or an invalidation, and counts neither")
        with ExitStack() as undo:
            self._link = os.memfd_create("link")
            undo.callback(os.close, self._link)
            self._guests = {}
            for host in self.inventory.hosts:
                built = self._image, self._emulator, self.architecture, machines.simulation
                self._guests[host.role] = Guest(host.role, host.name, scratch / host.role, *built)
                undo.callback(self._guests[host.role].stop)
            self._undo = undo.pop_all()

    @functools.cached_property
    def disk_file(self) -> Path:
        """Writes the test disk's file. It is random, so that any write would show."""
        file, chance = self._scratch / "dut" / "test-disk", random.Random(0)
        with file.open("wb") as content:
            content.writelines(chance.randbytes(2**20) for _ in range(self._machines.disk_mib))
        return file

    def describe(self) -> dict[str, Any]:
        """Names no pair, since simulated ones cannot differ. A point's variables say how it is shaped."""
        return self.hardware()

    def hardware(self) -> dict[str, Any]:
        return {
            "kind": "qemu",
            "qemu": qemu.VERSION,
            "emulator": self._emulator.name,
            "simulation": dataclasses.asdict(self._usual.simulation),
            "nic": self._usual.nic,
            "link_bps": self._usual.link_bps,
            "iommu": self._usual.iommu_vendor,
            "caching_mode": self._usual.caching_mode,
            "cpus": self._usual.cpus,
            "memory_mib": self._usual.memory_mib,
            "image": self._image.name,
            "disk_mib": self._usual.disk_mib,
        } | {f"program {file.name}": cache.sha256(file)[:16] for file in self.unopened.programs}

    def kernel(self, config: BootConfig) -> Kernel:
        return self._kernel(config.kernel)[1]

    def boot(self, config: BootConfig) -> dict[str, Endpoint]:
        self._in_use = {
            host.role: self._guests[host.role] for host in self.inventory.hosts_for(config.device)
        }
        self._machines = machines = self._usual.shaped(config.shape)
        generator, wanted = self._in_use.get("generator"), (machines.link_bps, machines.simulation.of_link())
        if generator and wanted != self._generator_as_started:
            generator.flush_disk()
            generator.stop()
        self._start_dut(config)
        if generator and not generator.is_up():
            generator.simulation, self._generator_as_started = machines.simulation, wanted
            generator.start(machines.generator(self._link), self._image, [_LEAST_TCP_TIMEOUT], self._link)
            generator.connect()
        self._guests["dut"].connect()
        return {role: guest.endpoint for role, guest in self._in_use.items()}

    def prepare(self, endpoints: Mapping[str, Endpoint]) -> dict[str, dict[str, str]]:
        if frozenset(endpoints) not in self._provisioned:
            _log.info("installing the tools" + (" and configuring the link" if len(endpoints) > 1 else ""))
            provision.provision(self.unopened, endpoints, self._scratch)
            for role in endpoints:
                self._guests[role].flush_disk()  # or a crash would lose what was installed
            self._provisioned.add(frozenset(endpoints))
        return {}

    def is_steady(self) -> bool:
        return bool(self._in_use) and all(guest.is_up() for guest in self._in_use.values())

    def link_bps(self) -> int:
        return self._machines.link_bps

    def last_words(self) -> str:
        return "; ".join(filter(None, (guest.last_words() for guest in self._guests.values())))

    def console(self) -> str:
        return self._guests["dut"].console()

    def monitor(self, *commands: str) -> str:
        """Runs commands in the human monitor of the DUT's QEMU."""
        return self._guests["dut"].monitor(*commands)

    def clock(self) -> Clock:
        return self._guests["dut"].counters.seconds

    def emulator(self) -> Emulator:
        return QemuEmulator(self._in_use, self._machines)

    def close(self) -> None:
        self._undo.close()

    def _start_dut(self, config: BootConfig) -> None:
        dut, machines = self._guests["dut"], self._machines
        guest_memory_mib = self.unopened.guest_memory_mib if config.hypervisor else 0
        parameters = [_LEAST_TCP_TIMEOUT, *config.variant.parameters_for(machines.pci_of(config.device))]
        machine = machines.dut(config.variant.group_type == "none", guest_memory_mib)
        is_nic = config.device == devices.NIC
        machine += machines.dut_nic(self._link) if is_nic else machines.dut_disk(self.disk_file)
        xen = config.rules.xen_parameters(config, self.unopened.guest_memory_mib)
        dut.flush_disk()
        dut.simulation = machines.simulation
        dut.start(machine, self._kernel(config.kernel)[0], parameters, self._link, xen)

    def _kernel(self, name: str) -> tuple[Path, Kernel]:
        if name not in self._kernels:
            folder = self.builds.kernel(name) if kernels.is_built(name) else self._image
            self._kernels[name] = folder, self.architecture.identify(folder / "vmlinuz")
        return self._kernels[name]
