"""Parses the samples of counters/host.npf: CPU time, the test NIC's counters and the IOMMU's pages."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from iommulab.parsers import samples
from iommulab.parsers.samples import Sample
from iommulab_analysis.catalogue import drivers
from iommulab_analysis.catalogue.drivers import USUAL_DROP_STATISTICS
from iommulab_analysis.store.records import Series

NAME = "host-sampler"

_NIC_COUNTERS = (
    "rx_bytes",
    "rx_packets",
    "tx_bytes",
    "tx_packets",
    "rx_dropped",
    "rx_missed_errors",
    "tx_dropped",
)
_CPU_STATES = 8  # user to steal; /proc/stat's guest times are already part of user and nice
_IDLE_STATES = (3, 4)


def parse(output: str, line_times: Sequence[float], cpus: Collection[int]) -> list[Sample]:
    """Reads the samples, with the CPU time of `cpus` among their counters."""
    taken = samples.parse(output, line_times)
    for sample in taken:
        if "cpu_ticks" in sample.counters:
            continue  # the sampler has added them up
        rows = [sample.rows[f"cpu{cpu}"][:_CPU_STATES] for cpu in cpus if f"cpu{cpu}" in sample.rows]
        ticks = sum(map(sum, rows))
        idle = sum(row[state] for row in rows for state in _IDLE_STATES)
        sample.counters |= {"cpu_ticks": ticks, "cpu_busy_ticks": ticks - idle}
    return taken


def metrics(taken: Sequence[Sample], rx_drops: Sequence[str] = USUAL_DROP_STATISTICS) -> dict[str, float]:
    """Computes rates from the first sample to the last. A counter that is absent or fell gives nothing."""
    if len(taken) < 2 or taken[-1].taken <= taken[0].taken:
        return {}
    found, grown = {"sampled_s": taken[-1].taken - taken[0].taken}, _growth(taken)
    if grown.get("cpu_ticks") and "cpu_busy_ticks" in grown:
        found["cpu_percent"] = 100 * grown["cpu_busy_ticks"] / grown["cpu_ticks"]
    grown, seconds = _nic_growth(taken)
    for way, drops in (("rx", rx_drops), ("tx", ("tx_dropped",))):
        packets, size = grown.get(f"{way}_packets"), grown.get(f"{way}_bytes")
        if packets is not None and size is not None:
            found[f"{way}_packets_per_s"] = packets / seconds
            found[f"{way}_bps"] = 8 * size / seconds
            if packets:
                found[f"{way}_frame_bytes"] = size / packets
        if all(name in grown for name in drops):
            found[f"{way}_drops_per_s"] = sum(grown[name] for name in drops) / seconds
    if pages := [
        sample.counters["nr_iommu_pages"] for sample in taken if "nr_iommu_pages" in sample.counters
    ]:
        found["iommu_pages"] = max(pages)
    return found


def enclosed(taken: Sequence[Sample], events: Mapping[str, float], counters: Sequence[str]) -> int | None:
    """Gives what the device carried over the whole pass, if the samples began before the load."""
    times = samples.times(taken)
    if not times or times[0] > events.get("measure_start", 0) or times[-1] < events.get("measure_stop", 0):
        return None
    grown = _growth(taken)
    return sum(grown[name] for name in counters) if grown.keys() >= set(counters) else None


def rate_within(measured: Sequence[Sample], whole_run: Sequence[Sample], count: int) -> float:
    """Turns a whole run's count into a rate in the measured interval, by its share of the packets."""
    grown, seconds = _nic_growth(measured)
    packets = _growth(whole_run).get("rx_packets")
    return count * (grown.get("rx_packets", 0) / packets if packets else 1) / seconds


def _growth(taken: Sequence[Sample]) -> dict[str, int]:
    first, last = taken[0].counters, taken[-1].counters
    return {name: last[name] - count for name, count in first.items() if count <= last.get(name, -1)}


def _nic_growth(taken: Sequence[Sample]) -> tuple[dict[str, int], float]:
    """Gives the counters' growth and its seconds: between refreshes, for a driver whose counters lag."""
    fresh = [sample for sample in taken if sample.counters.get("refreshed_us", 0) >= taken[0].taken * 1e6]
    if fresh and (grown := _growth(fresh)).get("refreshed_us"):
        return grown, grown["refreshed_us"] / 1e6
    return _growth(taken), taken[-1].taken - taken[0].taken


def series(taken: Sequence[Sample]) -> Series:
    """Gives the cumulative counters, on the run's clock."""
    names = ("cpu_busy_ticks", "cpu_ticks", *_NIC_COUNTERS, "nr_iommu_pages")
    return {"time_s": samples.times(taken)} | {
        name: [sample.counters.get(name) for sample in taken] for name in names
    }


@dataclass(frozen=True)
class Drops:
    statistics: tuple[str, ...]
    driver_count: int | None = (
        None  # over the sampler's whole life; None for a driver that needs no such count
    )
    is_whole: bool = True


def parse_drops(output: str) -> Drops:
    """Reads the NIC's drops from the lines `driver NAME`, `before COUNTER: N` and `after COUNTER: N`."""
    named = re.search(r"^driver (\S+)$", output, re.MULTILINE)
    driver = drivers.named(named[1] if named else "")
    grown = []
    for pattern in driver.own_drop_counters:
        before, after = (
            [int(count) for count in re.findall(rf"^{when} {pattern}: (\d+)\n", output, re.MULTILINE)]
            for when in ("before", "after")
        )
        if len(before) != len(after) or sum(after) < sum(before):
            return Drops(driver.drop_statistics, is_whole=False)
        if before:  # a virtual function has no port's counters
            grown.append(sum(after) - sum(before))
    return Drops(driver.drop_statistics, max(grown, default=None))
