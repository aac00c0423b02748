"""Has GRUB start a kernel with these parameters on the next boot, and on that one only."""

import os
from pathlib import Path
from typing import Any

from ansible.module_utils import iommulab_grub, iommulab_services
from ansible.module_utils.iommulab_journal import Journal, write_whole
from ansible.module_utils.iommulab_shell import HostError, serve

_UNIT = Path("/etc/systemd/system/iommulab-fallback.service")


def boot_once(
    release: str, parameters: list[str], xen_parameters: list[str], fallback_unit: str
) -> dict[str, Any]:
    journal = Journal().require()
    iommulab_services.await_upgrades()
    places = (iommulab_grub.KERNELS, Path("/boot"))
    if not (folder := next((place for place in places if (place / f"vmlinuz-{release}").exists()), None)):
        raise HostError(f"there is no vmlinuz-{release} in /boot")
    # No target wants it: only this entry's command line starts it.
    journal.record_path(_UNIT)
    write_whole(_UNIT, fallback_unit.encode())
    # A timer that has missed its hour fires as the machine boots.
    masks = [f"systemd.mask={timer}" for timer in iommulab_services.APT_TIMERS]
    initrd = folder / f"initrd.img-{release}"
    iommulab_grub.choose_once(
        journal,
        folder / f"vmlinuz-{release}",
        initrd if initrd.exists() else None,
        [f"systemd.wants={_UNIT.name}", *masks, *parameters],
        xen_parameters,
    )
    os.sync()
    return {"changed": True}


if __name__ == "__main__":
    serve(boot_once, release="str", parameters="list", xen_parameters="list", fallback_unit="str")
