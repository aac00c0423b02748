"""The Debian image that all guests boot, built once and cached by its recipe."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from iommulab.inventory.loading import Inventory
from iommulab.remote import ansible
from iommulab.support import cache, checks, debian, messages, paths, text
from iommulab.support.errors import LabError

_log = logging.getLogger(__name__)

BUILD_PROGRAMS = {"mmdebstrap": "mmdebstrap", "fakeroot": "fakeroot", "mkfs.ext4": "e2fsprogs"}
_RECIPE = ("roles/guest_image/*/*", "roles/tools/defaults/main.yml", "playbooks/guest_image.yml")


@dataclass(frozen=True)
class Image:
    release: str
    packages: Sequence[str]

    @classmethod
    def of(cls, inventory: Inventory) -> "Image":
        packages = sorted({name for host in inventory.hosts for name in host.get("packages", ())})
        return cls(inventory.get("qemu_release", debian.default_release()), packages)

    @property
    def recipe(self) -> str:
        files = sorted(file for pattern in _RECIPE for file in paths.shipped("").glob(pattern))
        return text.digest(self.release, self.packages, [file.read_text(encoding="utf-8") for file in files])

    @property
    def folder(self) -> Path:
        return paths.cache() / "images" / f"{self.release}-{self.recipe}"

    @messages.accepts_say
    def build(self, scratch: Path) -> None:
        """Build the image unless it is cached."""

        def make(folder: Path) -> None:
            for name, package in BUILD_PROGRAMS.items():
                check = checks.program(name, package)
                if check.status != "ok":
                    raise LabError(f"building the guest image needs {name}: {check.remedy}")
            _log.info(f"building the Debian {self.release} guest image; this takes a few minutes, once")
            settings = {
                "guest_image_folder": str(folder),
                "guest_image_release": self.release,
                "iommulab_packages": list(self.packages),
            }
            ansible.run_playbook("guest_image", scratch, variables=settings)

        cache.fill(self.folder, make)
