"""The real python-chi and OpenStack clients, against a stand-in for the site."""

import json
import os
import threading

import chi
import pytest
from helpers import cli, write
from openstack_site import Site

from iommulab.testbeds.inventory import loading

LAUNCH = ("inventory", "chameleon", "--name", "mine", "--node-type", "compute_icelake_r650", "--key")


@pytest.fixture
def site(monkeypatch):
    with Site() as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        for name in [name for name in os.environ if name.startswith("OS_") or "proxy" in name.lower()]:
            monkeypatch.delenv(name)
        for name, value in {"AUTH_URL": f"{site.url}/identity/v3", "TOKEN": "t", "PROJECT_ID": "p"}.items():
            monkeypatch.setenv(f"OS_{name}", value)
        chi.reset()
        yield site
        site.shutdown()


def test_a_pair_is_reserved_launched_once_and_released(site, tmp_path):
    theirs = site.create("servers", {"name": "theirs-dut", "networks": []})
    outcome = cli(*LAUNCH, "laptop", "--reboot")
    assert outcome.code == 0, outcome.err
    (lease,), (_, dut, generator), (subnet,) = (
        site.things[kind] for kind in ("leases", "servers", "subnets")
    )
    assert subnet["enable_dhcp"] is False
    nodes = lease["reservations"][0]
    assert (nodes["min"], json.loads(nodes["resource_properties"])[-1]) == (2, "compute_icelake_r650")
    for server in (dut, generator):
        assert (server["hints"], server["key_name"]) == ({"reservation": nodes["id"]}, "laptop")
        assert [network["uuid"] for network in server["networks"]] == ["sharednet1", subnet["network_id"]]

    pair = loading.load(write(tmp_path / "lab.yml", outcome.out))
    assert (pair.dut.variables["ansible_host"], pair.dut.get("reboot")) == ("203.0.113.1", True)
    test_ports = [port for port in site.things["ports"] if port["network_id"] == subnet["network_id"]]
    assert [host.get("nic") for host in pair.hosts] == [port["mac_address"] for port in test_ports]

    for again in ((*LAUNCH, "laptop"), LAUNCH[:4]):
        assert cli(*again, "--reboot").out == outcome.out
    assert (len(site.things["leases"]), len(site.things["servers"])) == (1, 3)

    assert cli(*LAUNCH[:4], "--release").out == "deleted: mine-dut, mine-generator, mine, mine-link\n"
    assert (site.things["servers"], site.things["leases"], len(site.things["networks"])) == ([theirs], [], 2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((*LAUNCH, "desktop"), "yours: laptop"),
        ((*LAUNCH, "laptop", "--image", "Ubuntu"), "No images found"),
        ((*LAUNCH, "laptop"), "Unable to make lease"),
        (LAUNCH[:4], "no pair mine"),
    ],
)
def test_a_launch_that_cannot_work_reserves_nothing(site, arguments, cause):
    site.has_free_nodes = "lease" not in cause
    outcome = cli(*arguments)
    assert outcome.code > 0
    assert outcome.out == "", outcome.err
    assert cause in outcome.err
    assert site.things["leases"] == site.things["servers"] == []
