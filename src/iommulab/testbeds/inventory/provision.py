"""Has Ansible change a pair's hosts, over the connections that are already open."""

import functools
import json
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import yaml

from iommulab.hosts import ansible
from iommulab.hosts.ssh import Endpoint
from iommulab.support import paths
from iommulab.testbeds.inventory.loading import Inventory, InventoryHost

_CHOSEN = "iommulab_chosen"

_Hosts = Sequence[tuple[InventoryHost, Mapping[str, object]]]


class Pair(Protocol):
    """Lists what provisioning needs of a testbed."""

    inventory: Inventory
    programs: Sequence[Path]

    def nic_address(self, role: str) -> str: ...


def packages(host: InventoryHost) -> list[str]:
    return [*required_packages(host), *workload_packages()]


def required_packages(host: InventoryHost, is_alone: bool = False) -> list[str]:
    return [*_listed("tools_alone_packages" if is_alone else "tools_packages"), *host.get("packages", ())]


def with_packages(inventory: Inventory, wanted: Set[str]) -> Inventory:
    """Adds to the inventory those of these packages that its hosts would not have anyway."""

    def extended(host: InventoryHost) -> InventoryHost:
        usual = packages(host) if inventory.generator else required_packages(host, is_alone=True)
        listed = sorted({*host.get("packages", ()), *(wanted - set(usual))})
        return replace(host, variables={**host.variables, "iommulab_packages": listed})

    generator = inventory.generator and extended(inventory.generator)
    return replace(inventory, dut=extended(inventory.dut), generator=generator)


def workload_packages() -> list[str]:
    """Lists the workloads' packages, which a host may lack."""
    return list(_listed("tools_workload_packages"))


@functools.cache
def _listed(variable: str) -> list[str]:
    defaults = yaml.safe_load(paths.shipped("roles/tools/defaults/main.yml").read_text(encoding="utf-8"))
    return list(defaults[variable])


def provision(testbed: Pair, endpoints: Mapping[str, Endpoint], scratch: Path) -> int:
    """Installs the tools and configures the link. Returns how many tasks changed something."""
    changed = play("provision", testbed.inventory, _hosts(testbed, endpoints), scratch)
    for endpoint in endpoints.values():
        endpoint.run("sync")  # a host that panics later must not lose this
    return changed


def install_kernel(testbed: Pair, endpoints: Mapping[str, Endpoint], scratch: Path, package: Path) -> None:
    variables = {"kernel_install_package": str(package)}
    play("kernel_install", testbed.inventory, _hosts(testbed, endpoints), scratch, variables)


def play(
    name: str,
    inventory: Inventory,
    hosts: _Hosts,
    scratch: Path,
    variables: Mapping[str, object] | None = None,
    on_result: ansible.OnResult | None = None,
) -> int:
    """Runs a playbook on these hosts alone, each with its own variables."""
    # A second inventory, after the user's: it adds only what the testbed worked out.
    derived = scratch / "derived-inventory.json"
    derived.write_text(
        json.dumps({_CHOSEN: {"hosts": {host.name: ansible.literal(of_host) for host, of_host in hosts}}})
    )
    return ansible.run_playbook(name, scratch, [inventory.path, derived], variables, _CHOSEN, on_result)


def host_variables(host: InventoryHost, endpoint: Endpoint, nic: str) -> dict[str, object]:
    """Gives Ansible's variables for a host. Without a `nic`, the host has no link."""
    return endpoint.for_ansible() | {
        "ansible_become": not endpoint.is_root,
        "link_nic": nic,
        "link_address": str(host.address),
        "tools_extra_packages": host.get("packages", []),
    }


def _hosts(testbed: Pair, endpoints: Mapping[str, Endpoint]) -> _Hosts:
    programs = {"tools_programs": list(map(str, testbed.programs))}
    hosts = [host for host in testbed.inventory.hosts if host.role in endpoints]
    nics = {host.role: testbed.nic_address(host.role) if len(hosts) > 1 else "" for host in hosts}
    return [(host, host_variables(host, endpoints[host.role], nics[host.role]) | programs) for host in hosts]
