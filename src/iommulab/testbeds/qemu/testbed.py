"""Describes the QEMU testbed, before any guest is started."""

import functools
import os
from collections.abc import Collection, Sequence
from pathlib import Path

import psutil

from iommulab.model import cpus, devices
from iommulab.model.point import Variables
from iommulab.support.errors import InputError
from iommulab.testbeds import obstacles
from iommulab.testbeds.base import CheckCounters, Estimates, Examination, Testbed
from iommulab.testbeds.builds import qemu
from iommulab.testbeds.builds.guest_image import Image
from iommulab.testbeds.builds.kernel import KernelBuild
from iommulab.testbeds.config import BootConfig, Shape
from iommulab.testbeds.inventory.loading import Inventory
from iommulab.testbeds.qemu import checks, running
from iommulab.testbeds.qemu.machines import DISK_SERIAL, MACS, MOST_CORES, Machines
from iommulab.testbeds.qemu.running import OpenGuests

_IMAGE_SECONDS = 180
_KERNEL_CPU_SECONDS, _QEMU_CPU_SECONDS = 24 * 60, 6 * 60


class QemuTestbed(Testbed):
    default_scale = "quick"
    guest_disk = "/dev/vdb"
    measures_before_building = True
    is_simulated = True

    def __init__(self, inventory: Inventory, estimates: Estimates | None = None) -> None:
        super().__init__(inventory, estimates)
        self.machines = Machines.of(inventory, self.architecture)
        self.simulates_iotlb = self.machines.iommu_vendor in self.architecture.timed_iommus
        self.guest_memory_mib = inventory.get("guest_memory_mib", 512)
        self.programs = inventory.files("qemu_programs")
        # A plan for a deadline asks this for each choice that it prices.
        self._is_unbuilt = functools.cache(lambda name: not KernelBuild(name, inventory).is_built())
        self.devices = {devices.NIC: MACS["dut"]} if inventory.generator else {}
        self.devices |= {devices.DISK: DISK_SERIAL}
        suffix = f"-{vendor}" if (vendor := self.machines.iommu_vendor) != "intel" else ""
        self.name = inventory.get(
            "name", f"qemu-{self.machines.nic if inventory.generator else 'nvme'}{suffix}"
        )

    @staticmethod
    def usual_estimates(inventory: Inventory) -> Estimates:
        return Estimates(
            preparing_seconds=10,
            switch_seconds=2,
            guest_boot_seconds=20,
            pass_overhead_seconds=1.6,
            guest_pass_overhead_seconds=2,
            slowdown=40,
            slowdown_per_core=20,
        )

    def shape_of(self, variables: Variables) -> Shape:
        return self.machines.shape_of(variables)

    def copies(self, most: int) -> list[Inventory]:
        """Gives a pair for each of the controller's cores, as far as its free memory goes."""
        largest = self.machines.shaped((("cpus", MOST_CORES),))
        fitting = psutil.virtual_memory().available // 2**20 // sum(largest.memory_mib.values())
        count = min(most, self.inventory.get("qemu_pairs", min(_real_cores(), fitting)))
        return [self.inventory.numbered(index) for index in range(count)] if count > 1 else [self.inventory]

    def expected(self, variables: Variables) -> dict[str, object]:
        machines = self.machines.shaped(self.shape_of(variables))
        return {
            "link_bps": machines.link_bps,
            "dut_cores": machines.cpus["dut"],
            "dut_packages": machines.packages,
            "dut_iommu": machines.iommu_vendor,
        }

    def check_bootable(self, config: BootConfig) -> None:
        if not config.hypervisor:
            config.variant.check_vendor(self.machines.iommu_vendor)
        if release := self.inventory.kernel(config.kernel).release:
            raise InputError(
                f"--kernel {config.kernel}: {release} is no file; a guest needs the kernel's .deb"
            )

    def obstacle(self, config: BootConfig, variables: Variables) -> str | None:
        vendor = self.machines.iommu_vendor
        if reason := obstacles.of_machine(config, self.devices, self.architecture, vendor):
            return reason
        machines = self.machines.shaped(self.shape_of(variables))
        if int(variables.get("CORES", 1)) > (most := max(MOST_CORES, self.machines.cpus["dut"])):
            return f"the pair gives a point at most {most} cores"
        if config.hypervisor and vendor == "amd":
            return "QEMU's AMD IOMMU cannot serve a hypervisor"
        return obstacles.of_setting(
            config, variables, cpus.plain(machines.cpus["dut"], packages=machines.packages)
        )

    def pending_builds(self, kernels: Sequence[str]) -> list[str]:
        return running.pending_builds(self.inventory, kernels)

    def build_seconds(self, configs: Collection[BootConfig]) -> float:
        names = self.kernels_to_compile(config.kernel for config in configs)
        cpu_seconds = _KERNEL_CPU_SECONDS * sum(map(self._is_unbuilt, names))
        cpu_seconds += _QEMU_CPU_SECONDS if configs and self._lacks_qemu else 0
        cores = max(_real_cores(), self.inventory.get("qemu_pairs", 1))
        return (_IMAGE_SECONDS if configs and self._lacks_image else 0) + cpu_seconds / cores

    def nic_address(self, role: str) -> str:
        return MACS[role]

    def examine(self, scratch: Path, check_counters: CheckCounters) -> Examination:
        return Examination(checks.checks(Image.of(self.inventory), self.inventory), self.obstacle)

    def build_kernels(self, names: Sequence[str], scratch: Path, install: bool = False) -> list[Path]:
        if install:
            raise InputError("a QEMU guest needs no installed kernel; leave out --install")
        return list(map(running.GuestBuilds(self.inventory, scratch).kernel, names))

    def open(self, scratch: Path) -> OpenGuests:
        return OpenGuests(self, self.machines, scratch)

    @functools.cached_property
    def _lacks_image(self) -> bool:
        return not Image.of(self.inventory).is_built()

    @functools.cached_property
    def _lacks_qemu(self) -> bool:
        return not qemu.is_built(self.architecture)


def _real_cores() -> int:
    return len(os.sched_getaffinity(0))
