"""One boot of the pair, and the proof that it is the one that was asked for."""

import dataclasses
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any, TypeVar

from iommulab.controls.applying import HostSettings, Settings
from iommulab.hosts import facts
from iommulab.inventory import provision
from iommulab.inventory.loading import InventoryHost
from iommulab.model.kernel_identity import Kernel
from iommulab.model.variants import MODE_OF_GROUP_TYPE, Variant, name_found
from iommulab.npf.messages import Target
from iommulab.remote.shell import Shell
from iommulab.remote.ssh import Endpoint
from iommulab.remote.workspace import Workspace
from iommulab.support.errors import LabError, MismatchError
from iommulab.testbeds.base import Testbed
from iommulab.virt.hypervisor import Hypervisor

_Result = TypeVar("_Result")


class BootedHost:
    def __init__(
        self, listed: InventoryHost, endpoint: Endpoint, tuning: Mapping[str, str] | None = None
    ) -> None:
        self._tuning = dict(tuning or {})
        self.role, self.endpoint, self._address = listed.role, endpoint, listed.address
        self.facts = facts.read(endpoint, provision.packages(listed))
        self.shell = Shell(endpoint)
        self.take_as_found()
        self.workspace = Workspace(endpoint)
        self._warnings_seen = set(self.settings.at_boot.kernel_warnings)

    def take_as_found(self) -> None:
        """The host's present settings are those that a point leaves unset."""
        self.settings = HostSettings(self.shell, self.facts, stays_near="numa" in self._tuning)

    def provenance(self) -> dict[str, Any]:
        state = self.settings.at_boot
        return dataclasses.asdict(self.facts) | {
            "iommu_group_type": state.group_type,
            "lab_report": state.lab_report,
            "kernel_warnings": state.kernel_warnings,
            "tuning": self._tuning,
        }

    def new_kernel_warnings(self) -> list[str]:
        """Those of the last read-back that no earlier call has returned. DMAR faults are among them."""
        new = [line for line in self.settings.state.kernel_warnings if line not in self._warnings_seen]
        self._warnings_seen.update(new)
        return [f"{self.role}: {line}" for line in new]

    def target(self, settings: Settings) -> Target:
        nic = {
            "ifname": self.facts.interface,
            "ip": str(self._address.ip),
            "mask": str(self._address.netmask),
            "mac": self.facts.mac,
            "pci": self.facts.pci,
        }
        cpus = None if settings.cpus == self.facts.online_cpus else facts.cpu_listing(settings.cpus)
        return Target(self.endpoint, self.workspace.folder, nic, cpus)

    def is_on_this_boot(self) -> bool:
        try:
            return (
                self.endpoint.run("cat /proc/sys/kernel/random/boot_id", timeout=20).strip()
                == self.facts.boot_id
            )
        except LabError:
            return False

    def verify(self, variant: Variant, kernel: Kernel) -> None:
        state = self.settings.at_boot
        verify(self.facts, state.group_type, state.lab_report, variant, kernel)

    def put_back(self) -> None:
        """Undo the points' settings."""
        self.settings.read_back(self.settings.wanted({}))
        self.settings.apply(self.settings.wanted({}))


class BootedPair:
    def __init__(
        self,
        testbed: Testbed,
        endpoints: Mapping[str, Endpoint],
        tuning: Mapping[str, Mapping[str, str]] | None = None,
        beneath: BootedHost | None = None,
        hypervisor: Hypervisor | None = None,
    ) -> None:
        """`beneath` is the DUT's machine, where that has booted as a host."""
        self._beneath, self.hypervisor = beneath, hypervisor
        self.setting_proof: dict[str, Any] = {}  # the DUT's own word on what runs beneath it
        self.has_stopped_guest_nic = False

        def read(listed: InventoryHost) -> BootedHost:
            endpoint, own_tuning = endpoints[listed.role], (tuning or {}).get(listed.role)
            if beneath and listed.role == "dut":
                return beneath if endpoint is beneath.endpoint else BootedHost(listed, endpoint)
            return BootedHost(listed, endpoint, own_tuning)

        with ThreadPoolExecutor() as pool:
            self.dut, self.generator = pool.map(read, testbed.inventory.hosts)
        self.hosts: tuple[BootedHost, ...] = (self.dut, self.generator)
        # Who drives the real NIC.
        self.nic_owner = self.dut
        if beneath and not self.dut.facts.pci_id:
            self.nic_owner, beneath.role = beneath, "dom0"
            self.hosts += (beneath,)
            beneath.take_as_found()  # joining the bridge has turned LRO off

    @property
    def machine_translates(self) -> bool:
        """Whether the machine's own IOMMU translates for the NIC, as far as its Linux can tell."""
        return (self._beneath or self.dut).settings.at_boot.group_type not in ("none", "identity")

    def provenance(self) -> dict[str, dict[str, Any]]:
        found = {host.role: host.provenance() for host in self.hosts}
        if self._beneath and self._beneath not in self.hosts:
            found["host"] = self._beneath.provenance()
        return found

    def new_kernel_warnings(self) -> list[str]:
        below = self.hypervisor.new_warnings() if self.hypervisor else []
        return [*(line for host in self.hosts for line in host.new_kernel_warnings()), *below]

    def on_both(self, action: Callable[[BootedHost], _Result]) -> dict[str, _Result]:
        with ThreadPoolExecutor() as pool:
            return dict(zip((host.role for host in self.hosts), pool.map(action, self.hosts), strict=True))

    def is_connected(self) -> bool:
        """As far as is known without asking."""
        return all(host.workspace.is_open() for host in self.hosts)

    def is_on_this_boot(self) -> bool:
        is_watched = not self.hypervisor or self.hypervisor.is_watched()
        return is_watched and all(self.on_both(BootedHost.is_on_this_boot).values())

    def verify(self, variant: Variant, kernel: Kernel) -> None:
        self.dut.verify(variant, kernel)
        if self.hypervisor:
            self.hypervisor.verify()
            self.hypervisor.new_warnings()  # those of the boot are no run's

    def put_back(self) -> None:
        def try_to(host: BootedHost) -> None:
            host.workspace.close()
            # A host that has died or rebooted has lost the settings anyway.
            with suppress(LabError), closing(host.shell):
                if not host.is_on_this_boot():
                    return
                if host is self.dut and self._beneath not in (None, host):
                    # A NIC with no reset would go on using this guest's rings in the next one.
                    host.endpoint.run(f"ip link set dev {host.facts.interface} down", root=True)
                    self.has_stopped_guest_nic = True
                else:
                    host.put_back()

        self.on_both(try_to)
        if self.hypervisor:
            self.hypervisor.close()


def describe_mode(group_type: str) -> str:
    return f"{MODE_OF_GROUP_TYPE.get(group_type, 'an unknown mode')} (group type {group_type})"


def verify(
    dut: facts.HostFacts, group_type: str, report: Mapping[str, str], variant: Variant, kernel: Kernel
) -> None:
    """Raise MismatchError unless the DUT runs this kernel in this variant."""
    if (dut.release, dut.build) != (kernel.release, kernel.build):
        raise MismatchError("kernel", f"{kernel.release} {kernel.build}", f"{dut.release} {dut.build}")
    if kernel.command_line not in (None, dut.command_line):
        raise MismatchError("kernel command line", kernel.command_line, dut.command_line)
    # Of two values for one parameter, the kernel takes the last.
    in_force = {word.partition("=")[0]: word for word in dut.command_line.split()}
    for parameter in variant.parameters:
        if (found := in_force.get(parameter.partition("=")[0])) != parameter:
            raise MismatchError(
                "kernel command line", parameter, found or f"nothing of it in '{dut.command_line}'"
            )
    if not variant.group_type:
        return
    if variant.group_type != group_type:
        raise MismatchError(
            "IOMMU mode of the NIC", describe_mode(variant.group_type), describe_mode(group_type)
        )
    if bool(report) != bool(variant.designs):
        raise MismatchError("variant of the NIC's domain", variant.name, name_found(group_type, report))
    for key, asked in ({"buffers": "none"} | variant.report).items():
        if report.get(key, "none") != asked:
            raise MismatchError(f"{key} of the NIC's domain", asked, report.get(key, "none"))
