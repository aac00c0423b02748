"""Holds a run against what its device counted and logged. New runs and stored ones get the same checks."""

import re
from collections.abc import Iterable, Mapping, Sequence

TOLERANCE = 0.05
# The words of Linux's watchdog for all NICs, and of the drivers of NVMe, vmxnet3, Intel, mlx5 and bnxt.
_TIMEOUT_OR_RESET = re.compile(
    r"NETDEV WATCHDOG|QID \d+ timeout|will reset|tx[ _]timeout|tx hang|unit hang|reset adapter"
    r"|(initiating|firmware|fw) reset",
    re.IGNORECASE,
)


def device_fault(kernel_warnings: Iterable[str], names: Sequence[str]) -> str:
    """Says why the device's load is in doubt, if it is. Without `names`, any device's warning counts."""
    for line in filter(_TIMEOUT_OR_RESET.search, kernel_warnings):
        if not names or any(re.search(rf"\b{re.escape(name)}\b", line) for name in names):
            return f"the test device timed out or was reset: {line}"
    return ""


def disagreement(metrics: Mapping[str, float], seconds: object) -> str:
    """Says why the tool cannot be believed, or nothing. `seconds` is the point's DURATION, if it has one."""
    payload, carried = metrics.get("payload_bytes"), metrics.get("device_bytes")
    if payload is None:
        return ""  # its traffic is not the link's
    if carried is not None and payload > (1 + TOLERANCE) * carried:
        return _excess("bytes", payload, carried, device="disk" if "ios" in metrics else "NIC")
    return _of_rates(metrics, payload, seconds) or _of_transactions(metrics)


def _of_transactions(metrics: Mapping[str, float]) -> str:
    """Compares totals, which need no allowance for the ends of a short load."""
    transactions, packets = metrics.get("transactions", 0), metrics.get("device_rx_packets")
    if packets is not None and transactions > (1 + TOLERANCE) * packets:
        return _excess("transactions", transactions, packets, "received packets")
    return ""


def _of_rates(metrics: Mapping[str, float], payload: float, seconds: object) -> str:
    if (
        not (sampled := metrics.get("sampled_s"))
        or not {"rx_bps", "tx_bps", "rx_packets_per_s"} <= metrics.keys()
    ):
        return ""
    if throughput := metrics.get("throughput_bps"):
        seconds = 8 * payload / throughput
    if not isinstance(seconds, int | float) or seconds <= 0:
        return ""
    # The samples miss the ends of the load, which may have run up to twice as fast, or they hold idle time.
    most = (1 + TOLERANCE) * (1 + abs(1 - sampled / seconds))
    bits, packets = metrics["rx_bps"] + metrics["tx_bps"], metrics["rx_packets_per_s"]
    if throughput and throughput > most * bits:
        return _excess("bits a second", throughput, bits)
    if (transactions := metrics.get("transactions_per_s", 0)) > most * packets:
        return _excess("transactions a second", transactions, packets, "received packets")
    return ""


def _excess(unit: str, reported: float, counted: float, counted_unit: str = "", device: str = "NIC") -> str:
    by = f"{reported / counted - 1:.0%} more than" if counted else "against"
    return (
        f"the tool reports {reported:,.0f} {unit}, {by} the {device}'s {counted:,.0f} {counted_unit}".strip()
    )
