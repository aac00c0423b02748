"""A search for the highest offered rate that arrives without loss."""

import math
from collections.abc import Callable
from dataclasses import replace

from iommulab.model.point import Variables
from iommulab.model.reading import Reading
from iommulab.planning.plan import KNEE_PROBES
from iommulab.support.errors import LabError

# TCP sends again what is dropped, so loss shows as throughput that falls short of the offer.
_LEAST_DELIVERED = 0.98
_PRECISION = 1.02
_FIRST_STEP_UP = 1.1
_USUAL_MTU = 1500
_HEADER_BYTES = 52  # of IPv4, and of TCP with timestamps
_FRAMING_BYTES = 38  # Ethernet's preamble, header, checksum and gap


def search(probe: Callable[[float], Reading], variables: Variables, link_bps: float) -> Reading:
    """Finds the knee, and returns its pass with `knee_bps` and each probe's rates. `probe` runs a pass."""
    lossless: dict[float, Reading] = {}
    lossy: dict[float, float] = {}  # the RATE that arrived
    probes: dict[str, list[float]] = {"offered_bps": [], "throughput_bps": []}
    of_link = _rate_of_link(variables, link_bps)
    rate: float | None = min(float(variables["RATE"]), of_link)
    while rate and len(probes["offered_bps"]) < KNEE_PROBES:
        reading, offered = probe(rate), link_bps * rate / 100
        if not (throughput := reading.metrics.get("throughput_bps")):
            raise LabError("FIND_KNEE needs a workload that reports its throughput")
        probes["offered_bps"].append(offered)
        probes["throughput_bps"].append(throughput)
        if throughput >= _LEAST_DELIVERED * offered:
            lossless[rate] = reading
        else:
            lossy[rate] = 100 * throughput / link_bps
        rate = _next_rate(list(lossless), lossy)
    if not lossless:
        raise LabError(f"none of {KNEE_PROBES} offered rates arrived whole, down to RATE={min(lossy):g}")
    best = max(lossless)
    found = replace(lossless[best], series={"knee_probes": probes})
    found.add({"knee_bps": link_bps * best / 100, "offered_bps": link_bps * best / 100})
    if not lossy:
        limit = ", which is all that the link carries" if best == of_link else ""
        found.proof["knee"] = f"nothing was lost at RATE={best:g}{limit}, so the knee may lie higher"
    return found


def _rate_of_link(variables: Variables, link_bps: float) -> float:
    """Gives the RATE of TCP payload that fills the link. With a RATE over 100, the link has no limit."""
    line_bps = link_bps if float(variables["RATE"]) <= 100 else math.inf
    line_bps = min(line_bps, 1e9 * float(variables.get("PACE_GBPS", math.inf)))
    mtu = int(variables.get("MTU", _USUAL_MTU))
    return _rounded(100 * line_bps / link_bps * (mtu - _HEADER_BYTES) / (mtu + _FRAMING_BYTES))


def _next_rate(lossless: list[float], lossy: dict[float, float]) -> float | None:
    """Chooses the next RATE to probe, or None once the knee is known."""
    if not lossy:
        return None
    high = min(lossy)
    if not lossless:
        # What arrives under overload is near the knee. Each miss goes further below it.
        return _rounded(lossy[high] * 0.97 ** (len(lossy) ** 2))
    low = max(lossless)
    if high / low <= _PRECISION:
        return None
    middle = math.sqrt(low * high)
    return _rounded(min(middle, _FIRST_STEP_UP * low) if len(lossless) == 1 else middle)


def _rounded(rate: float) -> float:
    return float(f"{rate:.4g}")
