"""Starts the host's journal with its settings, and with the files that later tasks write."""

from pathlib import Path
from typing import Any

from ansible.module_utils import iommulab_translation
from ansible.module_utils.iommulab_host import nic_at, read_all
from ansible.module_utils.iommulab_journal import Journal
from ansible.module_utils.iommulab_shell import serve


def begin(owner: str, nic: str, finder: str, paths: list[str], devices: list[str]) -> dict[str, Any]:
    journal, settings = Journal(), read_all(nic_at(nic, finder))
    changed = journal.begin(owner, nic)
    journal.record_values(settings)
    for path in paths:
        journal.record_path(Path(path))
    for pci in devices:
        iommulab_translation.record(journal, Path("/sys/bus/pci/devices", pci))
    return {"changed": changed}


if __name__ == "__main__":
    serve(begin, owner="str", nic="str", finder="str", paths="list", devices="list")
