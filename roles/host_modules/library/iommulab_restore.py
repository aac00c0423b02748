"""Puts back what the journal holds, and then removes the journal."""

from pathlib import Path
from typing import Any

from ansible.module_utils import iommulab_grub, iommulab_host, iommulab_translation
from ansible.module_utils.iommulab_journal import Journal
from ansible.module_utils.iommulab_shell import HostError, serve


def restore(finder: str) -> dict[str, Any]:
    journal = Journal()
    if not journal.content:
        return {"changed": False}
    if "iommulab.boot=" in Path("/proc/cmdline").read_text():
        raise HostError("this host still runs one of iommulab's boots; reboot it first")
    if "grub" in journal.content:
        iommulab_grub.remove(journal.content["grub"])
    journal.restore_paths()
    nic, refusals = None, []
    try:
        # Before the NIC's settings, which a driver forgets when it is bound again.
        iommulab_translation.restore(journal)
    except HostError as error:
        refusals.append(str(error))
    try:
        nic = iommulab_host.nic_at(journal.content["nic"], finder)
    except HostError as error:
        refusals.append(f"the test NIC ({error})")
    old = journal.old_values()
    for name, group in iommulab_host.groups(nic).items():
        refusals += [f"{name}: {why}" for why in group.apply(old.get(name, {}))[1].values()]
    if refusals:
        raise HostError(
            f"all is as it was, but for {'; '.join(refusals)}. "
            f"Restore again, or remove {journal.folder} to leave it so"
        )
    journal.end()
    return {"changed": True}


if __name__ == "__main__":
    serve(restore, finder="str")
