"""The pair of servers as a testbed."""

import functools
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from iommulab.builds import kernel, sidecore_qemu
from iommulab.builds.guest_image import Image
from iommulab.counters import probing
from iommulab.inventory import provision
from iommulab.inventory.loading import CONTROLLER, Inventory
from iommulab.model import kernel_identity, kernels
from iommulab.model.kernel_identity import Kernel
from iommulab.model.variables import Variables, boot_config
from iommulab.model.variants import CURRENT, BootConfig
from iommulab.remote.ssh import Endpoint
from iommulab.support import text
from iommulab.support.checks import Check, require
from iommulab.support.errors import InputError, LabError, PairLostError
from iommulab.testbeds.base import Testbed
from iommulab.testbeds.servers import abilities, boot_needs, cable, command_line, needs, rebooting
from iommulab.testbeds.servers.building import ServerKernels
from iommulab.testbeds.servers.changes import Changes, passes_through, tuning_of
from iommulab.testbeds.servers.loan import Loan
from iommulab.testbeds.servers.server import Server, ssh_options
from iommulab.testbeds.servers.survey import Survey
from iommulab.virt import limits, placement, xen

_log = logging.getLogger(__name__)

_NO_CONSENT = "set iommulab_reboot: true for the DUT in the inventory"
_RESTORE_SECONDS = 60


class ServersTestbed(Testbed):
    default_scale = "paper"
    boot_seconds = 5
    run_overhead_seconds = 1
    samples_iotlb = True

    def __init__(self, inventory: Inventory) -> None:
        super().__init__(inventory)
        self.name = inventory.get(
            "name", f"{inventory.dut.name}-{inventory.generator.name}".replace("/", "-")
        )
        self._may_reboot = inventory.dut.get("reboot", False)
        self._reboot_seconds = inventory.dut.get("reboot_seconds", 180) if self._may_reboot else 0
        self.opening_seconds = self._reboot_seconds
        self.closing_seconds = self._reboot_seconds + _RESTORE_SECONDS
        self.guest_memory_mib = inventory.get("guest_memory_mib", 2048)
        self._servers: list[Server] = []
        self._loan: Loan | None = None
        self._built: dict[str, tuple[Path, Kernel]] = {}
        self._unpacked: set[str] = set()
        self._lost_mtus: list[int] | None = None  # until they are tried
        self._has_tried_booting = False
        self._found = Survey({})  # the DUT on its own kernel
        self._identity: dict[str, Any] = {}  # from before the tuning, which can change the cores
        for host in inventory.hosts:
            if not host.get("nic"):
                raise InputError(
                    f"{inventory.path}: {host.name} needs iommulab_nic, the test NIC's MAC or PCI address "
                    "(for QEMU guests, set iommulab_testbed: qemu)"
                )
            ssh_options(host)

    def check_bootable(self, config: BootConfig) -> None:
        if config.variant.name != CURRENT and not self._may_reboot:
            raise InputError(
                f"VARIANT={config.variant.name} needs {self.inventory.dut.name} rebooted: {_NO_CONSENT}, "
                "or add --set VARIANT=current to measure the mode that it is in"
            )

    def seconds_to_boot(self, config: BootConfig) -> float:
        return self.boot_seconds + (self._reboot_seconds if config.variant.name != CURRENT else 0)

    def obstacle(self, variables: Variables) -> str | None:
        if vendor := self._found.iommu_vendor:
            try:
                boot_config(variables).machine.variant.check_vendor(vendor)
            except InputError as error:
                return str(error)
        cpus, nic = placement.parse(self._found["topology"]), self._found.nic(self.nic_address("dut"))
        return limits.obstacle(variables, cpus) or abilities.obstacle(variables, nic)

    def fault(self, variables: Variables) -> str | None:
        if (mtu := variables.get("MTU")) in (self._lost_mtus or ()):
            return f"frames of MTU {mtu} do not cross the test link; allow jumbo frames on its switch"
        return None

    def pending_builds(self, kernels: Sequence[str]) -> list[str]:
        if self._servers:
            return [f"the {name} kernel" for name in kernels if not self._kernels.recipe(name).is_built()]
        return [f"the {name} kernel, unless it is cached for the DUT's configuration" for name in kernels]

    def waits_for_controller(self, config: BootConfig) -> bool:
        if self.inventory.get("kernel_builder", CONTROLLER) != CONTROLLER:
            return False  # that host may be one that measures
        if not config.hypervisor:
            own = kernels.built_among([config.kernel])
            return bool(self.pending_builds(own)) and self._kernels.are_built_on_controller()
        lacks_kernel = kernels.is_built(config.kernel) and not self._guest_recipe(config.kernel).is_built()
        lacks_guest = lacks_kernel or not Image.of(self.inventory).folder.exists()
        return bool(sidecore_qemu.pending([config])) or (config.has_guest and lacks_guest)

    def build_for(self, config: BootConfig, scratch: Path) -> None:
        if not config.hypervisor:
            self.build_kernel(config.kernel, scratch)
        if config.hypervisor == "kvm":
            sidecore_qemu.qemu(scratch)
        if config.has_guest:
            self.guest_image(scratch)
        if config.has_guest and kernels.is_built(config.kernel):
            self.guest_kernel(config.kernel, scratch)

    def checks(self, scratch: Path) -> list[Check]:
        found = self._examine(scratch)
        found += [needs.campaign(server) for server in self._servers if server.survey["sudo"]]
        dut = self._servers[0]
        if not dut.survey["sudo"] or not dut.nic:
            return found
        self._found = dut.survey
        found += abilities.link_checks(dut.name, dut.nic, self.inventory.get("link_rate"))
        found.append(probing.check(dut.endpoint, dut.nic.pci, self.inventory.get("counter", "auto")))
        if not self._may_reboot:
            return [
                *found,
                Check(dut.name, "reboots", "note", "only VARIANT=current is allowed", _NO_CONSENT),
            ]
        if not dut.survey["cpufreq"] and "governor" in tuning_of(self.inventory, dut.listed):
            remedy = "let the operating system control it, in the firmware's set-up"
            found.append(Check(dut.name, "frequency", "note", "Linux cannot set it", remedy))
        if not dut.survey["virtualisation"]:
            finding = "the processor offers none, so samecore and sidecore are not measurable"
            found.append(Check(dut.name, "KVM", "note", finding, "turn on VT-x or AMD-V in the firmware"))
        return [*found, *boot_needs.checks(dut, boot_needs.ask(dut), kernels=1), self._kernels.check()]

    def open(self, scratch: Path) -> None:
        self._changes = Changes(self.inventory, scratch)
        self._servers = [Server(host, scratch) for host in self.inventory.hosts]
        self._await_abandoned_dut()
        require(self._examine(scratch))
        self._found = self._servers[0].survey
        self.emulated = bool(self._found["hypervisor"])

    def claim(self, configs: Sequence[BootConfig]) -> None:
        require(map(needs.campaign, self._servers))
        self._hold()
        dut = self._servers[0]
        if any(server.survey.journal for server in self._servers):
            _log.info("an earlier campaign did not end")
            self._borrowed().give_back()
        self._found = dut.survey
        self._identity = self._describe()
        if any(config.variant.name != CURRENT for config in configs):
            built = kernels.built_among(config.machine.kernel for config in configs)
            has_xen = any(config.hypervisor == "xen" for config in configs)
            require(boot_needs.checks(dut, boot_needs.ask(dut), len(built) + has_xen))

    def rehearse(self, points: Sequence[Variables]) -> None:
        self._provision_once()
        if self._lost_mtus is None:
            mtus = {int(point["MTU"]) for point in points if "MTU" in point}
            self._lost_mtus = cable.too_large(self._servers[0], self._servers[1], mtus)
            if self._lost_mtus:
                _log.info(f"{self.fault({'MTU': self._lost_mtus[0]})}. The points that need them will fail")
        if any(point["VARIANT"] != CURRENT for point in points):
            self._try_booting_once()

    def restore(self, scratch: Path) -> list[str]:
        self._changes = Changes(self.inventory, scratch)
        self._servers = [Server(host, scratch) for host in self.inventory.hosts]
        self._await_abandoned_dut()
        failures = [check for check in map(self._connect, self._servers) if check]
        reached = [server for server in self._servers if server.survey["boot_id"]]
        require(needs.campaign(server) for server in reached if server.survey["holder"])
        for server in reached:
            server.hold()
        changed = Loan(reached, self._changes).give_back()
        require(failures)
        return changed

    def build_kernel(self, name: str, scratch: Path, install: bool = False) -> Path:
        if not self._servers:
            self.open(scratch)
        folder = self._kernels.build(name, scratch)
        self._built[name] = folder, kernel_identity.of_image(folder / "vmlinuz")
        if install:
            require(needs.campaign(server) for server in self._servers if server.survey["holder"])
            _log.info(f"installing the {name} kernel on {self.inventory.dut.name}")
            provision.install_kernel(self, self._endpoints(), scratch, folder / "linux-image.deb")
        return folder

    def guest_kernel(self, name: str, scratch: Path) -> Path:
        return self._guest_recipe(name).build(scratch)

    def guest_image(self, scratch: Path) -> Path:
        (image := Image.of(self.inventory)).build(scratch)
        return image.folder

    def describe(self) -> dict[str, Any]:
        return self._identity or self._describe()

    def hardware(self) -> dict[str, Any]:
        return {"link_bps": self.inventory.get("link_rate")} | {
            server.listed.role: {
                **{key: server.survey[key] for key in ("cpu", "cores", "os", "release")},
                "memory_gib": round(int(server.survey["memory_kib"]) / 2**20),
                "nic": server.nic and server.nic.model,
                "tuning": tuning_of(self.inventory, server.listed),
                "passthrough": passes_through(server.listed),
            }
            for server in self._servers
        }

    def kernel(self, config: BootConfig) -> Kernel:
        own, line = self._found, self._found["command_line"]
        if config.kernel == CURRENT:
            nic = own.nic(self.nic_address("dut"))
            assert nic
            # With the mode, or runs from before and after a change of mode would be one point.
            digest = text.digest(own["release"], own["build"], line, nic.group_type)
            return Kernel(digest, own["release"], own["build"], line)
        base = (
            self._built[config.kernel][1]
            if kernels.is_built(config.kernel)
            else Kernel("", own["release"], own["build"])
        )
        return Kernel(
            text.digest(base.id, base.release, base.build, command_line.kept(line)), base.release, base.build
        )

    def nic_address(self, role: str) -> str:
        return str(next(host for host in self.inventory.hosts if host.role == role).get("nic"))

    def boot(self, config: BootConfig) -> dict[str, Endpoint]:
        if not self._loan:
            self.claim([config])
        loan, dut = self._borrowed(), self._servers[0]
        loan.regain()
        self._provision_once()
        if config.variant.name == CURRENT:
            loan.boot_own_kernel()
            return self._endpoints()
        self._try_booting_once()
        release = self.kernel(config).release
        if kernels.is_built(config.kernel) and release not in self._unpacked:
            _log.info(f"installing {release} on {dut.name}")
            self._changes.unpack_kernel(dut, self._built[config.kernel][0] / "linux-image.deb", release)
            self._unpacked.add(release)
        under = xen.parameters(config, self.guest_memory_mib) if config.hypervisor == "xen" else []
        if under and "xen" not in self._unpacked:
            _log.info(f"installing Xen on {dut.name}")
            self._changes.unpack_xen(dut)
            self._unpacked.add("xen")
        loan.boot_once(release, self._found["command_line"], config.variant.parameters, under)
        return self._endpoints()

    def is_steady(self) -> bool:
        return all(server.is_held() for server in self._servers)

    def provision(self) -> int:
        """Returns how many tasks changed something."""
        try:
            changed = self._changes.provision(self._servers)
            cable.prove(*self._servers)
        except LabError as error:
            raise PairLostError(str(error)) from None
        self._is_provisioned = True
        return changed

    def prepare(self, endpoints: Mapping[str, Endpoint], scratch: Path) -> dict[str, dict[str, str]]:
        return self._changes.tuning(self._servers)

    def close(self) -> None:
        loan, self._loan = self._loan, None
        try:
            if loan:
                loan.give_back()
        finally:
            for server in self._servers:
                server.disconnect()

    @functools.cached_property
    def _kernels(self) -> ServerKernels:
        return ServerKernels(self.inventory, self._servers[0], self._servers[1])

    def _guest_recipe(self, name: str) -> kernel.KernelBuild:
        nic = self._found.nic(self.nic_address("dut"))
        assert nic
        return kernel.KernelBuild(name, self.inventory, nic_driver=nic.driver)

    def _provision_once(self) -> None:
        if not self._is_provisioned:
            _log.info("recording the hosts' settings, installing the tools and configuring the link")
            self.provision()

    def _try_booting_once(self) -> None:
        if not self._has_tried_booting:
            self._borrowed().try_boot_path(self._found["release"], self._found["command_line"])
            self._has_tried_booting = True

    def _hold(self) -> None:
        # The generator first: it never reboots, so two campaigns always meet there.
        for server in reversed(self._servers):
            server.hold()
        self._loan = Loan(self._servers, self._changes)

    def _borrowed(self) -> Loan:
        assert self._loan
        return self._loan

    def _endpoints(self) -> dict[str, Endpoint]:
        return {server.listed.role: server.endpoint for server in self._servers}

    def _describe(self) -> dict[str, Any]:
        hosts = {}
        for server in self._servers:
            choices = tuning_of(self.inventory, server.listed)
            hosts[server.listed.role] = (
                {"name": server.name, "nic": server.listed.get("nic")}
                | {key: server.survey[key] for key in ("cpu", "cores")}
                | ({"tuning": choices} if choices else {})
                | ({"passthrough": True} if passes_through(server.listed) else {})
            )
        return {"kind": "servers", "link_bps": self.inventory.get("link_rate"), **hosts}

    def _connect(self, server: Server) -> Check | None:
        try:
            if not server.survey["boot_id"]:
                server.connect()
        except LabError as error:
            return needs.unreachable(server, error)
        return None

    def _await_abandoned_dut(self) -> None:
        """A controller that died can have left the DUT in the middle of a reboot, or hung."""
        dut, generator = self._servers
        if self._connect(generator) or not generator.survey.journal or generator.survey["holder"]:
            return
        if self._may_reboot and not dut.find_new_boot(None):
            _log.info(f"waiting for {dut.name}")
            rebooting.await_return(dut)
            dut.connect()

    def _examine(self, scratch: Path) -> list[Check]:
        self._servers = self._servers or [Server(host, scratch) for host in self.inventory.hosts]
        failures = list(map(self._connect, self._servers))
        link_bps, found = self.inventory.get("link_rate"), []
        for server, other, failure in zip(self._servers, reversed(self._servers), failures, strict=True):
            found += [failure] if failure else needs.examine(server, other, link_bps)
        return found
