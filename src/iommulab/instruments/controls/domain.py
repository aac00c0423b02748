"""What no run may change: the boot, and the mode and designs of the device's IOMMU domain."""

from dataclasses import dataclass
from typing import Any

from iommulab.instruments.controls.base import Answers, Comparisons, Control
from iommulab.model.devices import Device
from iommulab.model.point import Variables


@dataclass(frozen=True)
class Booted:
    boot_id: str
    group_type: str
    lab_report: dict[str, str]  # the designs and parameters in force; empty in mainline's modes
    kernel_warnings: list[str]


class Domain(Control[None, Booted]):
    name = "domain"
    device_kind = Device

    def want(self, variables: Variables) -> None:
        return None

    def questions(self) -> dict[str, str]:
        group = self.device.group_folder
        return {
            "boot_id": "show /proc/sys/kernel/random/boot_id",
            "group": f"if [ -e {group} ]; then show {group}/type; else echo none; fi",
            "lab": f"{self.device.enter_lab_domain()} && cat variant || true",
            "warnings": "dmesg --level emerg,alert,crit,err,warn",
        }

    def parse(self, answers: Answers) -> Booted:
        report = dict(line.split() for line in answers["lab"].splitlines())
        return Booted(answers["boot_id"], answers["group"], report, answers["warnings"].splitlines())

    def comparisons(self) -> Comparisons:
        yield "boot", self.host.facts.boot_id, self.found.boot_id
        yield "IOMMU group type", self.at_boot.group_type, self.found.group_type
        yield "DMA designs", self.at_boot.lab_report, self.found.lab_report

    def proof(self) -> dict[str, Any]:
        return {"iommu_group_type": self.found.group_type}
