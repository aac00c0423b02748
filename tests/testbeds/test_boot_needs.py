"""The checks before a boot, on a folder that stands for a server as its installer left it."""

import subprocess
from types import SimpleNamespace

import pytest
from made_up.host import Folder

from iommulab.testbeds.inventory.loading import InventoryHost
from iommulab.testbeds.servers import boot_checks
from iommulab.testbeds.servers.survey import Survey

MENU = """
if [ "${next_entry}" ] ; then
   save_env next_entry
fi
if [ "${recordfail}" = 1 ] ; then
  set timeout=30
else
  set timeout=5
fi
source ${config_directory}/custom.cfg
"""
SURVEY = {
    "systemd": "systemd 257",
    "command_line": "BOOT_IMAGE=/vmlinuz-6.1 quiet",
    "iommu_tables": "DMAR",
    "release": "6.1",
}
SECURE_BOOT = "sys/firmware/efi/efivars/SecureBoot-8be4df61"


@pytest.fixture
def host(tmp_path):
    host = Folder(tmp_path)
    host.put("boot/grub/grub.cfg", MENU)
    host.put("boot/efi/EFI/debian/grub.cfg", "configfile $prefix/grub.cfg")
    host.put("boot/vmlinuz-6.1", "x" * 2**20)
    host.put(SECURE_BOOT, "\6\0\0\0\0")
    subprocess.run(["grub-editenv", tmp_path / "boot/grub/grubenv", "create"], check=True)
    host.program("bin/grub-probe", "[ $1 != --target=fs ] || echo ext2")
    host.program("bin/grub-reboot", "")
    host.program("bin/uname", "echo 6.1")
    return host


def found(host, status, kernels=1, variables=None, **survey):
    listed = InventoryHost("dut", "dut", variables or {})
    dut = SimpleNamespace(
        name="dut", endpoint=host, survey=Survey(SURVEY | survey), listed=listed, runs_our_boot=False
    )
    checks = boot_checks.checks(dut, boot_checks.ask(dut), kernels)
    return [check.finding for check in checks if check.status == status]


def damage(host, command):
    subprocess.run(["bash", "-ec", command], cwd=host.root / "boot/grub", check=True)


@pytest.mark.parametrize(
    "harmless",
    [
        "true",
        "grub-editenv grubenv set recordfail=1",
        "sed -i s/timeout=30/timeout=-1/ grub.cfg",
        "grub-editenv grubenv set next_entry=iommulab",
        "grub-editenv grubenv set next_entry=",
        "mkdir -p ../loader/entries; touch ../loader/entries/left-over.conf",
    ],
)
def test_a_sound_boot_path_passes(host, harmless):
    damage(host, harmless)
    assert (found(host, "missing"), found(host, "ok")) == ([], ["GRUB returns to its own default"])


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("sed -i /save_env/d grub.cfg", "does not read next_entry"),
        ("sed -i /custom.cfg/d grub.cfg", "does not read custom.cfg"),
        ("sed -i s/timeout=5/timeout=-1/ grub.cfg", "waits for a key"),
        ("sed -i s/timeout=30/timeout=-1/ grub.cfg; grub-editenv grubenv set recordfail=1", "a failed boot"),
        ("rm grubenv", "missing or damaged"),
        ("truncate -s 1000 grubenv", "missing or damaged"),
        ("echo 'echo lvm' >>../../bin/grub-probe", "one boot would become every boot"),
        ("sed -i s/ext2/btrfs/ ../../bin/grub-probe", "one boot would become every boot"),
        ("grub-editenv grubenv set next_entry=rescue", "someone has chosen its next boot: rescue"),
        ("mkdir -p ../../etc/default; echo LOAD_KEXEC=true >../../etc/default/kexec", "by kexec"),
        ("rm ../vmlinuz-6.1", "no longer in /boot"),
        ("rm grub.cfg; mkdir -p ../loader/entries; touch ../loader/entries/a.conf", "BLS"),
        (f"printf '\\6\\0\\0\\0\\1' >../../{SECURE_BOOT}", "unsigned"),
    ],
)
def test_what_would_strand_a_server_is_refused(host, command, cause):
    damage(host, command)
    (finding,) = found(host, "missing")
    assert cause in finding


@pytest.mark.parametrize(
    ("differences", "cause"),
    [
        ({"systemd": ""}, "does not run systemd"),
        ({"command_line": "initrd=\\initrd quiet"}, "GRUB did not boot it"),
        ({"iommu_tables": ""}, "the firmware describes none"),
        ({"kernels": 10**9}, "the kernels need about"),
        ({"variables": {"iommulab_power_cycle": ["no-such-ipmitool"]}}, "is no program on the controller"),
    ],
)
def test_a_machine_that_lacks_something_is_refused(host, differences, cause):
    (finding,) = found(host, "missing", **differences)
    assert cause in finding


def test_secure_boot_allows_the_distribution_s_kernel(host):
    host.put(SECURE_BOOT, "\6\0\0\0\1")
    assert found(host, "missing", kernels=0) == []


def test_a_second_whole_menu_on_the_efi_partition_is_pointed_out(host):
    assert not any("whole menu" in finding for finding in found(host, "note"))
    host.put("boot/efi/EFI/ubuntu/grub.cfg", f"{MENU}menuentry 'Ubuntu' {{\n}}")
    assert found(host, "note")[0].startswith("/boot/efi/EFI/ubuntu/grub.cfg is a whole menu")
