"""Turns what a point's scripts printed into metrics, or into the reason why there are none.

NPF reports success after a failed script, a timeout or no result at all, so each run is judged here.
"""

import math
import re
from collections.abc import Collection, Container
from dataclasses import dataclass, field

from iommulab.model.variables import Variables
from iommulab.npf.messages import Execution, Output
from iommulab.parsers import WORKLOAD_METRICS, dma_sampler, host_sampler, nic_drops, result_lines, samples
from iommulab.parsers.samples import Sample
from iommulab.support.errors import LabError, MismatchError
from iommulab.testbeds.base import IotlbCounts
from iommulab_analysis.records import Series

_ETHERNET_OVERHEAD = 22  # header, VLAN tag and checksum
_MIB = 2**20
TOO_SHORT = "the measured interval holds fewer than two samples"


@dataclass
class Reading:
    metrics: dict[str, float] = field(default_factory=dict)
    unmeasured: dict[str, str] = field(default_factory=dict)
    series: dict[str, Series] = field(default_factory=dict)
    tools: list[str] = field(default_factory=list)  # whose parsers gave the workload's metrics

    def add(self, metrics: dict[str, float]) -> None:
        if twice := self.metrics.keys() & metrics.keys():
            raise LabError(f"two sources report the metric {min(twice)}; rename the RESULT")
        self.metrics |= metrics

    def merge(self, other: "Reading") -> None:
        self.add(other.metrics)
        self.unmeasured |= other.unmeasured
        self.series.update(other.series)


def read(execution: Execution, cpus: Collection[int], summed_results: Container[str] | bool) -> Reading:
    if execution.failure:
        raise LabError(execution.failure)
    printed = "\n".join(_whole_lines(output) for output in execution.outputs)
    results = result_lines.parse(printed, summed_results)
    reading = Reading(results.metrics, series={f"result:{name}": s for name, s in results.series.items()})
    for output in execution.outputs:
        chosen = re.match(r"TOOL (\w+)\n", output.stdout)
        if (tool := chosen[1] if chosen else output.name) in WORKLOAD_METRICS:
            reading.add(WORKLOAD_METRICS[tool](f"{output.stdout}\n{output.stderr}"))
            reading.tools.append(tool)
    if not reading.metrics and not reading.series:
        raise LabError("no script printed a result")
    for output in execution.outputs:
        if output.name in (host_sampler.NAME, dma_sampler.NAME) and output.exit_status is not None:
            raise LabError(f"the {output.name.replace('-', ' ')} ended before the workload")
        if output.name == host_sampler.NAME:
            _add_host_samples(reading, output, execution.events, cpus)
        elif output.name == dma_sampler.NAME:
            _add_dma_samples(reading, output, execution.events)
    return reading


def _whole_lines(output: Output) -> str:
    """A script that we ended may have been cut off in the middle of a number."""
    return output.stdout if output.exit_status is not None else output.stdout.rpartition("\n")[0]


def measured(taken: list[Sample], events: dict[str, float]) -> list[Sample]:
    start, stop = events.get("measure_start", 0), events.get("measure_stop", math.inf)
    return [sample for sample, time in zip(taken, samples.times(taken), strict=True) if start <= time <= stop]


def _add_dma_samples(reading: Reading, output: Output, events: dict[str, float]) -> None:
    taken = samples.parse(output.stdout, output.line_times)
    if not taken:
        reading.unmeasured["dma_maps"] = "only the lab kernel's own variants have these counters"
        return
    reading.series["dma"] = samples.series(taken)
    reading.add(dma_sampler.metrics(measured(taken, events), taken[-1], dma_sampler.designs(output.stdout)))
    if "dma_maps" not in reading.metrics:
        reading.unmeasured["dma_maps"] = TOO_SHORT


def _add_host_samples(
    reading: Reading, output: Output, events: dict[str, float], cpus: Collection[int]
) -> None:
    taken = host_sampler.parse(output.stdout, output.line_times, cpus)
    reading.series["host"] = host_sampler.series(taken)
    within, drops = measured(taken, events), nic_drops.parse(output.stdout)
    found = host_sampler.metrics(within, drops.statistics)
    if not drops.is_whole:
        found.pop("rx_drops_per_s", None)
        reading.unmeasured["rx_drops_per_s"] = "the driver's own count was reset, or not read at the end"
    elif drops.own is not None and "rx_drops_per_s" in found:
        found["rx_driver_drops"] = drops.own
        found["rx_drops_per_s"] += host_sampler.rate_within(within, taken, drops.own)
    reading.add(found)
    if "cpu_percent" not in reading.metrics:
        reading.unmeasured["cpu_percent"] = TOO_SHORT
    elif "iommu_pages" not in reading.metrics:
        reading.unmeasured["iommu_pages"] = "this kernel has no nr_iommu_pages"


def check_frame_sizes(reading: Reading, variables: Variables, mtu: int) -> None:
    """A NIC can report an offload as off and still pass merged frames."""
    for offload, way in (("LRO", "rx"), ("TSO", "tx")):
        # Bytes and packets are read a moment apart. The run's ends are quiet, unlike the measured interval's.
        host = reading.series.get("host", {})
        moved, packets = (_growth(host.get(f"{way}_{unit}", [])) for unit in ("bytes", "packets"))
        size = moved / packets if packets else 0
        if variables.get(offload) == "off" and size > 1.25 * (mtu + _ETHERNET_OVERHEAD):
            raise MismatchError(
                f"{way} frames with {offload} off", f"at most MTU {mtu}", f"a mean of {size:.0f} bytes"
            )


def _growth(counter: list[int | None]) -> int:
    known = [count for count in counter if count is not None]
    return known[-1] - known[0] if known else 0


def iotlb_metrics(counts: IotlbCounts, traced: Reading) -> Reading:
    """Counts for each MiB that the traced pass itself moved."""
    totals = dict(counts.totals)
    huge, translations = totals.pop("huge_translations", None), totals["misses"] + totals.get("hits", 0)
    reading = Reading({f"iotlb_{kind}": total for kind, total in totals.items()})
    if huge is not None and translations:
        reading.metrics["huge_translations_percent"] = 100 * huge / translations
    payload = traced.metrics.get("payload_bytes")
    for kind, total in totals.items():
        if payload:
            reading.metrics[f"iotlb_{kind}_per_mib"] = total / (payload / _MIB)
        else:
            reading.unmeasured[f"iotlb_{kind}_per_mib"] = "the workload reports no payload_bytes"
    if sizes := counts.replay_misses:
        reading.series["replay"] = {"entries": list(sizes), "misses": list(sizes.values())}
    return reading
