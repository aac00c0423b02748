"""When a pass's load really ran, by the run's monotonic clock and the NIC's counters."""

import itertools
import math
from collections.abc import Mapping

from iommulab.parsers.asked import Asked
from iommulab.support.errors import DisturbedError, ToolError
from iommulab_analysis.store.records import Series

# A period between two samples that has less than this share of the mean rate of packets is idle.
_IDLE_SHARE = 0.02
# iperf2 prints from a thread that sleeps for 16 ms at a time, and a report can wait for two such sleeps.
_LATEST_REPORT_SECONDS = 0.035


def interval(asked: Asked, events: Mapping[str, float]) -> tuple[float, float]:
    """Gives the start and the stop that the scripts announced, if they fit what was asked."""
    for name in ("measure_start", "measure_stop"):
        if name not in events:
            raise ToolError(f"the load never reached EVENT {name}")
    start, stop = events["measure_start"], events["measure_stop"]
    asked.check_seconds("the load", stop - start)
    late = events.get("all_accepted", start) - start
    if late > asked.slack_seconds:
        raise DisturbedError(f"the last of {asked.count} {asked.of_what} began {late:#.2g} s after the first")
    return start, stop


def own_stop(asked: Asked, metrics: Mapping[str, float], start: float, stop: float) -> float:
    """Gives the load's end by iperf2's own time, where ours differs only by the delay of its reports."""
    own = start + metrics.get("longest_stream_s", math.inf) - asked.rest_seconds
    return round(own, 6) if asked.rest_seconds and abs(stop - own) < _LATEST_REPORT_SECONDS else stop


def rate(asked: Asked, payload_bytes: float, seconds: float) -> dict[str, float]:
    """Gives the rate over our interval. The tool's own would count the pause before it, and clock steps."""
    if not asked.bits_per_s:
        return {}
    if 8 * payload_bytes > asked.bits_per_s * (asked.seconds + asked.slack_seconds):
        excess = 8 * payload_bytes / asked.seconds / asked.bits_per_s - 1
        raise DisturbedError(
            f"the load was {excess:.0%} above the {asked.bits_per_s:,} bit/s that were asked for"
        )
    # The senders send for as long as was asked, so a shorter interval is a late word of the start.
    seconds = max(seconds, asked.seconds)
    return {
        "throughput_bps": 8 * payload_bytes / seconds,
        "overrun_percent": 100 * (seconds / asked.seconds - 1),
    }


def steady_events(asked: Asked, start: float, stop: float, host: Series) -> dict[str, float]:
    """Gives the events that bound the part of a load in which all streams send and the NIC is not idle."""
    offered = while_offered(asked, start, host)
    busy = steady_part(asked, offered.get("measure_start", start), stop, host)
    stops = [part["steady_stop"] for part in (offered, busy) if "steady_stop" in part]
    return offered | busy | ({"steady_stop": min(stops)} if stops else {})


def while_offered(asked: Asked, start: float, host: Series) -> dict[str, float]:
    """Gives events for the part of a paced load in which every stream sends.

    The word of its start comes late, and a stream that has timed out ends long after the others.
    """
    carried = [
        (time, received + sent)
        for time, received, sent in zip(host["time_s"], host["rx_bytes"], host["tx_bytes"], strict=True)
        if received is not None and sent is not None
    ]
    if not asked.bits_per_s or not carried or carried[-1][1] <= carried[0][1]:
        return {}
    least = carried[0][1] + _IDLE_SHARE * (carried[-1][1] - carried[0][1])
    before, after = next(
        (early[0], late[0]) for early, late in itertools.pairwise(carried) if late[1] > least
    )
    if after < start:
        # The samples of a quiet NIC can lie further apart than the others.
        period = next((time - after for time, _ in carried if time > after), math.inf)
        began = max(before, after - period)
        return {"measure_start": began, "steady_start": after, "steady_stop": began + asked.seconds}
    return {"steady_stop": start + asked.seconds}


def steady_rate(asked: Asked, metrics: Mapping[str, float]) -> dict[str, float]:
    """Gives a paced load's rate in its steady part: the NIC's, times the share of its bytes that is payload.

    A few bursts more or less cannot take it below the mean until the last stream's end, nor above the offer.
    """
    needed = ("payload_bytes", "throughput_bps", "rx_bps", "tx_bps", "device_bytes")
    if not asked.bits_per_s or not all(metrics.get(name) is not None for name in needed):
        return {}
    payload, mean, received, sent, carried = (metrics[name] for name in needed)
    steady = (received + sent) * payload / carried
    return {"throughput_bps": min(max(steady, mean), 8 * payload / asked.seconds)}


def steady_part(asked: Asked, start: float, stop: float, host: Series) -> dict[str, float]:
    """Gives events that cut idle ends off the interval. Raises ToolError where too little is left."""
    samples = [
        (time, received + sent)
        for time, received, sent in zip(host["time_s"], host["rx_packets"], host["tx_packets"], strict=True)
        if received is not None and sent is not None
    ]
    periods = [
        (began, ended, after - before)
        for (began, before), (ended, after) in itertools.pairwise(samples)
        if ended > start and began < stop
    ]
    if not periods:
        return {}
    least_per_s = _IDLE_SHARE * sum(packets for _, _, packets in periods) / (stop - start)
    busy = [(began, ended) for began, ended, packets in periods if packets > least_per_s * (ended - began)]
    if not busy:
        raise DisturbedError("the test NIC carried no packet while the load was to run")
    first, last = busy[0], busy[-1]
    # Counters that lag, or a load in bursts, can be as quiet at each end as they are in between.
    quiet = max((later[0] - earlier[1] for earlier, later in itertools.pairwise(busy)), default=0)
    unsampled = max(0, periods[0][0] - start) + max(0, stop - periods[-1][1])
    asked.check_seconds("by the NIC's counters, the load", last[1] - first[0] + 2 * quiet + unsampled)
    # The load began somewhere in the first busy period, and ended somewhere in the last.
    steady = {"steady_start": first[1]} if first != periods[0][:2] else {}
    return steady | ({"steady_stop": last[0]} if last != periods[-1][:2] else {})
