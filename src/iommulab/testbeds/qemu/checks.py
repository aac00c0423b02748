"""Checks what the QEMU testbed needs of the controller, for `iommulab doctor`."""

import getpass
import os
import shutil
from pathlib import Path

from iommulab.model.architectures import Architecture
from iommulab.support import paths, text
from iommulab.support.checks import Check, mutilate, program
from iommulab.support.errors import LabError
from iommulab.testbeds.builds import toolchain
from iommulab.testbeds.builds.guest_image import Image
from iommulab.testbeds.inventory.loading import Inventory
from iommulab.testbeds.qemu import accelerator, link

_BUILD_BYTES = 2 << 30
_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")


def checks(image: Image, inventory: Inventory) -> list[Check]:
    architecture = inventory.architecture
    found = [program(architecture.qemu, architecture.qemu_package), program("qemu-img", "qemu-utils")]
    found.append(_accelerator(inventory.get("qemu_accelerator", "auto"), architecture))
    if inventory.generator:
        found.append(_link(inventory.get("qemu_link", "auto")))
    if not inventory.get("kernel_builder"):
        found.append(toolchain.check_controller(architecture=architecture))
    if generator := inventory.generator:
        has_mutilate = any(file.name == "mutilate" for file in inventory.files("qemu_programs"))
        found.append(mutilate(generator.name, has_mutilate, "list its path in iommulab_qemu_programs"))
    if image.is_built():
        return [*found, Check("controller", "guest image", "ok", str(image.folder))]
    found.append(Check("controller", "guest image", "ok", "not built yet; the first run builds it"))
    found += image.build_checks()
    if not _KEYRING.exists():
        found.append(
            Check("controller", "Debian's keys", "missing", "none", f"apt-get install {_KEYRING.stem}")
        )
    if os.geteuid() != 0:
        found += [program("newuidmap", "uidmap"), _subordinate_ids()]
    return [*found, _disk_space()]


def _accelerator(asked: str, architecture: Architecture) -> Check:
    if asked == "tcg":
        return Check("controller", "accelerator", "ok", "TCG, as asked")
    obstacle = accelerator.why_not_kvm(architecture)
    if obstacle is None:
        return Check("controller", "accelerator", "ok", "KVM, if a trial boot succeeds when a run starts")
    remedy = "enable virtualisation in the firmware and join the group kvm"
    if asked == "kvm":
        return Check("controller", "accelerator", "missing", obstacle, remedy)
    return Check("controller", "accelerator", "note", f"the slower TCG, because {obstacle}", remedy)


def _link(asked: str) -> Check:
    remedy = "run as root, or allow user namespaces and make /dev/net/tun writable"
    try:
        cable = link.create(asked)
    except LabError as error:
        return Check("controller", "link", "missing", str(error), remedy)
    cable.close()
    if cable.kind == "tap":
        return Check("controller", "link", "ok", "TAP devices in a private network namespace")
    finding = f"a socket, so LRO and TSO are not measurable ({cable.why_no_tap})"
    return Check("controller", "link", "note", finding, remedy if asked == "auto" else "")


def _subordinate_ids() -> Check:
    user, table = getpass.getuser(), Path("/etc/subuid")
    owners = [line.partition(":")[0] for line in text.read(table).splitlines()] if table.exists() else []
    if user in owners or str(os.getuid()) in owners:
        return Check("controller", "subordinate IDs", "ok", f"{user} has a range")
    remedy = f"usermod --add-subuids 200000-265535 --add-subgids 200000-265535 {user}"
    return Check("controller", "subordinate IDs", "missing", "none, and mmdebstrap needs them", remedy)


def _disk_space() -> Check:
    cache = paths.cache()
    free = shutil.disk_usage(next(folder for folder in (cache, *cache.parents) if folder.exists())).free
    finding = f"{free / 2**30:.1f} GiB free for {cache}"
    if free >= _BUILD_BYTES:
        return Check("controller", "disk", "ok", finding)
    return Check("controller", "disk", "missing", finding, "free 2 GiB, or point XDG_CACHE_HOME elsewhere")
