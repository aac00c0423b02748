"""The hosts on one boot, with any hypervisor beneath the DUT."""

import dataclasses
import functools
import shlex
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any, TypeVar

from iommulab.hosts import facts
from iommulab.hosts.ssh import Endpoint, Shell
from iommulab.hosts.workspace import Workspace
from iommulab.instruments.controls.applying import HostControls, Wanted
from iommulab.instruments.controls.cores import Cores
from iommulab.instruments.controls.domain import Booted, Domain
from iommulab.measure import proof
from iommulab.model import devices
from iommulab.model.kernels import Kernel
from iommulab.model.variants import Variant
from iommulab.npf.messages import Target
from iommulab.support.errors import LabError
from iommulab.testbeds.base import OpenTestbed
from iommulab.testbeds.inventory import provision
from iommulab.testbeds.inventory.loading import InventoryHost
from iommulab.testbeds.virt.hypervisor import Hypervisor

_Result = TypeVar("_Result")


class BootedHost:
    """One host on one boot, with its open shell and its controls."""

    def __init__(
        self,
        listed: InventoryHost,
        endpoint: Endpoint,
        tuning: Mapping[str, str] | None = None,
        device: str = devices.NIC,
        device_address: str = "",
        tune_again: Callable[[], object] = lambda: None,
    ) -> None:
        self._tuning, self._tune_again = dict(tuning or {}), tune_again
        self.role, self.endpoint, self.address = listed.role, endpoint, listed.address
        self.facts = facts.read(endpoint, provision.packages(listed), device, device_address)
        self.shell = Shell(endpoint)
        self.take_as_found()
        self.workspace = Workspace(endpoint)
        self._warnings_seen = set(self.at_boot.kernel_warnings)

    @property
    def at_boot(self) -> Booted:
        return self.controls.at_boot.of(Domain)

    def take_as_found(self) -> None:
        """Notes the host's present settings, which then hold wherever a point sets nothing."""
        self.controls = HostControls(
            self.shell, self.facts, "numa" in self._tuning, self.role, self._tune_again
        )

    def provenance(self) -> dict[str, Any]:
        state = self.at_boot
        return dataclasses.asdict(self.facts) | {
            "iommu_group_type": state.group_type,
            "lab_report": state.lab_report,
            "kernel_warnings": state.kernel_warnings,
            "tuning": self._tuning,
        }

    def new_kernel_warnings(self) -> list[str]:
        """Gives the last read-back's warnings and DMAR faults that no earlier call has returned."""
        new = [
            line for line in self.controls.state.of(Domain).kernel_warnings if line not in self._warnings_seen
        ]
        self._warnings_seen.update(new)
        return [f"{self.role}: {line}" for line in new]

    def target(self, settings: Wanted) -> Target:
        """Describes the host as NPF is to see it for a point."""
        nic = self.facts.device.for_scripts() | {
            "ip": str(self.address.ip),
            "mask": str(self.address.netmask),
        }
        cpus = settings.of(Cores)
        confined = None if cpus == self.facts.online_cpus else facts.cpu_listing(cpus)
        return Target(self.endpoint, self.workspace.folder, nic, confined)

    def is_on_this_boot(self) -> bool:
        try:
            return (
                self.endpoint.run("cat /proc/sys/kernel/random/boot_id", timeout=20).strip()
                == self.facts.boot_id
            )
        except LabError:
            return False

    def verify(self, variant: Variant, kernel: Kernel, is_switched: bool = False) -> None:
        state = self.at_boot
        proof.verify(self.facts, state.group_type, state.lab_report, variant, kernel, is_switched)
        for path, word in variant.proof:
            proof.verify_file(
                path, word, self.endpoint.run(f"cat {shlex.quote(path)} 2>&1 || true", root=True)
            )

    def put_back(self) -> None:
        """Undoes what the points have set."""
        self.controls.read_back(self.controls.wanted({}))
        self.controls.apply(self.controls.wanted({}))


class BootedPair:
    def __init__(
        self,
        testbed: OpenTestbed,
        endpoints: Mapping[str, Endpoint],
        tuning: Mapping[str, Mapping[str, str]] | None = None,
        beneath: BootedHost | None = None,
        hypervisor: Hypervisor | None = None,
        setting_proof: Mapping[str, Any] | None = None,
        device: str = devices.NIC,
    ) -> None:
        """`beneath` is the DUT's machine, where that has booted as a host.

        Only a NIC's test has a generator.
        """
        self._beneath, self.hypervisor = beneath, hypervisor
        self.setting_proof = dict(setting_proof or {})  # the DUT's own word on what runs beneath it
        self.has_stopped_guest_nic = False

        def read(listed: InventoryHost) -> BootedHost:
            endpoint, own_tuning = endpoints[listed.role], (tuning or {}).get(listed.role)
            if beneath and listed.role == "dut":
                return beneath if endpoint is beneath.endpoint else BootedHost(listed, endpoint)
            tune_again = functools.partial(testbed.prepare_after_rebind, endpoints)
            return BootedHost(
                listed, endpoint, own_tuning, device, testbed.unopened.devices[device], tune_again
            )

        with ThreadPoolExecutor() as pool:
            self.hosts = tuple(pool.map(read, testbed.inventory.hosts_for(device)))
        self.dut, self.generator = self.hosts[0], next(iter(self.hosts[1:]), None)
        self.nic_owner = self.dut  # the host that drives the real device
        has_paravirtual_nic = not self.dut.facts.pci_id
        if beneath and has_paravirtual_nic:
            beneath.role = "dom0"
            self.nic_owner = beneath
            self.hosts += (beneath,)
            beneath.take_as_found()  # joining the bridge has turned LRO off

    @property
    def machine_translates(self) -> bool:
        """Whether the machine's own IOMMU translates for the device, as far as its Linux can tell."""
        return (self._beneath or self.dut).at_boot.group_type not in ("none", "identity")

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
        """Whether every host's connection is up, as far as is known without asking."""
        return all(host.workspace.is_open() for host in self.hosts)

    def is_on_this_boot(self) -> bool:
        is_watched = not self.hypervisor or self.hypervisor.is_watched()
        return is_watched and all(self.on_both(BootedHost.is_on_this_boot).values())

    def verify(self, variant: Variant, kernel: Kernel, is_switched: bool) -> None:
        self.dut.verify(variant, kernel, is_switched)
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
