"""Describes a pair of servers or one alone, before a campaign has them."""

import functools
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from iommulab.hosts import domains
from iommulab.model import devices
from iommulab.model.point import Variables
from iommulab.model.variants import CURRENT
from iommulab.support.checks import Check, require
from iommulab.support.errors import InputError
from iommulab.testbeds.base import CheckCounters, Estimates, Examination, Testbed
from iommulab.testbeds.config import BootConfig
from iommulab.testbeds.inventory.loading import CONTROLLER, Inventory
from iommulab.testbeds.servers import boot_checks, host_checks, obstacles
from iommulab.testbeds.servers.building import ServerBuilds
from iommulab.testbeds.servers.changes import Changes, passes_through, tuning_of
from iommulab.testbeds.servers.loan import Loan
from iommulab.testbeds.servers.pair import ServerPair
from iommulab.testbeds.servers.running import OpenServers
from iommulab.testbeds.servers.server import ssh_options
from iommulab.testbeds.servers.survey import Survey

_NO_CONSENT = "set iommulab_reboot: true for the DUT in the inventory"
_RESTORE_SECONDS = 60
# A kernel's CPU time, and the time that it takes at least, with its download and packing.
_KERNEL_CPU_SECONDS, _LEAST_KERNEL_SECONDS = 70 * 60, 8 * 60
_ASSUMED_LINK_BPS = 200 * 10**9


class ServersTestbed(Testbed):
    default_scale = "night"
    samples_iotlb = True
    needs_rehearsal = True
    opens_as = OpenServers

    def __init__(self, inventory: Inventory, estimates: Estimates | None = None) -> None:
        super().__init__(inventory, estimates)
        usual_name = "-".join(host.name for host in inventory.hosts).replace("/", "-")
        self.name = inventory.get("name", usual_name)
        kinds = (
            {devices.NIC: "nic", devices.DISK: "disk"}
            if inventory.generator
            else {devices.DISK: "disk", devices.IDLE_NIC: "nic"}
        )
        self.devices = {kind: inventory.dut.get(key) for kind, key in kinds.items() if inventory.dut.get(key)}
        self._may_reboot = inventory.dut.get("reboot", False)
        self.only_switches = not self._may_reboot and inventory.dut.get("switch", False)
        self.guest_memory_mib = inventory.get("guest_memory_mib", 2048)
        link = (
            ""
            if inventory.get("link_rate") or not inventory.generator
            else "a link of 200 Gb/s (set iommulab_link_rate), "
        )
        self.assumptions = (
            f"The claims assume {link}an Intel DUT with 16 cores on two packages, and spare CPU."
        )
        if not inventory.generator and not self.devices:
            raise InputError(
                f"{inventory.path}: {inventory.dut.name} has no generator, so it needs iommulab_disk or "
                "iommulab_nic, the address of a spare device (for a QEMU guest, set iommulab_testbed: qemu)"
            )
        for host in inventory.hosts:
            if inventory.generator and not host.get("nic"):
                raise InputError(
                    f"{inventory.path}: {host.name} needs iommulab_nic, the test NIC's MAC or PCI address "
                    "(for QEMU guests, set iommulab_testbed: qemu)"
                )
            ssh_options(host)

    @staticmethod
    def usual_estimates(inventory: Inventory) -> Estimates:
        may_reboot = inventory.dut.get("reboot", False)
        reboot_seconds = inventory.dut.get("reboot_seconds", 180) if may_reboot else 0
        return Estimates(
            preparing_seconds=5,
            reboot_seconds=reboot_seconds,
            switch_seconds=20,
            guest_boot_seconds=15,
            # With a hardware counter's first and last samples, or a restart of the NIC.
            pass_overhead_seconds=3,
            guest_pass_overhead_seconds=3,
            opening_seconds=reboot_seconds,
            closing_seconds=reboot_seconds + _RESTORE_SECONDS,
            reboots_around=2 if may_reboot else 0,
        )

    def expected(self, variables: Variables) -> dict[str, object]:
        return {"link_bps": self.inventory.get("link_rate", _ASSUMED_LINK_BPS)}

    def check_bootable(self, config: BootConfig) -> None:
        if config.variant.name != CURRENT and not self._may_reboot and not self.only_switches:
            raise InputError(
                f"VARIANT={config.variant.name} needs {self.inventory.dut.name} rebooted: {_NO_CONSENT}, "
                "or iommulab_switch: true for mainline's modes with no reboot, "
                "or add --set VARIANT=current to measure the mode that it is in"
            )

    def obstacle(self, config: BootConfig, variables: Variables) -> str | None:
        return obstacles.obstacle(self, Survey({}), config, variables)

    def pending_builds(self, kernels: Sequence[str]) -> list[str]:
        return [
            f"the {name} kernel, unless it is cached for the DUT's configuration"
            for name in self.kernels_to_compile(kernels)
        ]

    def build_seconds(self, configs: Collection[BootConfig]) -> float:
        """Estimates the wait as if nothing were cached. A guest's builds run beside the measurements."""
        each: float = _LEAST_KERNEL_SECONDS
        if self.inventory.get("kernel_builder") == CONTROLLER:
            each = max(each, _KERNEL_CPU_SECONDS / len(os.sched_getaffinity(0)))
        return each * len(self.kernels_to_compile(config.machine.kernel for config in configs))

    def nic_address(self, role: str) -> str:
        return str(next(host for host in self.inventory.hosts if host.role == role).get("nic", ""))

    def examine(self, scratch: Path, check_counters: CheckCounters) -> Examination:
        with closing(ServerPair(self.inventory, scratch)) as pair:
            found = pair.examine()
            found += [host_checks.campaign(server) for server in pair.both if server.survey["sudo"]]
            if generator := pair.generator:
                found += host_checks.translation(generator, passes_through(self.inventory, generator.listed))
            is_supported = not any(
                check.subject in ("architecture", "system") and check.status == "missing" for check in found
            )
            if pair.dut.survey["sudo"] and is_supported and (pair.dut.nic or pair.dut.disk):
                found += self._examine_dut(pair, scratch, check_counters)
        return Examination(found, functools.partial(obstacles.obstacle, self, pair.dut.survey))

    def build_kernels(self, names: Sequence[str], scratch: Path, install: bool = False) -> list[Path]:
        with closing(self.open(scratch)) as opened:
            return list(map(opened.install_kernel if install else opened.builds.kernel, names))

    def restore(self, scratch: Path) -> list[str]:
        with closing(ServerPair(self.inventory, scratch)) as pair:
            pair.await_abandoned_dut()
            failures = pair.connect()
            reached = [server for server in pair.both if server.survey["boot_id"]]
            require(host_checks.campaign(server) for server in reached if server.survey["holder"])
            for server in reached:
                server.hold()
            changed = Loan(reached, Changes(self.inventory, scratch)).give_back()
        require(failures)
        return changed

    def open(self, scratch: Path) -> OpenServers:
        with ExitStack() as undo:
            pair = undo.enter_context(closing(ServerPair(self.inventory, scratch)))
            pair.await_abandoned_dut()
            require(pair.examine())
            undo.pop_all()
        return self.opens_as(self, pair, scratch)

    def _examine_dut(self, pair: ServerPair, scratch: Path, check_counters: CheckCounters) -> Iterator[Check]:
        dut = pair.dut
        if dut.nic and pair.generator:
            yield from obstacles.link_checks(dut.name, dut.nic, self.inventory.get("link_rate"))
        found = [device for device in (dut.nic, dut.disk) if device]
        yield check_counters(dut.endpoint, found[0].pci, self.inventory.get("counter", "auto"))
        if self.only_switches:
            reasons = [reason for device in found for reason in domains.obstacles(dut.endpoint, device.pci)]
            finding = (
                f"none, since {reasons[0]}" if reasons else "passthrough, strict and lazy, with no reboot"
            )
            yield Check(dut.name, "switches", "note" if reasons else "ok", finding)
            return
        if not self._may_reboot:
            yield Check(dut.name, "reboots", "note", "only VARIANT=current is allowed", _NO_CONSENT)
            return
        if not dut.survey["cpufreq"] and "governor" in tuning_of(self.inventory, dut.listed):
            remedy = "let the operating system control it, in the firmware's set-up"
            yield Check(dut.name, "frequency", "note", "Linux cannot set it", remedy)
        if pair.generator and not dut.survey["virtualisation"]:
            finding = "the processor offers none, so samecore and sidecore are not measurable"
            yield Check(dut.name, "KVM", "note", finding, "turn on VT-x or AMD-V in the firmware")
        yield from boot_checks.checks(dut, boot_checks.ask(dut), kernels=1)
        yield ServerBuilds(self.inventory, pair, scratch).check()
