"""A PCI function under test, of whatever kind, with its IOMMU group and domain."""

from dataclasses import dataclass

from iommulab.hardware.drivers import Driver

LAB_FOLDER = "/sys/kernel/debug/iommu_lab"


@dataclass(frozen=True)
class Device:
    """Its methods give commands for the host's root shell."""

    pci: str
    driver: Driver

    @property
    def group_folder(self) -> str:
        return f"/sys/bus/pci/devices/{self.pci}/iommu_group"

    def enter_lab_domain(self) -> str:
        """Changes to the folder of the device's domain, or fails where the lab kernel has none."""
        return f"{{ cd -P {self.group_folder} && cd {LAB_FOLDER}/${{PWD##*/}}; }} 2>/dev/null"

    def names_in_log(self) -> list[str]:
        """What the kernel's messages call it."""
        return [self.pci]

    def await_ready(self) -> str:
        """Waits until the device works again after a change."""
        return "true"

    def for_scripts(self) -> dict[str, str]:
        """The names by which an experiment's scripts find it, as NIC 0 of its host."""
        return {"ifname": "", "mac": "", "pci": self.pci}

    def script_variables(self) -> dict[str, str]:
        return {}
