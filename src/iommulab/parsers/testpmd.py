"""Parses dpdk-testpmd's forward statistics, and the rates that --stats-period prints."""

import re
import statistics
from typing import Any

from iommulab.support import text
from iommulab.support.errors import NotMeasurableError, ToolError

_ACCUMULATED = re.compile(r"Accumulated forward statistics for all ports\++\s(.*?)\+{10}", re.DOTALL)
_PERIOD = re.compile(
    r"NIC statistics for port (\d+)\s[^#]*#+[^#]*?TX-bytes:\s+(\d+)[^#]*?Tx-pps:\s+(\d+)\s+Tx-bps:\s+(\d+)\s"
)
_FORWARDED_QUEUE = re.compile(r"^[ \t]*RX P=(\d+)/Q=(\d+) ", re.MULTILINE)
_QUEUE_TOTAL = re.compile(r"Forward Stats for RX Port=\s*(\d+)/Queue=\s*(\d+) .*\s+RX-packets:\s+(\d+)")
_TOO_MANY_QUEUES = re.compile(r"input [rt]xq \((\d+)\) can't be greater than max_[rt]x_queues \((\d+)\)")


def parse(output: str) -> dict[str, Any]:
    # Each port's totals come first, and must not be added to these.
    blocks = _ACCUMULATED.findall(output)
    if not blocks:
        raise ToolError(f"testpmd printed no forward statistics: {text.last_lines(output, 2)}")
    if len(blocks) > 1:
        raise ToolError("the output holds more than one testpmd run")
    report: dict[str, Any] = {}
    for name in ("RX-packets", "RX-dropped", "TX-packets", "TX-dropped"):
        if not (total := re.search(rf"{name}:\s+(\d+)", blocks[0])):
            raise ToolError(f"testpmd printed no {name}")
        report[name.lower().replace("-", "_")] = int(total[1])

    periods = [tuple(map(int, period)) for period in _PERIOD.findall(output)]
    if len({port for port, *_ in periods}) > 1:
        periods = []  # rates are given for one port only
    peak = max((packets for _, _, packets, _ in periods), default=0)
    # The load began in the first of the busy periods, and ended in the last.
    loaded = [(packets, bits) for _, _, packets, bits in periods if packets > peak / 10][1:-1]
    return report | {
        "rx_packets_by_queue": _by_queue(output, report["rx_packets"]),
        "tx_bytes": periods[-1][1] if periods else None,
        "packets_per_s": statistics.median(packets for packets, _ in loaded) if loaded else None,
        "bits_per_s": statistics.median(bits for _, bits in loaded) if loaded else None,
    }


def _by_queue(output: str, received: int) -> dict[str, int]:
    """Gives the packets of each `port/queue`. testpmd prints none for an idle queue, or a port's only one."""
    queues = {f"{port}/{queue}": 0 for port, queue in _FORWARDED_QUEUE.findall(output)}
    totals = {f"{port}/{queue}": int(count) for port, queue, count in _QUEUE_TOTAL.findall(output)}
    if len(queues) == 1:
        return dict.fromkeys(queues, received)
    return queues | totals if totals else {}


def _spread(by_queue: dict[str, int]) -> dict[str, float]:
    if not by_queue:
        return {}
    if idle := [name for name, count in by_queue.items() if not count]:
        raise ToolError(
            f"{len(idle)} of testpmd's {len(by_queue)} queues had no packet (port/queue {', '.join(idle)}): "
            "the NIC did not spread the load"
        )
    counts = by_queue.values()
    return {"forwarding_queues": len(counts), "least_queue_percent": 100 * min(counts) / sum(counts)}


def metrics(output: str) -> dict[str, float]:
    if refusal := _TOO_MANY_QUEUES.search(output):
        raise NotMeasurableError(
            f"{refusal[1]} forwarders need a queue each, and the NIC has {refusal[2]}; lower FORWARDERS"
        )
    report = parse(output)
    if not report["tx_packets"]:
        raise ToolError(f"testpmd sent nothing, and received {report['rx_packets']} packets")
    if report["packets_per_s"] is None:
        raise ToolError("testpmd gave no rate: it needs --stats-period, and three periods of load")
    return {
        "throughput_bps": report["bits_per_s"],
        "forwarded_packets_per_s": report["packets_per_s"],
        "payload_bytes": report["tx_bytes"],
    } | _spread(report["rx_packets_by_queue"])
