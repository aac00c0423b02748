"""Runs the playbooks that change a pair of servers, and the one that undoes them."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from iommulab.testbeds.inventory import provision, tuning
from iommulab.testbeds.inventory.loading import Inventory, InventoryHost
from iommulab.testbeds.servers import host_checks, rebooting
from iommulab.testbeds.servers.server import Server, lock_owner

_log = logging.getLogger(__name__)


def _may_tune(inventory: Inventory, host: InventoryHost) -> bool:
    return bool(host.get("tuning", inventory.dut.get("reboot", False)))


def tuning_of(inventory: Inventory, host: InventoryHost) -> dict[str, str]:
    """Gives a host's tuning. If the DUT may not be rebooted, that is only what the inventory asks for."""
    chosen = tuning.choices(host.variables, _may_tune(inventory, host))
    return {
        name: choice
        for name, choice in chosen.items()
        if inventory.generator or name in tuning.OF_THE_PROCESSOR
    }


def passes_through(inventory: Inventory, host: InventoryHost) -> bool:
    """Whether a host's NIC is to leave translation. The DUT's mode is the variant's."""
    return host.role == "generator" and bool(host.get("passthrough", _may_tune(inventory, host)))


class Changes:
    def __init__(self, inventory: Inventory, scratch: Path) -> None:
        self._inventory, self._scratch = inventory, scratch
        self._tuned: dict[str, tuple[str, dict[str, str]]] = {}  # by host: the boot, and what came of it
        self._switched: list[str] = []

    def provision(self, servers: Sequence[Server], switched: Sequence[str] = ()) -> int:
        """Returns how many tasks changed something. The mode of the DUT's `switched` devices is recorded."""
        self._switched = list(switched)
        return self._play("servers_provision", servers, {"journal_owner": lock_owner()})

    def tuning(self, servers: Sequence[Server]) -> dict[str, dict[str, str]]:
        """Tunes those that have rebooted, and returns what each choice came to, by role."""
        if rebooted := [
            server for server in servers if self._tuned.get(server.name, ("",))[0] != server.survey["boot_id"]
        ]:
            self._play("tuning", rebooted)
        return {server.listed.role: self._tuned[server.name][1] for server in servers}

    def forget_tuning(self, server: Server) -> None:
        """Has a host tuned again, since a driver that is rebound has lost the NIC's tuning."""
        self._tuned.pop(server.name, None)

    def unpack_kernel(self, dut: Server, package: Path, release: str) -> None:
        variables = {"kernel_unpack_package": str(package), "kernel_unpack_release": release}
        self._play("kernel_unpack", [dut], variables)

    def unpack_xen(self, dut: Server) -> None:
        self._play("xen_unpack", [dut])

    def choose_next_boot(
        self, dut: Server, release: str, parameters: Sequence[str], xen: Sequence[str]
    ) -> None:
        patience = dut.listed.get("boot_timeout_seconds", rebooting.DEFAULT_TIMEOUT_SECONDS)
        variables = {
            "boot_once_release": release,
            "boot_once_parameters": list(parameters),
            "boot_once_xen_parameters": list(xen),
            "boot_once_patience_seconds": patience,
        }
        self._play("boot_once", [dut], variables)

    def restore(self, servers: Sequence[Server]) -> None:
        self._tuned.clear()
        self._play("restore", servers)

    def _play(
        self, name: str, servers: Sequence[Server], variables: Mapping[str, object] | None = None
    ) -> int:
        boots = {server.name: server.survey["boot_id"] for server in servers}

        def note(host: str, result: Mapping[str, Any]) -> None:
            if "tuning" in result:
                self._tuned[host] = boots[host], result["tuning"]
            if reason := result.get("translates_since"):
                _log.warning(f"{host} goes on translating, which can cap every variant alike, since {reason}")

        hosts = [(server.listed, self._variables(server)) for server in servers]
        return provision.play(name, self._inventory, hosts, self._scratch, variables, note)

    def _variables(self, server: Server) -> dict[str, object]:
        host, is_alone = server.listed, not self._inventory.generator
        of_one = {"tools_packages": provision.required_packages(host, True), "tools_workload_packages": []}
        return provision.host_variables(host, server.endpoint, "" if is_alone else host.get("nic")) | {
            **(of_one if is_alone else {}),
            "journal_devices": self._switched if host.role == "dut" else [],
            "tools_extra_packages": [*host.get("packages", ()), *host_checks.counter_packages(server)],
            "takeover_passthrough": passes_through(self._inventory, host),
            "tuning_choices": tuning_of(self._inventory, host),
            "tuning_required": list(tuning.asked(host.variables)),
        }
