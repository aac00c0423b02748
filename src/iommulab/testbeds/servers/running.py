"""Takes a pair of servers for a campaign, and boots and tunes them."""

import functools
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from iommulab.hosts.ssh import Endpoint
from iommulab.model import kernels
from iommulab.model.architectures import ARCHITECTURES
from iommulab.model.kernels import Kernel
from iommulab.model.point import Variables
from iommulab.model.variants import CURRENT
from iommulab.support import credentials, text
from iommulab.support.checks import require
from iommulab.support.errors import LabError, PairLostError
from iommulab.testbeds.base import OpenTestbed, Testbed
from iommulab.testbeds.config import BootConfig
from iommulab.testbeds.inventory import provision
from iommulab.testbeds.servers import boot_checks, cable, command_line, host_checks, obstacles, survey
from iommulab.testbeds.servers.building import ServerBuilds
from iommulab.testbeds.servers.changes import Changes, passes_through, tuning_of
from iommulab.testbeds.servers.loan import Loan
from iommulab.testbeds.servers.pair import ServerPair

_log = logging.getLogger(__name__)


class OpenServers(OpenTestbed):
    def __init__(self, unopened: Testbed, pair: ServerPair, scratch: Path) -> None:
        super().__init__(unopened)
        self._pair, self._scratch = pair, scratch
        self.emulated = bool(pair.dut.survey["hypervisor"])
        self.builds = ServerBuilds(self.inventory, pair, scratch)
        self._changes = Changes(self.inventory, scratch)
        self.architecture = ARCHITECTURES[pair.dut.survey["machine"]]
        self._identify = functools.cache(self.architecture.identify)
        self._loan: Loan | None = None  # from `claim` on
        self._unpacked: set[str] = set()
        self._lost_mtus: list[int] | None = None  # until they are tried
        self._is_provisioned = self._has_tried_booting = False
        self._found = pair.dut.survey  # the DUT on its own kernel
        self._identity = self._describe()  # from before the tuning, which can change the cores

    def obstacle(self, config: BootConfig, variables: Variables) -> str | None:
        if (mtu := variables.get("MTU")) in (self._lost_mtus or ()):
            return f"frames of MTU {mtu} do not cross the test link; allow jumbo frames on its switch"
        return obstacles.obstacle(self.unopened, self._found, config, variables)

    def claim(self, configs: Sequence[BootConfig]) -> None:
        self._claim(configs)

    def try_link_and_boot(self, points: Sequence[Variables]) -> None:
        loan = self._loan or self._claim([])
        self._provision_once()
        if self._lost_mtus is None and self._pair.generator:
            mtus = {int(point["MTU"]) for point in points if "MTU" in point}
            self._lost_mtus = cable.too_large(self._pair.dut, self._pair.generator, mtus)
        if not self.unopened.only_switches and any(point["VARIANT"] != CURRENT for point in points):
            self._try_booting_once(loan)

    def install_kernel(self, name: str) -> Path:
        """Builds a kernel and installs it for good, which no campaign does. Returns its folder."""
        folder = self.builds.kernel(name)
        require(host_checks.campaign(server) for server in self._pair.both if server.survey["holder"])
        _log.info(f"installing the {name} kernel on {self.inventory.dut.name}")
        provision.install_kernel(self.unopened, self._endpoints(), self._scratch, folder / "linux-image.deb")
        return folder

    def describe(self) -> dict[str, Any]:
        return self._identity

    def hardware(self) -> dict[str, Any]:
        return {"link_bps": self.inventory.get("link_rate")} | {
            server.listed.role: {
                **{key: server.survey[key] for key in ("cpu", "cores", "os", "release")},
                "memory_gib": round(int(server.survey["memory_kib"]) / 2**20),
                "nic": server.nic and server.nic.model,
                **({"disk": server.disk.model} if server.disk else {}),
                "tuning": tuning_of(self.inventory, server.listed),
                "passthrough": passes_through(self.inventory, server.listed),
            }
            for server in self._pair.both
        }

    def kernel(self, config: BootConfig) -> Kernel:
        found, line = self._found, self._found["command_line"]
        shown = credentials.hide(line)  # a hash of a password would confirm a guess of it
        if config.kernel == CURRENT:
            # With the mode, or runs from before and after a change of mode would be one point.
            digest = text.digest(
                found["release"], found["build"], shown, self._as_found(config.device).group_type
            )
            return Kernel(digest, found["release"], found["build"], line)
        base = Kernel("", found["release"], found["build"])
        if kernels.is_built(config.kernel):
            base = self._identify(self.builds.kernel(config.kernel) / "vmlinuz")
        digest = text.digest(base.id, base.release, base.build, command_line.kept(shown))
        return Kernel(digest, base.release, base.build)

    def boot(self, config: BootConfig) -> dict[str, Endpoint]:
        loan, dut = self._loan or self._claim([config]), self._pair.dut
        loan.regain()
        self._provision_once()
        if config.variant.name == CURRENT:
            loan.boot_own_kernel()
            return self._endpoints()
        self._try_booting_once(loan)
        release = self.kernel(config).release
        if self._needs_installing(config.kernel) and release not in self._unpacked:
            _log.info(f"installing {release} on {dut.name}")
            self._changes.unpack_kernel(dut, self.builds.kernel(config.kernel) / "linux-image.deb", release)
            self._unpacked.add(release)
        xen = config.rules.xen_parameters(config, self.unopened.guest_memory_mib)
        if xen and "xen" not in self._unpacked:
            _log.info(f"installing Xen on {dut.name}")
            self._changes.unpack_xen(dut)
            self._unpacked.add("xen")
        parameters = config.variant.parameters_for(self._as_found(config.device).pci)
        loan.boot_once(release, self._found["command_line"], parameters, xen)
        return self._endpoints()

    def is_steady(self) -> bool:
        return all(server.is_held() for server in self._pair.both)

    def provision(self) -> int:
        """Installs the tools and configures the link. Returns how many tasks changed something."""
        try:
            switched = self.unopened.devices if self.unopened.only_switches else ()
            changed = self._changes.provision(
                self._pair.both, [self._as_found(kind).pci for kind in switched]
            )
            if self._pair.generator:
                cable.prove(self._pair.dut, self._pair.generator)
        except LabError as error:
            raise PairLostError(str(error)) from None
        self._is_provisioned = True
        return changed

    def prepare(self, endpoints: Mapping[str, Endpoint]) -> dict[str, dict[str, str]]:
        return self._changes.tuning(self._pair.both)

    def prepare_after_rebind(self, endpoints: Mapping[str, Endpoint]) -> dict[str, dict[str, str]]:
        self._changes.forget_tuning(self._pair.dut)
        return self.prepare(endpoints)

    def close(self) -> None:
        loan, self._loan = self._loan, None
        try:
            if loan:
                loan.give_back()
        finally:
            self._pair.close()

    def _claim(self, configs: Sequence[BootConfig]) -> Loan:
        servers, dut = self._pair.both, self._pair.dut
        require(map(host_checks.campaign, servers))
        # The generator first: it never reboots, so two campaigns always meet there.
        for server in reversed(servers):
            server.hold()
        self._loan = Loan(servers, self._changes)
        if any(server.survey.journal for server in servers):
            _log.info("an earlier campaign did not end")
            self._loan.give_back()
        self._found, self._identity = dut.survey, self._describe()
        if not self.unopened.only_switches and any(config.variant.name != CURRENT for config in configs):
            to_install = list(filter(self._needs_installing, {config.machine.kernel for config in configs}))
            if any(config.rules.xen_parameters(config, self.unopened.guest_memory_mib) for config in configs):
                to_install.append("xen")
            require(boot_checks.checks(dut, boot_checks.ask(dut), len(to_install)))
        return self._loan

    def _as_found(self, kind: str) -> survey.Nic | survey.Disk:
        device = self._found.device(kind, self.unopened.devices[kind])
        assert device
        return device

    def _needs_installing(self, kernel: str) -> bool:
        return kernels.is_built(kernel) and not self.inventory.kernel(kernel).release

    def _provision_once(self) -> None:
        if not self._is_provisioned:
            last = " and configuring the link" if self._pair.generator else ""
            _log.info(f"recording the hosts' settings, installing the tools{last}")
            self.provision()

    def _try_booting_once(self, loan: Loan) -> None:
        if not self._has_tried_booting:
            loan.try_boot_path(self._found["release"], self._found["command_line"])
            self._has_tried_booting = True

    def _endpoints(self) -> dict[str, Endpoint]:
        return {server.listed.role: server.endpoint for server in self._pair.both}

    def _describe(self) -> dict[str, Any]:
        hosts = {}
        for server in self._pair.both:
            host = {"name": server.name, "nic": server.listed.get("nic")}
            if disk := server.listed.get("disk"):
                host["disk"] = disk
            host |= {key: server.survey[key] for key in ("cpu", "cores")}
            if choices := tuning_of(self.inventory, server.listed):
                host["tuning"] = choices
            if passes_through(self.inventory, server.listed):
                host["passthrough"] = True
            hosts[server.listed.role] = host
        # On x86, the processor's name says whose IOMMU it is.
        vendors = set(self.architecture.iommu_vendors.values())
        iommu = {"iommu": vendors.pop()} if len(vendors) == 1 else {}
        return {"kind": "servers", "link_bps": self.inventory.get("link_rate"), **hosts, **iommu}
