"""Builds QEMU with the sidecore, and packs the disk for the DUT's guests."""

import logging
from pathlib import Path

from iommulab.hosts import ansible
from iommulab.hosts.guest_access import run_in
from iommulab.support import cache, paths, text

_log = logging.getLogger(__name__)


def _patches() -> list[Path]:
    return sorted(paths.shipped("kernels/qemu").glob("*.patch"))


def qemu_folder() -> Path:
    """Gives QEMU's folder in the cache, which is named by its recipe, whether or not it is built."""
    files = (*_patches(), *paths.role_files("qemu_build"))
    return paths.cache() / "qemu" / text.digest([text.read(file) for file in files])


def qemu(scratch: Path) -> Path:
    """Builds QEMU unless it is cached. Both KVM settings run it, so they differ by the sidecore alone."""

    def make(folder: Path) -> None:
        _log.info("building QEMU with the sidecore; this takes a few minutes, once")
        settings = {"qemu_build_folder": str(folder), "qemu_build_patches": list(map(str, _patches()))}
        ansible.run_playbook("qemu_build", scratch, variables=settings)

    return cache.fill(qemu_folder(), make)


def is_built() -> bool:
    return cache.has(qemu_folder())


def packed_disk(image: Path) -> Path:
    """Compresses the image's disk, to be sent to a server."""
    folder, name = paths.cache() / "packed-disks" / image.name, "root.tar.gz"
    cache.fill(
        folder, lambda new: run_in(new, "tar", "-cSf", name, "-Igzip -1", "-C", str(image), "root.img")
    )
    return folder / name
