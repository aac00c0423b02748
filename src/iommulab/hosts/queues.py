"""How many queues a NIC has, which of them RSS feeds, and which cores send on each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from iommulab.support import shell_files

_MASK_WORD_BITS = 32


@dataclass(frozen=True)
class Queues:
    count: int = 1
    are_combined: bool = True  # otherwise ethtool counts those that receive and those that send apart
    rss: list[int] = field(default_factory=list)  # those that the table names, if the NIC shows one
    senders: dict[int, list[int]] = field(default_factory=dict)  # XPS: each queue's CPUs


def most(channels: str) -> int:
    """From `ethtool -l`. A NIC that has no channels to show has one queue."""
    limits = _counts(channels.partition("Current")[0])
    return limits.get("Combined") or limits.get("RX") or 1


def questions(nic: str) -> dict[str, str]:
    folder = f"/sys/class/net/{nic}/queues"
    return {
        "channels": f"ethtool -l {nic}",
        "rss": f"[ ! -e {folder}/rx-1 ] || ethtool -x {nic} 2>/dev/null || true",
        "senders": shell_files.call(__file__, "list_senders.sh", nic),
    }


def parse(channels: str, rss: str, senders: str) -> Queues:
    counts = _counts(channels.partition("Current")[2])
    rows = re.findall(r"^\s*\d+:((?: +\d+)+) *$", rss, re.MULTILINE)
    return Queues(
        count=counts.get("Combined", 0) + counts.get("RX", 0),
        are_combined=bool(counts.get("Combined")),
        rss=sorted({int(queue) for row in rows for queue in row.split()}),
        senders={int(queue): _cpus(mask) for queue, mask in map(str.split, senders.splitlines())},
    )


def change(nic: str, found: Queues, count: int) -> str:
    """The driver spreads its RSS table over the new queues, unless someone has set that table."""
    return f"ethtool -L {nic} " + (f"combined {count}" if found.are_combined else f"rx {count} tx {count}")


def senders(count: int, cpus: Sequence[int]) -> dict[int, list[int]]:
    """A core sends on the queue whose interrupt it has, so that it also frees what it has sent."""
    return {queue: list(cpus[queue % len(cpus) :: count]) for queue in range(count)}


def set_senders(nic: str, queue: int, cpus: Sequence[int]) -> str:
    bits = sum(1 << cpu for cpu in cpus)
    shifts = reversed(range(0, max(cpus, default=0) + 1, _MASK_WORD_BITS))
    mask = ",".join(f"{(bits >> shift) % 2**_MASK_WORD_BITS:08x}" for shift in shifts)
    return f"echo {mask} >/sys/class/net/{nic}/queues/tx-{queue}/xps_cpus || true"


def _cpus(mask: str) -> list[int]:
    bits = int(mask.replace(",", ""), 16)
    return [cpu for cpu in range(bits.bit_length()) if bits >> cpu & 1]


def _counts(part: str) -> dict[str, int]:
    return {kind: int(count) for kind, count in re.findall(r"^(RX|Combined):\s+(\d+)", part, re.MULTILINE)}
