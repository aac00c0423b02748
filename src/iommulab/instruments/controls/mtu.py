"""Sets the test link's MTU."""

from typing import Any

from iommulab.instruments.controls.base import Answers, Comparisons, Control
from iommulab.model.point import Variable, Variables
from iommulab.model.roles import ROLES
from iommulab.parsers import ip_link
from iommulab.support import values
from iommulab.support.errors import NotMeasurableError


class Mtu(Control[int, ip_link.Interface]):
    name = "mtu"
    variables = {"MTU": Variable(values.whole_number(68, 65535), also_for=ROLES)}

    def want(self, variables: Variables) -> int:
        mtu = int(variables.get("MTU", self.at_boot.mtu))
        least, most = self.at_boot.mtu_range
        if not least <= mtu <= most:
            raise NotMeasurableError(f"{self.host.device_name} takes MTUs from {least} to {most}")
        return mtu

    def questions(self) -> dict[str, str]:
        return {"link": self.device.show_link()}

    def parse(self, answers: Answers) -> ip_link.Interface:
        return ip_link.parse(answers["link"])

    def comparisons(self) -> Comparisons:
        yield "MTU", self.wanted, self.found.mtu

    def proof(self) -> dict[str, Any]:
        return {"mtu": self.found.mtu}

    def restarts(self) -> list[str]:
        if self.found.mtu == self.wanted:
            return []
        return [f"ip link set dev {self.device.interface} mtu {self.wanted}"]
