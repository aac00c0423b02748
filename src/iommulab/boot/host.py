"""One host of the pair, once it has booted."""

import dataclasses
import shlex
from collections.abc import Mapping
from typing import Any

from iommulab.boot import proof
from iommulab.controls.applying import HostControls, Wanted
from iommulab.controls.cores import Cores
from iommulab.controls.domain import Booted, Domain
from iommulab.hosts import facts
from iommulab.inventory import provision
from iommulab.inventory.loading import InventoryHost
from iommulab.model import devices
from iommulab.model.kernel_identity import Kernel
from iommulab.model.variants import Variant
from iommulab.npf.messages import Target
from iommulab.remote.shell import Shell
from iommulab.remote.ssh import Endpoint
from iommulab.remote.workspace import Workspace
from iommulab.support.errors import LabError


class BootedHost:
    """One host on one boot, with its open shell and its controls."""

    def __init__(
        self,
        listed: InventoryHost,
        endpoint: Endpoint,
        tuning: Mapping[str, str] | None = None,
        device: str = devices.NIC,
        device_address: str = "",
    ) -> None:
        self._tuning = dict(tuning or {})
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
        """What a point leaves unset is to be as the host has it now."""
        self.controls = HostControls(
            self.shell, self.facts, stays_near="numa" in self._tuning, role=self.role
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
        """Those of the last read-back that no earlier call has returned. DMAR faults are among them."""
        new = [
            line for line in self.controls.state.of(Domain).kernel_warnings if line not in self._warnings_seen
        ]
        self._warnings_seen.update(new)
        return [f"{self.role}: {line}" for line in new]

    def target(self, settings: Wanted) -> Target:
        """The host as NPF is to see it for a point."""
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
