"""Unpacks a kernel that comes as a Debian package."""

import logging
import re
import subprocess
from pathlib import Path

from iommulab.hosts import ansible
from iommulab.model.architectures import Architecture
from iommulab.support import cache, checks, paths, text
from iommulab.support.errors import InputError

_log = logging.getLogger(__name__)

_FOR_A_GUEST = {"cpio": "cpio", "depmod": "kmod", "mkfs.ext4": "e2fsprogs", "xz": "xz-utils"}


def extract_image(package: Path, folder: Path) -> None:
    """Gives the folder vmlinuz and linux-image.deb, as a kernel has them that was built for a server."""
    checks.require([checks.program("dpkg-deb", "dpkg")])
    listed = subprocess.run(["dpkg-deb", "--contents", package], capture_output=True, check=False)
    if listed.returncode:
        raise InputError(f"{package}: {text.last_lines(text.printed(listed.stderr), 1)}")
    content = text.printed(listed.stdout)
    image = re.search(r"\./boot/vmlinuz-\S+$", content, re.MULTILINE)
    if not image:
        raise InputError(f"{package} has no /boot/vmlinuz; give a linux-image package that names a version")
    if not re.search(r"\./boot/config-", content):
        raise InputError(
            f"{package} lacks its modules, as Ubuntu's do; install it on the DUT, and give its release"
        )
    with (
        subprocess.Popen(["dpkg-deb", "--fsys-tarfile", package], stdout=subprocess.PIPE) as archive,
        (folder / "vmlinuz").open("wb") as file,
    ):
        subprocess.run(["tar", "-xO", image[0]], stdin=archive.stdout, stdout=file, check=True)
    (folder / "linux-image.deb").symlink_to(package)


def check_image(name: str, folder: Path, architecture: Architecture) -> None:
    try:
        architecture.identify(folder / "vmlinuz")
    except ValueError as error:
        raise InputError(f"--kernel {name}: {error}, which the DUT is") from None


def for_guest(name: str, package: Path, image: Path, architecture: Architecture, scratch: Path) -> Path:
    """Makes a folder with vmlinuz, initrd.img and modules.img, for the guests' image in `image`."""

    def make(folder: Path) -> None:
        checks.require(checks.program(program, its_package) for program, its_package in _FOR_A_GUEST.items())
        _log.info(f"unpacking {package.name}")
        extract_image(package, folder)
        check_image(name, folder, architecture)
        settings = {"guest_kernel_folder": str(folder), "guest_kernel_image": str(image)}
        ansible.run_playbook("guest_kernel", scratch, variables=settings)

    script = text.read(paths.shipped("roles/guest_kernel/files/prepare"))
    folder = paths.cache() / "packages" / text.digest(cache.sha256(package), image.name, script)
    return cache.fill(folder, make)
