"""Sets how many queues the NIC has (QUEUES), and how many receive descriptors each has (RX_RING)."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from iommulab.hosts.facts import cpu_listing
from iommulab.instruments.controls.base import Answers, Comparisons, Control
from iommulab.instruments.controls.cores import Cores
from iommulab.instruments.controls.mtu import Mtu
from iommulab.model.point import Variable, Variables
from iommulab.parsers import ethtool
from iommulab.support import shell_files, values
from iommulab.support.errors import NotMeasurableError

_MASK_WORD_BITS = 32


@dataclass(frozen=True)
class Queues:
    count: int = 1
    are_combined: bool = True  # otherwise ethtool counts those that receive and those that send apart
    rss: list[int] = field(default_factory=list)  # those that the table names, if the NIC shows one
    senders: dict[int, list[int]] = field(default_factory=dict)  # XPS: each queue's CPUs


def parse(channels: str, rss: str, senders: str) -> Queues:
    counts = ethtool.channels(channels)[1]
    rows = re.findall(r"^\s*\d+:((?: +\d+)+) *$", rss, re.MULTILINE)
    return Queues(
        count=counts.get("combined", 0) + counts.get("rx", 0),
        are_combined=bool(counts.get("combined")),
        rss=sorted({int(queue) for row in rows for queue in row.split()}),
        senders={int(queue): _cpus(mask) for queue, mask in map(str.split, senders.splitlines())},
    )


def spread_senders(count: int, cpus: Sequence[int]) -> dict[int, list[int]]:
    """Gives each queue's CPUs for XPS. A core sends on the queue whose interrupt it handles."""
    return {queue: list(cpus[queue % len(cpus) :: count]) for queue in range(count)}


def set_senders(nic: str, queue: int, cpus: Sequence[int]) -> str:
    bits = sum(1 << cpu for cpu in cpus)
    shifts = reversed(range(0, max(cpus, default=0) + 1, _MASK_WORD_BITS))
    mask = ",".join(f"{(bits >> shift) % 2**_MASK_WORD_BITS:08x}" for shift in shifts)
    return f"echo {mask} >/sys/class/net/{nic}/queues/tx-{queue}/xps_cpus || true"


def _cpus(mask: str) -> list[int]:
    bits = int(mask.replace(",", ""), 16)
    return [cpu for cpu in range(bits.bit_length()) if bits >> cpu & 1]


class QueueCount(Control[int | None, Queues]):
    """Sets the number of queues. None stands for as many as at the boot."""

    name = "queues"
    variables = {"QUEUES": Variable(values.word_or("cores", values.whole_number(1, 4096)))}

    def want(self, variables: Variables) -> int | None:
        asked, limit = variables.get("QUEUES"), self.host.facts.most_queues
        if asked is None:
            return None
        cores = self.host.control(Cores).want(variables)
        count = len(cores) if asked == "cores" else int(asked)
        if count > limit:
            has = "one queue" if limit == 1 else f"at most {limit} queues"
            raise NotMeasurableError(f"{self.host.device_name} has {has}")
        return count

    def questions(self) -> dict[str, str]:
        if self.host.facts.most_queues <= 1:
            return {}
        nic = self.device.interface
        return {
            "channels": f"ethtool -l {nic}",
            "rss": f"[ ! -e /sys/class/net/{nic}/queues/rx-1 ] || ethtool -x {nic} 2>/dev/null || true",
            "senders": shell_files.call(__file__, "list_senders.sh", nic),
        }

    def parse(self, answers: Answers) -> Queues:
        if "channels" not in answers:
            return Queues()
        return parse(answers["channels"], answers["rss"], answers["senders"])

    def comparisons(self) -> Comparisons:
        yield "queues", self.wanted or self.at_boot.count, self.found.count

    def proof(self) -> dict[str, Any]:
        return {"queues": self.found.count, "rss_queues": self.found.rss}

    def prepare(self) -> bool:
        """Changes the queues in a separate round trip, since a refusal is the NIC's limit and no failure."""
        count = self.wanted or self.at_boot.count
        if count == self.found.count:
            return False
        cpus = cpu_listing(self.host.control(Cores).wanted)
        # The driver spreads its RSS table over the new queues, unless someone has set that table.
        counts = f"combined {count}" if self.at_boot.are_combined else f"rx {count} tx {count}"
        change = f"taskset -c {cpus} ethtool -L {self.device.interface} {counts}"
        answers = self.host.shell.query({"refusal": f'said=$({change} 2>&1) || echo "${{said:-refused}}"'})
        refusal = " ".join(answers["refusal"].split())
        if refusal and self.wanted:
            self.host.read()  # a driver that gave up half way may have new interrupts
            raise NotMeasurableError(f"{self.host.device_name} refuses to change its queues: {refusal}")
        return True

    def check_possible(self) -> None:
        if not self.wanted or self.wanted == 1:
            return
        nic, fed = self.host.device_name, self.found.rss
        if not fed:
            raise NotMeasurableError(f"{nic} shows no RSS table, so not every queue may receive")
        if fed != list(range(self.wanted)):
            raise NotMeasurableError(
                f"the RSS table of {nic} does not feed all of its queues; "
                f"'ethtool -X {self.device.interface} default' resets it"
            )


@dataclass(frozen=True)
class Ring:
    rx_ring: int | None  # None for a NIC that shows no size
    largest_rx_ring: int | None


class RxRing(Control[int | None, Ring]):
    """Sets the receive rings' size. None stands for the boot's, which a driver may round for the MTU."""

    name = "rx_ring"
    variables = {"RX_RING": Variable(values.word_or("max", values.whole_number(1, 2**20)))}

    _last_asked: int | None = None

    def want(self, variables: Variables) -> int | None:
        asked, largest = variables.get("RX_RING"), self.at_boot.largest_rx_ring
        if asked is None:
            return None
        if asked == "max":
            return largest or None
        if int(asked) > (largest or 0):
            limit = f"at most {largest} RX descriptors" if largest else "no ring size"
            raise NotMeasurableError(f"{self.host.device_name} takes {limit}")
        return int(asked)

    def questions(self) -> dict[str, str]:
        return {"rings": f"ethtool -g {self.device.interface} 2>/dev/null || true"}

    def parse(self, answers: Answers) -> Ring:
        largest, present = ethtool.rings(answers["rings"])
        return Ring(present.get("rx"), largest.get("rx"))

    def comparisons(self) -> Comparisons:
        if self.wanted:
            yield "RX ring", self.wanted, self.found.rx_ring

    def proof(self) -> dict[str, Any]:
        return {"rx_ring": self.found.rx_ring}

    def restarts(self) -> list[str]:
        size = self.wanted or self.at_boot.rx_ring
        is_new = size != (self._last_asked or self.at_boot.rx_ring)
        self._last_asked = size
        # A driver that rounds its ring up for each MTU would otherwise add that up from point to point.
        must_be_exact = self.wanted or self.host.control(Mtu).restarts()
        if is_new or (must_be_exact and size != self.found.rx_ring):
            return [f"ethtool -G {self.device.interface} rx {size} || true"]
        return []
