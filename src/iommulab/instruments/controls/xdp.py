"""An XDP program that passes every packet, for a driver that uses page_pool only while it has one."""

from pathlib import PurePosixPath
from typing import Any

from iommulab.hosts.facts import LINK_SCRIPT
from iommulab.instruments.controls.base import Answers, Comparisons, Control
from iommulab.instruments.controls.mtu import Mtu
from iommulab.instruments.controls.page_pool import PagePool, is_in_use
from iommulab.instruments.controls.receiver import HALF_PAGE, Receiver
from iommulab.model.point import Variables
from iommulab.parsers import ip_link
from iommulab.support import values
from iommulab.support.errors import NotMeasurableError
from iommulab_analysis.catalogue import drivers


class Xdp(Control[bool, ip_link.Interface]):
    name = "adds_xdp"

    _is_attached = False

    def want(self, variables: Variables) -> bool:
        if variables.get("PAGE_POOL") != "on":
            return False
        if self.host.control(Receiver).want(variables).layout == HALF_PAGE:
            return False  # that layout has page_pool already
        return needs_xdp(self.device.driver.name, self.host.control(Mtu).want(variables), variables)

    def questions(self) -> dict[str, str]:
        return {"link": self.device.show_link()}

    def parse(self, answers: Answers) -> ip_link.Interface:
        return ip_link.parse(answers["link"])

    def comparisons(self) -> Comparisons:
        asked = self.wanted or self.at_boot.has_xdp
        yield "XDP program", values.on_or_off(asked), values.on_or_off(self.found.has_xdp)

    def proof(self) -> dict[str, Any]:
        return {"xdp": self.found.has_xdp}

    def restarts(self) -> list[str]:
        return self.device.restart() if self._is_attached and not self.wanted else []

    def before_restart(self) -> list[str]:
        return [detach_xdp(self.device.interface)] if self._is_attached else []

    def changes(self, has_restarted: bool) -> list[str]:
        # Each restart makes the driver forget its program.
        still_works = self._is_attached and not has_restarted and is_in_use(self.host.control(PagePool).found)
        self._is_attached = self.wanted
        return [attach_xdp(self.device.interface)] if self.wanted and not still_works else []


def needs_xdp(driver: str, mtu: int, variables: Variables) -> bool:
    """Whether the driver needs a program to use page_pool. Raises NotMeasurableError if none would help."""
    largest_mtu = drivers.named(driver).largest_xdp_mtu
    if largest_mtu is None:
        return False
    if mtu > largest_mtu:
        raise NotMeasurableError(f"{driver} bypasses page_pool above MTU {largest_mtu}")
    if variables.get("LRO") == "on":
        raise NotMeasurableError(f"{driver} bypasses page_pool with LRO on")
    return True


def attach_xdp(nic: str) -> str:
    return f"{PurePosixPath(LINK_SCRIPT).with_name('iommulab-xdp-pass')} {nic}"


def detach_xdp(nic: str) -> str:
    return f"ip link set dev {nic} xdpdrv off"
