"""Builds for the pair of guests and boots them, with their link and their disks."""

import functools
import logging
import os
import platform
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from iommulab.hosts.ssh import Endpoint
from iommulab.model import devices, kernels
from iommulab.model.kernels import Kernel
from iommulab.model.reading import Effort, IotlbCounts
from iommulab.support import cache
from iommulab.support.errors import LabError
from iommulab.testbeds.base import Builds, OpenTestbed, Testbed, Tracer
from iommulab.testbeds.builds import packaged_kernel
from iommulab.testbeds.builds.guest_image import Image
from iommulab.testbeds.builds.kernel import KernelBuild
from iommulab.testbeds.config import BootConfig
from iommulab.testbeds.inventory import provision
from iommulab.testbeds.inventory.loading import Inventory
from iommulab.testbeds.qemu import accelerator, link, trace
from iommulab.testbeds.qemu.guest import Guest
from iommulab.testbeds.qemu.machines import Machines

_log = logging.getLogger(__name__)

# An emulated link has no rate of its own. RATE is a share of this one. Under TCG at MTU 1,500, a DUT keeps
# up with about half of it.
NOMINAL_LINK_BPS = 600_000_000


def pending_builds(inventory: Inventory, kernels: Sequence[str]) -> list[str]:
    image = Image.of(inventory)
    found = [] if image.is_built() else [f"the Debian {image.release} guest image"]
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


class OpenGuests(OpenTestbed):
    emulated = True  # under KVM too: the IOMMU and the NIC are still software

    def __init__(self, unopened: Testbed, machines: Machines, scratch: Path) -> None:
        super().__init__(unopened)
        self._machines, self._scratch = machines, scratch
        self.builds = GuestBuilds(self.inventory, scratch)
        self._kernels: dict[str, tuple[Path, Kernel]] = {}
        self._provisioned: set[frozenset[str]] = set()  # the roles of each time
        self._in_use: dict[str, Guest] = {}
        self._qemu_version = accelerator.version(self.architecture)
        with ExitStack() as undo:
            self._link = undo.enter_context(closing(link.create(self.inventory.get("qemu_link", "auto"))))
            if self._link.kind == "socket" and self.inventory.generator:
                _log.info(f"linking the guests by a socket, without offloads: {self._link.why_no_tap}")
            self._image = self.builds.guest_image()
            asked = self.inventory.get("qemu_accelerator", "auto")
            self._accelerator = accelerator.choose(asked, self._image / "vmlinuz", self.architecture)
            self._trace_fifo = scratch / "trace"
            self._trace = undo.enter_context(closing(trace.TraceReader(self._trace_fifo)))
            self._guests = {}
            for host in self.inventory.hosts:
                folder = scratch / host.role
                self._guests[host.role] = Guest(host.role, host.name, folder, self._image, self.architecture)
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
        return self.hardware() | ({"pair": self.inventory.label} if self.inventory.label else {})

    def hardware(self) -> dict[str, Any]:
        return {
            "kind": "qemu",
            "qemu": self._qemu_version,
            "accelerator": self._accelerator,
            "host_cpu": _host_cpu(),
            "host_cores": os.cpu_count(),
            "nic": self._machines.nic,
            "link": self._link.kind,
            "link_bps": self.inventory.get("link_rate", NOMINAL_LINK_BPS),
            "iommu": self._machines.iommu_vendor,
            "caching_mode": self._machines.caching_mode,
            "cpus": self._machines.cpus,
            "memory_mib": self._machines.memory_mib,
            "image": self._image.name,
            **({"disk_mib": self._machines.disk_mib} if self._machines.disk_mib else {}),
        } | {f"program {file.name}": cache.sha256(file)[:16] for file in self.unopened.programs}

    def kernel(self, config: BootConfig) -> Kernel:
        return self._kernel(config.kernel)[1]

    def boot(self, config: BootConfig) -> dict[str, Endpoint]:
        self._in_use = {
            host.role: self._guests[host.role] for host in self.inventory.hosts_for(config.device)
        }
        self._start_dut(config)
        if (generator := self._in_use.get("generator")) and not generator.is_up():
            machine = self._machines.generator(self._accelerator, self._link)
            generator.start(machine, self._image, (), self._link.descriptors["generator"])
            generator.connect()
        self._guests["dut"].connect()
        return {role: guest.endpoint for role, guest in self._in_use.items()}

    def prepare(self, endpoints: Mapping[str, Endpoint]) -> dict[str, dict[str, str]]:
        if frozenset(endpoints) not in self._provisioned:
            _log.info("installing the tools" + (" and configuring the link" if len(endpoints) > 1 else ""))
            provision.provision(self.unopened, endpoints, self._scratch)
            self._provisioned.add(frozenset(endpoints))
        return {}

    def is_steady(self) -> bool:
        return bool(self._in_use) and all(guest.is_up() for guest in self._in_use.values())

    def last_words(self) -> str:
        return "; ".join(filter(None, (guest.last_words() for guest in self._guests.values())))

    def console(self) -> str:
        return self._guests["dut"].console()

    def monitor(self, *commands: str) -> str:
        """Runs commands in the human monitor of the DUT's QEMU."""
        return self._guests["dut"].monitor(*commands)

    def tracer(self) -> Tracer | None:
        return self.trace_iotlb if self.unopened.traces_iotlb else None

    @contextmanager
    def trace_iotlb(self, pci_address: str, replay_entries: int, walk_entries: int) -> Iterator[IotlbCounts]:
        counts, form = IotlbCounts("qemu-trace"), self.architecture.traces[self._machines.iommu_vendor]
        self._trace.begin(
            trace.TraceCounter(trace.source_id(pci_address), replay_entries, form, walk_entries)
        )
        # A QEMU without these events would otherwise seem to translate nothing.
        if refusal := self.monitor(*(f"trace-event {event} on" for event in form.events)).strip():
            raise LabError(f"QEMU cannot trace its IOMMU: {refusal}")
        try:
            yield counts
        finally:
            if self._guests["dut"].is_up():
                self.monitor(*(f"trace-event {event} off" for event in form.events))
            self._trace.end(counts)

    def effort_at_rest(self, patience_seconds: float) -> Effort | None:
        return self._guests["dut"].effort_at_rest(patience_seconds)

    def close(self) -> None:
        self._undo.close()

    def _start_dut(self, config: BootConfig) -> None:
        dut, machines, own_accelerator = self._guests["dut"], self._machines, self._accelerator
        guest_memory_mib = self.unopened.guest_memory_mib if config.hypervisor else 0
        parameters = list(config.variant.parameters_for(machines.pci_of(config.device)))
        if config.is_counted:
            machines, own_accelerator = machines.counting(config.rules.counted_cpus), "tcg"
            parameters += machines.architecture.counted_parameters
        is_off = config.variant.group_type == "none"
        machine = machines.dut(own_accelerator, self._trace_fifo, is_off, guest_memory_mib)
        is_nic = config.device == devices.NIC
        machine += machines.dut_nic(self._link) if is_nic else machines.dut_disk(self.disk_file)
        xen = config.rules.xen_parameters(config, self.unopened.guest_memory_mib)
        dut.flush_disk()
        dut.start(machine, self._kernel(config.kernel)[0], parameters, self._link.descriptors["dut"], xen)

    def _kernel(self, name: str) -> tuple[Path, Kernel]:
        if name not in self._kernels:
            folder = self.builds.kernel(name) if kernels.is_built(name) else self._image
            self._kernels[name] = folder, self.architecture.identify(folder / "vmlinuz")
        return self._kernels[name]


def _host_cpu() -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()
