"""Checks what the QEMU testbed needs of the controller, for `iommulab doctor`."""

import getpass
import os
import shutil
from pathlib import Path

from iommulab.support import cache, paths, text
from iommulab.support.checks import Check, mutilate, program
from iommulab.testbeds.builds import qemu, toolchain
from iommulab.testbeds.builds.guest_image import Image
from iommulab.testbeds.inventory.loading import Inventory

_BUILD_BYTES = 2 << 30
_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")


def checks(image: Image, inventory: Inventory) -> list[Check]:
    architecture = inventory.architecture
    found = [program("qemu-img", "qemu-utils")]
    if not inventory.get("kernel_builder"):
        found.append(toolchain.check_controller(architecture=architecture))
    if generator := inventory.generator:
        has_mutilate = any(file.name == "mutilate" for file in inventory.files("qemu_programs"))
        found.append(mutilate(generator.name, has_mutilate, "list its path in iommulab_qemu_programs"))
    found.append(_cached("guest image", image.folder))
    found.append(_cached("QEMU", qemu.folder(architecture)))
    if image.is_built() and qemu.is_built(architecture):
        return found
    found += image.build_checks()
    if not _KEYRING.exists():
        found.append(
            Check("controller", "Debian's keys", "missing", "none", f"apt-get install {_KEYRING.stem}")
        )
    if os.geteuid() != 0:
        found += [program("newuidmap", "uidmap"), _subordinate_ids()]
    return [*found, _disk_space()]


def _cached(subject: str, folder: Path) -> Check:
    finding = str(folder) if cache.has(folder) else "not built yet; the first run builds it"
    return Check("controller", subject, "ok", finding)


def _subordinate_ids() -> Check:
    user, table = getpass.getuser(), Path("/etc/subuid")
    owners = [line.partition(":")[0] for line in text.read(table).splitlines()] if table.exists() else []
    if user in owners or str(os.getuid()) in owners:
        return Check("controller", "subordinate IDs", "ok", f"{user} has a range")
    remedy = f"usermod --add-subuids 200000-265535 --add-subgids 200000-265535 {user}"
    return Check("controller", "subordinate IDs", "missing", "none, and mmdebstrap needs them", remedy)


def _disk_space() -> Check:
    place = paths.cache()
    free = shutil.disk_usage(next(folder for folder in (place, *place.parents) if folder.exists())).free
    finding = f"{free / 2**30:.1f} GiB free for {place}"
    if free >= _BUILD_BYTES:
        return Check("controller", "disk", "ok", finding)
    return Check("controller", "disk", "missing", finding, "free 2 GiB, or point XDG_CACHE_HOME elsewhere")
