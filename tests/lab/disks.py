"""The disks of the lab's servers: Debian with GRUB, systemd, a firewall and a user who has sudo."""

import shlex
import shutil
import subprocess
from pathlib import Path

import emulator
from helpers import ROOT

from iommulab.hosts import debian
from iommulab.support import cache, paths, processes, text
from iommulab.testbeds.builds import toolchain
from iommulab.testbeds.inventory import provision
from iommulab.testbeds.inventory.loading import InventoryHost

SETUP = Path(__file__).with_name("setup")
COMMON_PACKAGES = [
    *provision.required_packages(InventoryHost("dut", "", {})),
    *("dbus", "grub2-common", "initramfs-tools", "irqbalance", "linux-image-amd64", "linux-perf"),
    *("nftables", "openssh-server", "python3", "python3-apt", "sudo", "systemd-sysv"),
]
# Installing these in a guest would take an hour.
UEFI_PACKAGES = [
    *("dosfstools", "e2fsprogs", "grub-efi-amd64-signed", "lvm2", "network-manager", "shim-signed"),
    *(package for package in provision.workload_packages() if package != "netperf"),
    *toolchain.packages(for_server=True),
]
UNPACK = """
    export PATH=$PATH:/usr/sbin:/sbin
    mkdir root
    tar -xf root.tar -C root
    cp root/boot/vmlinuz-* vmlinuz
    cp root/boot/initrd.img-* initrd.img
"""
PACK_BIOS = """
    truncate -s 6G disk.img
    echo 'start=1MiB, type=L, bootable' | sfdisk --quiet disk.img
    mkfs.ext4 -q -E offset=1048576,lazy_itable_init=0 -d root disk.img 6143m
"""
# LVM's first volume begins 1 MiB into its partition.
PACK_UEFI = """
    truncate -s 12G disk.img
    printf '%s\\n' 'label: gpt' 'start=1MiB, size=127MiB, type=U' 'size=896MiB, type=L' type=V |
        sfdisk --quiet disk.img
    mkfs.ext4 -q -E lazy_itable_init=0 -d root installer.img 10g
    dd if=installer.img of=disk.img bs=1M seek=1025 conv=sparse,notrunc status=none
"""


def bios():
    """This machine's Debian release, claiming a small kernel configuration."""
    fragments = [ROOT / f"kernels/config/{part}.config" for part in ("guest", "x86_64/guest")]
    config = "".join(file.read_text() for file in (*fragments, SETUP / "small.config"))

    def build(folder):
        shutil.copytree(SETUP, folder / "setup")
        (folder / "setup/own.config").write_text(config)
        make_root(folder, debian.default_release(), ["grub-pc-bin"], "bios", PACK_BIOS)
        install_grub(folder, f"{emulator.command()} -drive file=disk.img,format=raw,if=virtio", "/dev/vda1")

    return cached("bios", build, debian.default_release(), config, PACK_BIOS)


def uefi():
    def build(folder):
        shutil.copytree(SETUP, folder / "setup")
        make_root(folder, emulator.RELEASE, UEFI_PACKAGES, "uefi", PACK_UEFI)
        drives = (
            f"-drive file={name}.img,format=raw,if=virtio,cache=unsafe" for name in ("installer", "disk")
        )
        install_grub(folder, f"{emulator.command()} {' '.join(drives)}", "/dev/vda")
        (folder / "installer.img").unlink()

    return cached("uefi", build, UEFI_PACKAGES, PACK_UEFI)


def cached(script, build, *recipe):
    scripts = [(SETUP / name).read_text() for name in ("common", script)]
    folder = paths.cache() / "lab-disks" / text.digest(COMMON_PACKAGES, scripts, recipe)
    cache.fill(folder, build)
    return folder / "disk.img"


def make_root(folder, release, packages, script, pack):
    command = [
        # In namespaces of its own, where no package's script can signal this machine's processes.
        *("mmdebstrap", "--mode=unshare", "--variant=apt"),
        f"--include={','.join([*COMMON_PACKAGES, *packages])}",
        "--dpkgopt=force-unsafe-io",
        *(f"--dpkgopt=path-exclude={p}" for p in ("/usr/share/doc/*", "/usr/lib/*/librte_*.a")),
        *("--customize-hook=copy-in setup /", f'--customize-hook=chroot "$1" sh /setup/{script}'),
        *(release, "root.tar", *emulator.mirrors(release)),
    ]
    subprocess.run(command, cwd=folder, check=True)
    subprocess.run(["fakeroot", "sh", "-ec", f"{UNPACK}{pack}rm -rf root root.tar"], cwd=folder, check=True)


def install_grub(folder, qemu, root):
    first_boot = f"""{qemu} -nodefaults -display none -no-reboot -machine q35 -m 1024 -serial file:console
        -kernel vmlinuz -initrd initrd.img
        -append 'root={root} rw init=/install-grub console=ttyS0 quiet no_timer_check panic=-1'"""
    processes.start_tethered(shlex.split(first_boot), cwd=folder).wait(1800)
    console = text.read(folder / "console")
    assert "GRUB is installed" in console, console
