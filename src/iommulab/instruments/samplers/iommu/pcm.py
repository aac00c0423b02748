"""Reads IOTLB counts from pcm-iio, for the IIO stack that the NIC is on."""

import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from iommulab.instruments.samplers.iommu.sampling import Counter, Sample
from iommulab.parsers import pcm_iio
from iommulab.support.errors import ToolError

# The stack's inbound bytes for each byte of payload. Headers can outweigh a small request.
_LEAST_TRAFFIC, _MOST_TRAFFIC = 0.7, 8
# Before Ice Lake, and since.
_WALK_READS = ("VT-d Mem Read", "IOMMU Mem Access")

_Stack = Mapping[str, Any]


class PcmCounter(Counter):
    source = "pcm-iio"
    extrapolates = True

    def __init__(self, program: str, path: Collection[str], has_root_ports: bool) -> None:
        """Builds the command. `path` has the PCI addresses from the root port to the NIC."""
        self._path = set(path)
        # Before release 202207, only the table names devices.
        self.command = f"{shlex.quote(program)} 1.0{' -csv -root-port' if has_root_ports else ''}"

    def starts_sample(self, line: str) -> bool:
        return bool(re.search(r"(^|,)Socket,|^\s*Socket0\s*$", line))

    def counts(self, samples: Sequence[Sample], payload_bytes: float | None = None) -> list[dict[str, float]]:
        timed = [(pcm_iio.parse(sample.text)["stacks"], sample.ended - sample.began) for sample in samples]
        inbound = defaultdict[str, float](float)
        for stacks, seconds in timed:
            for stack in stacks:
                inbound[_name(stack)] += seconds * _inbound_per_s(stack)
        candidates = self._candidates(timed[0][0])
        # A trial has no traffic to tell them apart, and shows only that the tool counts.
        name = _carrier(candidates, inbound, payload_bytes) if payload_bytes else candidates[0]
        return [_counts(name, stacks, seconds) for stacks, seconds in timed]

    def _candidates(self, stacks: Sequence[_Stack]) -> list[str]:
        """Names the stacks that show the NIC or its root port, or else those that show no device at all."""
        # pcm-iio leaves out a root port's PCI domain, which then reads as 0000.
        addresses = self._path | {f"0000:{address.partition(':')[2]}" for address in self._path}
        showing = [stack for stack in stacks if addresses.intersection(stack["devices"])]
        if not (found := showing or [stack for stack in stacks if not stack["devices"]]):
            raise ToolError("pcm-iio shows the NIC or its root port on 0 stacks")
        return list(map(_name, found))


def _carrier(candidates: Sequence[str], inbound: Mapping[str, float], payload_bytes: float) -> str:
    """Picks the one candidate that moved the workload's bytes."""
    shares = {name: inbound[name] / payload_bytes for name in candidates}
    fitting = [name for name, share in shares.items() if _LEAST_TRAFFIC <= share <= _MOST_TRAFFIC]
    if len(fitting) > 1:
        raise ToolError(f"{' and '.join(fitting)} each moved enough bytes to be the NIC's stack")
    if not fitting:
        likeliest = max(shares, key=shares.__getitem__)
        raise ToolError(
            f"{likeliest}, which {'has' if len(shares) == 1 else 'may have'} the NIC, "
            f"moved {shares[likeliest]:.2g} times the workload's bytes; "
            f"the busiest was {max(inbound, key=inbound.__getitem__)}"
        )
    return fitting[0]


def _counts(name: str, stacks: Sequence[_Stack], seconds: float) -> dict[str, float]:
    matching = [stack for stack in stacks if _name(stack) == name]
    if len(matching) != 1:
        raise ToolError(f"a sample of pcm-iio has {name} {len(matching)} times")
    events = matching[0]["stack_events_per_s"]
    misses = events["IOTLB Miss"]
    # Its events are counted one after another, so a changing load can make this negative.
    hits = events["IOTLB Hit"] if "IOTLB Hit" in events else max(0, events["IOTLB Lookup"] - misses)
    found = {"misses": misses * seconds, "hits": hits * seconds}
    for heading in events.keys() & _WALK_READS:
        found["walk_reads"] = events[heading] * seconds
    return found


def _name(stack: _Stack) -> str:
    return f"{stack['stack']} of socket {stack['socket']}"


def _inbound_per_s(stack: _Stack) -> float:
    parts = stack["parts_bytes_per_s"]
    return float(sum(rate for part in parts for name, rate in part.items() if name.startswith("IB")))
