"""The roles that fetch, build and install kernels, and the series itself."""

import json
import os
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from helpers import IOMMULAB, ROOT, cli, qemu_inventory, run_campaign, servers_inventory, write
from loopback import hosts

from iommulab.hosts import debian
from iommulab.instruments.variables import points
from iommulab.support import processes
from iommulab.testbeds import catalogue as testbeds
from iommulab.testbeds.builds.kernel_source import DebianPackage
from iommulab.testbeds.config import boot_config
from iommulab.testbeds.inventory import loading

pytestmark = pytest.mark.kernels

PATCHES = sorted((ROOT / "kernels/patches").glob("*.patch"))


def built(*arguments):
    outcome = cli("build", "--json", *arguments)
    assert outcome.code == 0, outcome.err
    return Path(*json.loads(outcome.out).values()), outcome.err


def test_an_unchanged_kernel_is_not_built_again():
    folder, _ = built("lab")
    assert built("lab") == (folder, "")
    assert "the lab kernel" not in json.loads(cli("plan", "nextfit", "--json").out)["builds"]


@pytest.mark.parametrize("release", debian.RELEASES)
def test_the_series_applies_and_passes_checkpatch(release, tmp_path):
    source = DebianPackage(release)
    source.fetch(tmp_path)
    (tmp_path / "source").symlink_to(source.tarball(tmp_path))
    (tmp_path / "patches").mkdir()
    (tmp_path / "patches/all").symlink_to(ROOT / "kernels/patches")
    try:
        subprocess.run([ROOT / "roles/kernel_build/files/unpack"], cwd=tmp_path, check=True)
        assert (tmp_path / "linux/drivers/iommu/lab/test-policies.c").exists()
        # Only a person can give a sign-off.
        check = ["scripts/checkpatch.pl", "--no-signoff", "--terse", *PATCHES]
        verdicts = subprocess.run(check, cwd=tmp_path / "linux", capture_output=True, text=True, check=False)
    finally:
        subprocess.run(["rm", "-rf", tmp_path / "linux"], check=True)
    assert "ERROR" not in verdicts.stdout
    assert verdicts.stdout.count("total: 0 errors") > 0


def test_a_patch_that_does_not_apply_is_named(tmp_path):
    tree = write(tmp_path / "my tree/Kbuild", "").parent
    git = ["git", "-C", tree, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    subprocess.run(["tar", "-cf", "tree.tar", "my tree"], cwd=tmp_path, check=True)
    for source in ("my tree", "tree.tar"):
        outcome = cli("build", "-i", qemu_inventory(tmp_path, f"iommulab_kernel_source={source}"))
        assert outcome.code == 1
        assert f"{PATCHES[0].name} does not apply" in outcome.err

    write(tree / "Kbuild", "edited")
    outcome = cli("build", "-i", qemu_inventory(tmp_path, "iommulab_kernel_source=my tree"))
    assert outcome.code == 2
    assert "uncommitted changes" in outcome.err


@pytest.mark.parametrize("builder", ["", "dut0"], ids=["on the controller", "on another host"])
def test_a_build_does_not_outlive_a_killed_controller(tmp_path, builder):
    began = tmp_path / "began"
    write(tmp_path / "tree/Kbuild", "")
    write(tmp_path / "tree/Makefile", f"tinyconfig:\n\ttouch {began}; sleep 987\n")
    subprocess.run(["tar", "-cf", "tree.tar", "tree"], cwd=tmp_path, check=True)
    with hosts.lab() as lab:
        builders = json.loads(lab.inventory.read_text())["dut"]
        builders["vars"] = {
            name: value for name, value in builders["vars"].items() if name.startswith("ansible")
        }
        builders["vars"] |= {
            "kernel_build_installs_tools": False,
            "kernel_build_folder": str(tmp_path / "build"),
        }
        settings = {"iommulab_testbed": "qemu", "iommulab_kernel_source": "tree.tar"}
        settings |= {"iommulab_kernel_builder": builder} if builder else {}
        groups = {"builders": builders, "dut": {"hosts": {"a": settings}}, "generator": {"hosts": {"b": {}}}}
        command = [*IOMMULAB, "build", "stock", "-i", str(write(tmp_path / "lab.json", json.dumps(groups)))]
        controller = processes.start_tethered(command, env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)})
        processes.poll(lambda: began.exists() or controller.poll() is not None, 300)
        started = [*processes.descendants(controller.pid), *lab.hosts["dut0"].processes()]
        processes.stop(controller)
        assert began.exists()
        assert processes.poll(lambda: not any(map(processes.is_running, started)), 30)


def test_an_option_that_kconfig_drops_is_named(tmp_path):
    write(tmp_path / "mine.config", "CONFIG_ARM_SMMU_V3=y\r\nCONFIG_VETH=y\n")
    outcome = cli("build", "-i", qemu_inventory(tmp_path, "iommulab_kernel_config=mine.config"))
    assert outcome.code == 1
    assert "Kconfig dropped CONFIG_ARM_SMMU_V3=y (it is n)" in outcome.err
    assert "VETH" not in outcome.err


def test_stock_has_the_lab_s_configuration_and_none_of_its_code(tmp_path):
    stock, lab = (set((built(name)[0] / "config").read_text().splitlines()) for name in ("stock", "lab"))
    assert stock ^ lab == {f"CONFIG_IOMMU_LAB{part}=y" for part in ("", "_KUNIT_TEST", "_EXPOSURE")}
    script = (
        "%variables\nVARIANT=lazy\nKERNEL=stock\n%script\necho RESULT $(grep -c iommu_lab /proc/kallsyms)\n"
    )
    (run,) = run_campaign(tmp_path, write(tmp_path / "e.npf", script)).runs()
    assert "-stock-" in run.proof["kernel"]
    assert run.metrics == {"result": 0}


def test_a_server_gets_a_package_made_from_its_own_configuration(tmp_path, monkeypatch):
    monkeypatch.setenv("CCACHE_NODEPEND", "1")  # so that it shares the objects of the guests' kernel
    lab_config = (built("lab")[0] / "config").read_text()
    with (
        processes.scratch_folder() as scratch,
        closing(testbeds.for_inventory(loading.load()).open(scratch)) as testbed,
    ):
        endpoints = testbed.boot(boot_config(points.complete({"VARIANT": "off"}, "")))
        dut = endpoints["dut"]
        # Debian's configuration would take hours, and the guest's initramfs hook wants modules.
        dut.run(f"rm /etc/kernel/postinst.d/*\ncat >/boot/config-$(uname -r) <<'END'\n{lab_config}END")
        folder, _ = built(
            "lab", "--install", "-i", servers_inventory(tmp_path / "lab.json", testbed, endpoints)
        )
        installed = dut.run(f"cat /boot/config-*-{folder.name}; test -s /boot/vmlinuz-*-{folder.name}")
    assert {"CONFIG_VMXNET3=y", "CONFIG_IOMMU_LAB=y"} <= set(installed.splitlines())
