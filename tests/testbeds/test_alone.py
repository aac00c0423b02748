"""A DUT with no generator, and hosts that iommulab does not support. None of it needs a guest."""

import json
import subprocess
from types import SimpleNamespace

import pytest
from helpers import cli, write

from iommulab.hosts import facts
from iommulab.hosts.ssh import LocalEndpoint
from iommulab.support import processes
from iommulab.testbeds.inventory import loading
from iommulab.testbeds.servers import host_checks
from iommulab.testbeds.servers.survey import Survey


def plan(folder, variables, *arguments):
    outcome = cli("plan", "-i", write(folder / "one.ini", f"[dut]\none {variables}\n"), "--json", *arguments)
    return json.loads(outcome.out) if outcome.code == 0 else outcome.err


def measured(planned):
    return {experiment["name"] for experiment in planned["experiments"] if experiment["runs"]}


def test_what_needs_no_generator_runs_on_the_device_that_the_dut_has(tmp_path):
    without_link = {"designs/map-benchmark", "exposure/self-test"}
    of_disks = {f"disk/{name}" for name in ("reads", "blocks", "depths", "jobs", "variants", "windows")}
    assert measured(plan(tmp_path, "iommulab_disk=S64 iommulab_reboot=true")) == without_link | of_disks
    assert measured(plan(tmp_path, "iommulab_nic=17:00.0 iommulab_reboot=true")) == without_link


def test_switches_give_three_modes_with_no_build_and_no_reboot(tmp_path):
    planned = plan(tmp_path, "iommulab_disk=c1:00.0 iommulab_switch=true")
    assert {boot["variant"] for boot in planned["boots"]} == {"passthrough", "strict", "lazy"}
    assert (planned["builds"], planned["reboots"]) == ([], 0)


def test_arm_names_what_it_cannot_have(tmp_path):
    planned = json.loads(cli("plan", "-i", "qemu-arm64", "--json").out)
    reasons = {skipped["reason"] for skipped in planned["not_measurable"]}
    assert "VARIANT=async needs the intel IOMMU driver, and the DUT's IOMMU is arm" in reasons
    assert {boot["setting"] for boot in planned["boots"]} == {"native"}
    server = plan(
        tmp_path, "iommulab_disk=S64 iommulab_reboot=true iommulab_architecture=aarch64", "disk/reads"
    )
    assert [skipped["point"] for skipped in server["not_measurable"]] == ["VARIANT=off"]


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ("", "needs iommulab_disk or iommulab_nic"),
        ("iommulab_disk=/dev/nvme1n1", "names can change between boots"),
        ("iommulab_disk=S64", "or iommulab_switch: true"),
    ],
)
def test_an_inventory_that_cannot_work_says_why(tmp_path, variables, cause):
    assert cause in plan(tmp_path, variables, "disk/reads")


def test_a_disk_s_script_cannot_use_the_link(tmp_path):
    script = write(
        tmp_path / "own.npf", "%variables\nTEST_DEVICE=disk\n%script@dut\nping ${generator:0:ip}\n"
    )
    assert "TEST_DEVICE=disk has no generator" in cli("plan", script, "-i", "qemu-nvme").err


@pytest.mark.parametrize(
    ("found", "subject"),
    [
        ({"machine": "ppc64le", "os_family": "debian"}, "architecture"),
        ({"machine": "aarch64", "os": "rocky 9.4", "os_family": "rocky rhel centos fedora"}, "system"),
    ],
)
def test_an_unsupported_host_is_refused(found, subject):
    server = SimpleNamespace(name="one", survey=Survey(found), listed=loading.InventoryHost("dut", "one", {}))
    assert [(check.subject, check.status) for check in host_checks.examine(server, None, None)] == [
        (subject, "missing")
    ]


def test_a_disk_is_found_by_address_or_serial_under_multipath_too(tmp_path):
    for name, pci, serial, path in (
        ("0", "0000:01:00.0", "A 1   ", "0c0n1"),
        ("1", "0000:02:00.0", "B", "1n2"),
    ):
        for file, content in (
            ("address", pci),
            ("serial", serial),
            ("device/class", ""),
            (f"nvme{path}/stat", ""),
        ):
            write(tmp_path / f"class/nvme/nvme{name}/{file}", f"{content}\n")

    def find(address):
        script = f"SYSFS={tmp_path}\n{facts.disk_functions()}\nfind_disk {address} && echo $disk"
        return subprocess.run(
            ["bash", "-c", script], capture_output=True, text=True, check=False
        ).stdout.strip()

    assert list(map(find, ["A_1", "0000:02:00.0", "C"])) == ["nvme0c0n1", "nvme1n2", ""]


def test_a_local_command_cleans_up_when_its_controller_lets_go(tmp_path):
    here = LocalEndpoint("here", "here", (), tmp_path / "unused")
    with here.start(f"echo ready; read -r _; echo gone >{tmp_path}/cleaned") as process:
        assert process.stdout.readline() == b"ready\n"
        process.kill()
    assert processes.poll((tmp_path / "cleaned").exists, 10)
