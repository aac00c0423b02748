"""Parses what look.sh reports of a machine."""

import re
from collections import defaultdict
from dataclasses import dataclass

from iommulab.support import shell_files, text
from iommulab.support.errors import LabError

_VENDOR_OF_UNIT = {"dmar": "intel", "ivhd": "amd", "smmu": "arm", "virtio": "virtio"}
_VENDOR_OF_CPU = {"GenuineIntel": "intel", "AuthenticAMD": "amd", "HygonGenuine": "amd"}
_VENDOR_OF_TABLE = {"DMAR": "intel", "IVRS": "amd"}
# With it, the IOMMU is emulated, and each map must be announced to it.
_CACHING_BIT = {"intel": 1 << 7, "amd": 1 << 26}


class Lines(defaultdict[str, list[str]]):
    """Holds the values of each key."""

    def __init__(self) -> None:
        super().__init__(list)

    def first(self, key: str) -> str:
        return next(iter(self[key]), "")


@dataclass(frozen=True)
class Machine:
    facts: Lines
    devices: dict[str, Lines]

    @property
    def architecture(self) -> str:
        return self.facts.first("architecture")

    @property
    def is_x86(self) -> bool:
        return bool(re.fullmatch(r"x86_64|i\d86", self.architecture))

    @property
    def vendor(self) -> str:
        """Names the vendor of the IOMMU that it has or would have. In a guest, it may not be the CPU's."""
        units = (
            vendor for unit in self.facts["unit"] for name, vendor in _VENDOR_OF_UNIT.items() if name in unit
        )
        tables = (vendor for name, vendor in _VENDOR_OF_TABLE.items() if name in self.facts["table"])
        of_processor = "arm" if self.architecture == "aarch64" else ""
        return (
            next(units, "")
            or next(tables, "")
            or _VENDOR_OF_CPU.get(self.facts.first("cpu_vendor"), of_processor)
        )

    @property
    def firmware_has_iommu(self) -> bool:
        """Whether the firmware describes an IOMMU. Arm's table IORT is there with or without one."""
        return any(name in _VENDOR_OF_TABLE or "mmu" in name for name in self.facts["table"])

    @property
    def is_in_caching_mode(self) -> bool:
        capabilities = self.facts[f"{self.vendor}_capabilities"]
        return any(int(register, 16) & _CACHING_BIT[self.vendor] for register in capabilities)

    @property
    def is_xen_dom0(self) -> bool:
        return self.facts.first("hypervisor") == "xen" and "control_d" in self.facts.first("hypervisor_role")

    @property
    def tells_strict_from_lazy(self) -> bool:
        """Whether its group types tell strict from lazy. Before Linux 5.15, both were DMA."""
        return tuple(map(int, re.findall(r"\d+", self.facts.first("release"))[:2])) >= (5, 15)


def script(root: str = "") -> str:
    """Gives the script that examines a machine, for any POSIX shell. `root` stands for its /."""
    return shell_files.call(__file__, "look.sh", root) + "\n"


def parse(output: str) -> Machine:
    if not output.rstrip().endswith("end"):
        raise LabError(f"its shell did not finish looking: {text.last_lines(output, 1)}")
    machine = Machine(lines := Lines(), {})
    for line in output.splitlines():
        key, _, value = line.partition(" ")
        if key == "device":
            lines = machine.devices[value] = Lines()
        else:
            lines[key].append(value.strip())
    if not machine.facts["release"]:
        raise LabError("it does not run Linux, or /proc is not mounted")
    return machine
