"""Where each driver counts the packets that its NIC could not receive. Read from Linux 6.12's source."""

import re
from dataclasses import dataclass

USUAL = ("rx_dropped", "rx_missed_errors")


@dataclass(frozen=True)
class _Sources:
    statistics: tuple[str, ...] = USUAL  # the interface's, which add up
    # Patterns of names in `ethtool -S`, for drops that those lack. They may overlap, so the greatest stands.
    own: tuple[str, ...] = ()


# counters/host.npf reads what these drivers need.
_SOURCES = {
    # rx_out_of_buffer is among the interface's statistics already.
    "mlx5_core": _Sources(own=("rx_discards_phy",)),
    # The port's count is meant to be rx_missed_errors, but ice_get_stats64 does not pass that on.
    "ice": _Sources(("rx_dropped",), (r"rx_dropped\.nic",)),
    # The rings' rx_discards are rx_missed_errors. These are the port's.
    "bnxt_en": _Sources(own=("rx_stat_discard", r"rx_discard_packets_cos\d")),
    # Its rx_discards and rx_brb_discard.
    "bnx2x": _Sources(("rx_dropped", "rx_fifo_errors", "rx_over_errors")),
    # rx_fifo_errors holds rx_missed_errors and each queue's drops.
    "igb": _Sources(("rx_dropped", "rx_fifo_errors")),
    "vmxnet3": _Sources(own=("pkts rx OOB",)),
}


@dataclass(frozen=True)
class Drops:
    statistics: tuple[str, ...]
    own: int | None = None  # over the sampler's whole life; None for a driver that needs no such count
    is_whole: bool = True


def parse(output: str) -> Drops:
    """From the host sampler's lines `driver NAME`, `before COUNTER: N` and `after COUNTER: N`."""
    driver = re.search(r"^driver (\S+)$", output, re.MULTILINE)
    sources = _SOURCES.get(driver[1] if driver else "", _Sources())
    grown = []
    for pattern in sources.own:
        before, after = (
            [int(count) for count in re.findall(rf"^{when} {pattern}: (\d+)\n", output, re.MULTILINE)]
            for when in ("before", "after")
        )
        if len(before) != len(after) or sum(after) < sum(before):
            return Drops(sources.statistics, is_whole=False)
        if before:  # a virtual function has no port's counters
            grown.append(sum(after) - sum(before))
    return Drops(sources.statistics, max(grown, default=None))
