"""Audits of real guests, in each mode and on each emulated IOMMU."""

import json
import shlex
from contextlib import closing

import pytest
from helpers import cli, qemu_inventory, servers_inventory

from iommulab.hosts.audit import machine, verdict
from iommulab.instruments.variables.points import complete
from iommulab.support import processes
from iommulab.testbeds import catalogue
from iommulab.testbeds.config import boot_config

pytestmark = [pytest.mark.guests, pytest.mark.xdist_group("guests")]

# QEMU's AMD IOMMU is always in caching mode, where Linux does not defer.
IN_FORCE = {("amd", "lazy"): "strict"}


@pytest.mark.parametrize("vendor", ["intel", "amd"])
def test_an_audit_finds_the_mode_that_was_booted(tmp_path, vendor):
    (pair,) = catalogue.listed_in(qemu_inventory(tmp_path, f"iommulab_qemu_iommu={vendor}"))
    with processes.scratch_folder() as scratch, closing(pair.open(scratch)) as testbed:
        for mode in ("off", "passthrough", "strict", "lazy"):
            endpoints = testbed.boot(boot_config(complete({"VARIANT": mode}, "test")))
            hosts = servers_inventory(tmp_path / "hosts.yml", testbed, endpoints)
            dut, generator = json.loads(cli("audit", "-i", hosts, "--json").out)
            modes = {device["driver"]: device["mode"] for device in dut["devices"]}
            in_force = IN_FORCE.get((vendor, mode), mode)
            assert modes["vmxnet3"] == in_force, dut
            assert modes["virtio-pci"] == ("off" if mode == "off" else "bypass")
            assert (dut["iommu"], dut["unseen"]) == ("" if mode == "off" else vendor, [])
            assert any("is in force" in finding for finding in dut["findings"]) == (in_force != mode), dut
            assert generator["answer"].startswith("Not protected")
            assert "no IOMMU of its own" in generator["findings"][0]

            as_nobody = f"setpriv --reuid nobody sh -c {shlex.quote(machine.script())}"
            seen = verdict.of("dut", machine.parse(endpoints["dut"].run(as_nobody)))
            assert {device.driver: device.mode for device in seen.devices} == modes
            assert ["log" in sentence for sentence in seen.unseen] == [True]
