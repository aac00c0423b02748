"""An NVMe controller as the device under test, with its first namespace."""

import re
from dataclasses import dataclass

from iommulab.hardware.device import Device


@dataclass(frozen=True)
class Disk(Device):
    name: str  # in /sys/block. Under multipath, it is that of this controller's path

    @property
    def statistics_file(self) -> str:
        return f"/sys/block/{self.name}/stat"

    def names_in_log(self) -> list[str]:
        # The controller of nvme0n1 is nvme0, and that of the path nvme0c1n1 is nvme1.
        return [self.pci, re.sub(r"(?:\d+c)?(\d+)n\d+$", r"\1", self.name)]

    def script_variables(self) -> dict[str, str]:
        # A path such as nvme0c1n1 has no node of its own, and is read through nvme0n1.
        return {"DISK": f"/dev/{re.sub(r'c[0-9]+', '', self.name)}", "DISK_STATISTICS": self.statistics_file}
