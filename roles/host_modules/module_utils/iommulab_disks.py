"""The I/O schedulers of NVMe disks. Each disk goes by its PCI address, since its name can change."""

import re
import time
from pathlib import Path

from ansible.module_utils.iommulab_settings import Group, read_file

_SCAN_SECONDS = 30


def schedulers() -> Group:
    def read() -> dict[str, str]:
        chosen = {pci: re.search(r"\[(\S+)\]", read_file(file) or "") for pci, file in _files().items()}
        return {pci: name[1] for pci, name in chosen.items() if name}

    return Group(read, lambda pci, name: _files()[pci].write_text(name))


def await_namespace(device: Path) -> None:
    """A driver that has just been bound finds its namespaces a moment later."""
    deadline = time.monotonic() + _SCAN_SECONDS
    while (device / "nvme").exists() and device.name not in _files() and time.monotonic() < deadline:
        time.sleep(0.1)


def _files() -> dict[str, Path]:
    """Of each controller's first namespace, which is the one that is tested."""
    found: dict[str, Path] = {}
    for file in sorted(Path("/sys/bus/pci/devices").glob("*/nvme/nvme*/nvme*n[0-9]*/queue/scheduler")):
        found.setdefault(file.parents[4].name, file)
    return found
