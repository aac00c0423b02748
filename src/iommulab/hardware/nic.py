"""A network interface as the device under test."""

from dataclasses import dataclass

from iommulab.hardware.device import Device
from iommulab.support import shell_files

_CARRIER_SECONDS = 30


@dataclass(frozen=True)
class Nic(Device):
    interface: str
    mac: str

    def names_in_log(self) -> list[str]:
        return [self.pci, self.interface]

    def await_ready(self) -> str:
        return shell_files.call(__file__, "await_carrier.sh", self.interface, _CARRIER_SECONDS)

    def for_scripts(self) -> dict[str, str]:
        return {"ifname": self.interface, "mac": self.mac, "pci": self.pci}

    def show_link(self) -> str:
        """Prints what `parsers.ip_link` reads."""
        return f"ip -json -details -statistics address show dev {self.interface}"

    def restart(self) -> list[str]:
        return [f"ip link set dev {self.interface} {state}" for state in ("down", "up")]
