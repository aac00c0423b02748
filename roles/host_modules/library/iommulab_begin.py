"""Starts the host's journal with its settings, and with the files that later tasks write."""

from pathlib import Path
from typing import Any

from ansible.module_utils.iommulab_host import read_all
from ansible.module_utils.iommulab_journal import Journal
from ansible.module_utils.iommulab_nic import Nic
from ansible.module_utils.iommulab_shell import serve


def begin(owner: str, nic: str, finder: str, paths: list[str]) -> dict[str, Any]:
    journal, settings = Journal(), read_all(Nic(nic, finder))
    changed = journal.begin(owner, nic)
    journal.record_values(settings)
    for path in paths:
        journal.record_path(Path(path))
    return {"changed": changed}


if __name__ == "__main__":
    serve(begin, owner="str", nic="str", finder="str", paths="list")
