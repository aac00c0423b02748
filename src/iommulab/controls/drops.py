"""DROP_PERCENT: losses induced on the DUT's receive path, and their proof by the sender's retransmissions."""

from collections.abc import Mapping

from iommulab.controls.state import State
from iommulab.measure.judge import Reading
from iommulab.model.variables import Variables
from iommulab.parsers import tc
from iommulab.support.errors import MismatchError

# Fewer can be chance, or lost ACKs, which are never sent again.
_TELLING_COUNT = 20


def one_in(variables: Variables) -> int | None:
    percent = float(variables.get("DROP_PERCENT", 0))
    return round(100 / percent) if percent else None


def changes(nic: str, state: State, wanted: int | None) -> list[str]:
    if wanted == (state.dropper.one_in if state.dropper else None):
        return []
    commands = [f"tc filter del {tc.place(nic)}"] if state.dropper else []
    if not wanted:
        return [
            *commands,
            f'[ -n "$(tc filter show dev {nic} ingress)" ] || tc qdisc del dev {nic} ingress || :',
        ]
    return [
        *commands,
        f"tc qdisc add dev {nic} ingress 2>/dev/null || :",
        f"tc filter add {tc.place(nic)} protocol ip matchall action gact pass random netrand drop {wanted}",
    ]


def reading(before: Mapping[str, State], after: Mapping[str, State]) -> Reading:
    """Over all passes of a run. The states are by role."""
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
