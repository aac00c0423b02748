"""The Debian image that both guests boot, built once and cached by its recipe."""

import fcntl
import hashlib
import platform
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from iommulab import ansible, checks, paths, text
from iommulab.errors import LabError
from iommulab.testbeds.base import Kernel

BUILD_PROGRAMS = {"mmdebstrap": "mmdebstrap", "fakeroot": "fakeroot", "mkfs.ext4": "e2fsprogs"}
_RECIPE = ("roles/guest_image/*/*", "roles/tools/defaults/main.yml", "playbooks/guest_image.yml")


def default_release() -> str:
    """This machine's own Debian release where it will do, because its mirror is known to work."""
    with suppress(OSError):
        if platform.freedesktop_os_release().get("VERSION_CODENAME") == "bookworm":
            return "bookworm"
    return "trixie"


@dataclass(frozen=True)
class Image:
    release: str
    packages: Sequence[str]

    @property
    def recipe(self) -> str:
        files = sorted(file for pattern in _RECIPE for file in paths.shipped("").glob(pattern))
        return text.digest(self.release, self.packages, [file.read_text(encoding="utf-8") for file in files])

    @property
    def folder(self) -> Path:
        return paths.cache() / "images" / f"{self.release}-{self.recipe}"

    def build(self, scratch: Path, say: Callable[[str], None]) -> None:
        """Build the image unless it is cached. A concurrent run waits, then uses the same one."""
        folder = self.folder
        if folder.exists():
            return
        for name, package in BUILD_PROGRAMS.items():
            if (check := checks.program(name, package)).status != "ok":
                raise LabError(f"building the guest image needs {name}: {check.remedy}")
        say(f"building the Debian {self.release} guest image; this takes a few minutes, once")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with (folder.parent / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if folder.exists():
                return
            for abandoned in folder.parent.glob("partial-*"):
                shutil.rmtree(abandoned, ignore_errors=True)
            partial = tempfile.mkdtemp(prefix="partial-", dir=folder.parent)
            settings = {
                "guest_image_folder": partial,
                "guest_image_release": self.release,
                "iommulab_packages": list(self.packages),
            }
            ansible.run_playbook("guest_image", scratch, variables=settings)
            Path(partial).rename(folder)

    def kernel(self) -> Kernel:
        content = (self.folder / "vmlinuz").read_bytes()
        # The x86 boot protocol: offset 0x20e points, less 0x200, at "release (builder) #build".
        start = int.from_bytes(content[0x20E:0x210], "little") + 0x200
        banner = content[start : content.index(b"\0", start)].decode()
        return Kernel(
            hashlib.sha256(content).hexdigest()[:16], banner.split()[0], banner[banner.index("#") :]
        )
