"""Reserves, launches and releases a pair on Chameleon, through python-chi. Each step can be repeated."""

import ipaddress
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from iommulab.model.roles import ROLES
from iommulab.support import processes
from iommulab.support.errors import InputError, LabError

_log = logging.getLogger(__name__)

try:
    import chi
    import chi.lease
    import chi.network
    import chi.server
except ImportError as missing:
    raise InputError(f"Chameleon needs: pip install 'iommulab[chameleon]' ({missing})") from None

_CONTROL_NETWORK = "sharednet1"
_TEST_NETWORK = ipaddress.IPv4Network("198.18.0.0/24")
_LAUNCH_SECONDS = 45 * 60


@dataclass(frozen=True)
class Request:
    node_type: str
    key: str
    hours: float
    image: str


def launch(name: str, request: Request) -> None:
    with _cloud():
        # What could be misspelt is looked up first, so that it costs no reservation.
        image = chi.server.get_image_id(request.image)
        if request.key not in (keys := [key.name for key in chi.nova().keypairs.list()]):
            raise InputError(
                f"you have no key pair '{request.key}' there; yours: {', '.join(keys) or 'none'}"
            )
        control = chi.network.get_network_id(_CONTROL_NETWORK)
        if not (lease := _lease(name)):
            _log.info(f"reserving two {request.node_type} nodes as {name}")
            lease = chi.lease.Lease(name, duration=timedelta(hours=request.hours))
            lease.add_node_reservation(amount=len(ROLES), node_type=request.node_type)
            lease.add_fip_reservation(amount=len(ROLES))
            lease.submit(wait_for_active=False)
        lease.wait()
        if lease.status != "ACTIVE":
            raise LabError(f"the lease {name} is in the state {lease.status}; release it, and try again")
        link = _test_network(name) or _make_test_network(name)
        servers = [
            chi.server.get_server_id(f"{name}-{role}")
            or chi.server.create_server(
                f"{name}-{role}",
                reservation_id=lease.node_reservations[0]["id"],
                key_name=request.key,
                nics=[{"net-id": control}, {"net-id": link}],
                image_id=image,
                flavor_name="baremetal",
            ).id
            for role in ROLES
        ]
        _log.info("waiting for both to start")
        for server, address in zip(servers, sorted(lease.get_reserved_floating_ips()), strict=True):
            chi.server.wait_for_active(server, _LAUNCH_SECONDS)
            binding = {"floatingip": {"port_id": _port(server, control)["id"]}}
            chi.neutron().update_floatingip(chi.network.get_floating_ip(address)["id"], binding)


def inventory(name: str) -> dict[str, Any]:
    with _cloud():
        lease, link = _lease(name), _test_network(name)
        servers = {role: chi.server.get_server_id(f"{name}-{role}") for role in ROLES}
        if not (lease and link and all(servers.values())):
            raise InputError(f"there is no pair {name}; give --node-type and --key to launch it")
        control, groups = chi.network.get_network_id(_CONTROL_NETWORK), {}
        public = {ip["port_id"]: ip["floating_ip_address"] for ip in chi.network.list_floating_ips()}
        for role, server in servers.items():
            if not (address := public.get(_port(server, control)["id"])):
                raise LabError(
                    f"{name}-{role} has no floating IP; give --node-type and --key to finish its launch"
                )
            port = _port(server, link)
            variables = {
                "ansible_host": address,
                "ansible_user": "cc",
                "iommulab_nic": port["mac_address"],
                "iommulab_address": f"{port['fixed_ips'][0]['ip_address']}/{_TEST_NETWORK.prefixlen}",
            }
            groups[role] = {"hosts": {f"{name}-{role}": variables}}
        _log.info(f"the lease ends at {lease.end_date:%Y-%m-%dT%H:%MZ}; give that to run --deadline")
        return {"all": {"vars": {"iommulab_name": "chameleon"}}, **groups}


def release(name: str) -> list[str]:
    """Deletes the pair's nodes, network and lease, and returns those that there were."""
    with _cloud():
        deleted, servers = [], [f"{name}-{role}" for role in ROLES]
        for server in servers:
            if identifier := chi.server.get_server_id(server):
                chi.server.delete_server(identifier)
                deleted.append(server)
        if lease := _lease(name):
            lease.delete()
            deleted.append(name)
        if link := _test_network(name):
            # A network cannot go while a server has a port on it.
            processes.poll(lambda: not any(map(chi.server.get_server_id, servers)), 600, period=5)
            chi.network.delete_network(link)
            deleted.append(f"{name}-link")
        return deleted


@contextmanager
def _cloud() -> Iterator[None]:
    if not chi.get("auth_url"):
        raise InputError("OS_AUTH_URL is not set; source the OpenStack RC file of your Chameleon site")
    try:
        with redirect_stdout(sys.stderr):  # python-chi prints its progress
            yield
    except LabError:
        raise
    except Exception as error:  # each of OpenStack's clients has a family of its own
        raise LabError(f"Chameleon: {error}") from None


def _lease(name: str) -> Any:
    leases = [
        lease
        for lease in chi.blazar().lease.list()
        if lease["name"] == name and lease["status"] != "TERMINATED"
    ]
    return chi.lease.Lease(lease_json=leases[0]) if leases else None


def _test_network(name: str) -> str | None:
    return next(
        (network["id"] for network in chi.network.list_networks() if network["name"] == f"{name}-link"), None
    )


def _make_test_network(name: str) -> str:
    """Makes a VLAN with no gateway, so that SSH keeps to the other NIC."""
    network: str = chi.network.create_network(f"{name}-link")["id"]
    subnet: dict[str, Any] = {
        "network_id": network,
        "cidr": str(_TEST_NETWORK),
        "ip_version": 4,
        "gateway_ip": None,
    }
    # A lease from DHCP would take the test address and the MTU away whenever the link restarts.
    subnet["enable_dhcp"] = False
    try:
        chi.neutron().create_subnet({"subnet": subnet})
    except BaseException:
        chi.network.delete_network(network)
        raise
    return network


def _port(server: str, network: str) -> dict[str, Any]:
    if not (ports := chi.neutron().list_ports(device_id=server, network_id=network)["ports"]):
        raise LabError("a node is on one network only; choose a type with two cabled NICs")
    return dict(ports[0])
