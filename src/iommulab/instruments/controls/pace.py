"""Limits the link's rate to PACE_GBPS in both directions. The generator does it, at no cost to the DUT.

A simulated link is made with that rate, so nothing is left to do there.
"""

import re
from typing import Any

from iommulab.instruments.controls.base import Answers, Comparisons, Control
from iommulab.model.point import Variable, Variables
from iommulab.model.reading import Reading
from iommulab.support import values
from iommulab.support.errors import MismatchError
from iommulab_analysis.store.witness import TOLERANCE

# Each way passes through a device of its own, which has the queue. The NIC's own queues stay as they are.
_DEVICES = {"ingress": "iommulab-in", "egress": "iommulab-out"}
_PRIORITY = 49002
# Bits a second, for each way that has its device. None where packets pass that device by.
_Paces = dict[str, int | None]
_RATE = values.word_or("link", values.positive_number(1000))


class Pace(Control[int | None, _Paces]):
    """Shapes the link to a rate in bits a second. None stands for the link's own rate."""

    name = "pace_bps"
    variables = {"PACE_GBPS": Variable(_RATE, also_for=("generator",), neutral="link")}

    def want(self, variables: Variables) -> int | None:
        if self.host.role != "generator" or "PACE_GBPS" not in variables:
            return None
        bits, link = 8 * round(float(variables["PACE_GBPS"]) * 1e9 / 8), self.host.facts.link_bps
        return None if link and link <= bits else bits

    def questions(self) -> dict[str, str]:
        return {
            f"pace_{way}": f"[ ! -e /sys/class/net/{device} ] || "
            f"{{ tc -json qdisc show dev {device}; tc filter show {self._place(way)} || true; }}"
            for way, device in _DEVICES.items()
        }

    def parse(self, answers: Answers) -> _Paces:
        found: _Paces = {}
        for way, device in _DEVICES.items():
            if answer := answers[f"pace_{way}"]:
                rate = re.search(r'"rate": ?(\d+)', answer)
                found[way] = 8 * int(rate[1]) if rate and f"Redirect to device {device}" in answer else None
        return found

    def comparisons(self) -> Comparisons:
        for way in _DEVICES:
            yield f"{way} pace in bit/s", self.wanted, self.found.get(way)

    def proof(self) -> dict[str, Any]:
        return {"pace_bps": self.found.get("egress")}

    def changes(self, has_restarted: bool) -> list[str]:
        if self.found == (dict.fromkeys(_DEVICES, self.wanted) if self.wanted else {}):
            return []
        nic, commands = self.device.interface, []
        for way in self.found:
            commands += [f"tc filter del {self._place(way)} || :", f"ip link del {_DEVICES[way]}"]
        if not self.wanted:
            others = f"$(tc filter show dev {nic} ingress)$(tc filter show dev {nic} egress)"
            return [*commands, f'[ -n "{others}" ] || tc qdisc del dev {nic} clsact || :']
        commands.append(f"tc qdisc add dev {nic} clsact 2>/dev/null || :")
        for way, device in _DEVICES.items():
            commands += [
                f"ip link add {device} up type ifb",
                # The bucket holds two whole TSO packets, or it would cut them up.
                f"tc qdisc add dev {device} root tbf rate {self.wanted}bit burst 160kb latency 20ms",
                f"tc filter add {self._place(way)} matchall action mirred egress redirect dev {device}",
            ]
        return commands

    def check_pass(self, variables: Variables, reading: Reading) -> None:
        if "PACE_GBPS" not in variables:
            return
        bits = float(variables["PACE_GBPS"]) * 1e9
        carried = max(reading.metrics.get(name, 0) for name in ("rx_bps", "tx_bps"))
        if carried > (1 + 2 * TOLERANCE) * bits:
            raise MismatchError("bit/s on the paced link", f"at most {bits:,.0f}", f"{carried:,.0f}")

    def _place(self, way: str) -> str:
        return f"dev {self.device.interface} {way} pref {_PRIORITY}"
