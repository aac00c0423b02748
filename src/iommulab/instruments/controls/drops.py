"""Drops DROP_PERCENT of the DUT's received packets, and proves it by the sender's retransmissions."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from iommulab.instruments.controls.base import Answers, Comparisons, Control
from iommulab.model.point import Variable, Variables
from iommulab.model.reading import Reading
from iommulab.parsers import ip_link
from iommulab.support import values
from iommulab.support.errors import MismatchError
from iommulab_analysis.store.records import Value

# A priority of our own, so that other filters are left alone.
_PRIORITY = 49001
# Fewer can be chance, or lost ACKs, which are never sent again.
_TELLING_COUNT = 20


@dataclass(frozen=True)
class Dropper:
    one_in: int
    dropped: int


@dataclass(frozen=True)
class Losses:
    dropper: Dropper | None
    tcp: dict[str, int]
    mtu: int
    received_bytes: int


def _drop_percent(value: object) -> Value:
    if re.fullmatch(r"0+(\.0*)?", str(value).strip()):
        return 0
    # tc drops one packet in n, up to 10,000.
    percent = values.positive_number(50)(value)
    if percent < 0.01:
        raise ValueError("it must be 0, or from 0.01 to 50")
    return percent


class Drops(Control[int | None, Losses]):
    """Sets a tc filter that drops one packet in so many. None stands for no drops."""

    name = "drop_one_in"
    variables = {"DROP_PERCENT": Variable(_drop_percent)}

    def want(self, variables: Variables) -> int | None:
        percent = float(variables.get("DROP_PERCENT", 0))
        return round(100 / percent) if percent else None

    def questions(self) -> dict[str, str]:
        return {
            "link": self.device.show_link(),
            "dropper": f"tc -statistics filter show {self._place()} 2>/dev/null || true",
            "tcp": 'while read -r key values; do [ $key != Tcp: ] || echo "$values"; done </proc/net/snmp',
        }

    def parse(self, answers: Answers) -> Losses:
        names, counts = (line.split() for line in answers["tcp"].splitlines())
        tcp, interface = dict(zip(names, map(int, counts), strict=True)), ip_link.parse(answers["link"])
        match = re.search(r"netrand drop val (\d+).*?\(dropped (\d+)", answers["dropper"], re.DOTALL)
        dropper = Dropper(int(match[1]), int(match[2])) if match else None
        return Losses(dropper, tcp, interface.mtu, interface.received_bytes)

    def comparisons(self) -> Comparisons:
        yield "packets for each induced drop", self.wanted, self.proof()["drop_one_in"]

    def proof(self) -> dict[str, Any]:
        return {"drop_one_in": self.found.dropper.one_in if self.found.dropper else None}

    def changes(self, has_restarted: bool) -> list[str]:
        if self.wanted == self.proof()["drop_one_in"]:
            return []
        nic = self.device.interface
        commands = [f"tc filter del {self._place()}"] if self.found.dropper else []
        if not self.wanted:
            remove_queue = (
                f'[ -n "$(tc filter show dev {nic} ingress)" ] || tc qdisc del dev {nic} ingress || :'
            )
            return [*commands, remove_queue]
        action = f"gact pass random netrand drop {self.wanted}"
        return [
            *commands,
            f"tc qdisc add dev {nic} ingress 2>/dev/null || :",
            f"tc filter add {self._place()} protocol ip matchall action {action}",
        ]

    def reading(
        self, variables: Variables, before: Mapping[str, Losses], after: Mapping[str, Losses]
    ) -> Reading:
        return reading(before, after) if "DROP_PERCENT" in variables else Reading()

    def _place(self) -> str:
        return f"dev {self.device.interface} ingress pref {_PRIORITY}"


def reading(before: Mapping[str, Losses], after: Mapping[str, Losses]) -> Reading:
    """Computes the drops and retransmissions between two read-backs of each role."""
    sent, again = (
        after["generator"].tcp[name] - before["generator"].tcp[name] for name in ("OutSegs", "RetransSegs")
    )
    first, last = before["dut"].dropper, after["dut"].dropper
    dropped = last.dropped - first.dropped if first and last else 0
    received = after["dut"].received_bytes - before["dut"].received_bytes
    carries_tcp_data = received > 2**20 and sent * after["dut"].mtu > received / 2
    if carries_tcp_data and dropped >= _TELLING_COUNT and again < dropped / 2:
        raise MismatchError("retransmissions", f"about one for each of {dropped} induced drops", again)
    # The filter sees what GRO has merged: at most 64 KiB at a time.
    if last and not dropped and received / 2**16 / last.one_in >= _TELLING_COUNT:
        raise MismatchError("induced drops", f"one in {last.one_in} packets", f"none in {received} bytes")
    metrics = {"induced_drops": dropped, "tcp_retransmits": again}
    return Reading(metrics | ({"tcp_retransmit_percent": 100 * again / sent} if sent else {}))
