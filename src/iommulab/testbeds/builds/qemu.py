"""Builds Debian's QEMU 10.0 with our patches, and caches it by its recipe."""

import logging
import platform
from pathlib import Path

from iommulab.hosts import ansible
from iommulab.model.architectures import ARCHITECTURES, DEFAULT_ARCHITECTURE, Architecture
from iommulab.support import cache, paths, text

_log = logging.getLogger(__name__)

VERSION = "10.0"
_CONTROLLER = ARCHITECTURES.get(platform.machine(), DEFAULT_ARCHITECTURE)


def _patches() -> list[Path]:
    return sorted(paths.shipped("kernels/qemu").glob("*.patch"))


def folder(guests: Architecture = DEFAULT_ARCHITECTURE, host: Architecture = _CONTROLLER) -> Path:
    """Gives its folder in the cache, whether or not it is built."""
    files = (*_patches(), *paths.role_files("qemu_build"))
    return paths.cache() / "qemu" / text.digest(guests.name, host.name, [text.read(file) for file in files])


def is_built(guests: Architecture = DEFAULT_ARCHITECTURE, host: Architecture = _CONTROLLER) -> bool:
    return cache.has(folder(guests, host))


def build(
    scratch: Path, guests: Architecture = DEFAULT_ARCHITECTURE, host: Architecture = _CONTROLLER
) -> Path:
    """Builds it unless it is cached. The folder has the program `qemu` and its firmware."""

    def make(partial: Path) -> None:
        _log.info(f"building QEMU for {guests.name}; this takes a few minutes, once")
        settings = {
            "qemu_build_folder": str(partial),
            "qemu_build_target": guests.name,
            "qemu_build_architecture": host.debian_name,
            "qemu_build_patches": list(map(str, _patches())),
        }
        ansible.run_playbook("qemu_build", scratch, variables=settings)

    return cache.fill(folder(guests, host), make)
