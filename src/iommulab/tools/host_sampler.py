"""The samples of counters/host.npf: CPU time, the test NIC's counters and the IOMMU's pages."""

from collections.abc import Collection, Sequence

from iommulab.tools import samples
from iommulab.tools.samples import Sample
from iommulab_analysis.records import Series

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
    """The samples, with the CPU time of `cpus` among their counters."""
    taken = samples.parse(output, line_times)
    for sample in taken:
        rows = [sample.rows[f"cpu{cpu}"][:_CPU_STATES] for cpu in cpus if f"cpu{cpu}" in sample.rows]
        ticks = sum(map(sum, rows))
        idle = sum(row[state] for row in rows for state in _IDLE_STATES)
        sample.counters |= {"cpu_ticks": ticks, "cpu_busy_ticks": ticks - idle}
    return taken


def metrics(taken: Sequence[Sample]) -> dict[str, float]:
    """Rates from the first sample to the last. A counter that is absent or went backwards gives nothing."""
    if len(taken) < 2 or taken[-1].taken <= taken[0].taken:
        return {}
    first, last = taken[0].counters, taken[-1].counters
    seconds = taken[-1].taken - taken[0].taken
    grown = {name: last[name] - count for name, count in first.items() if count <= last.get(name, -1)}
    found = {"sampled_s": seconds}
    if grown.get("cpu_ticks") and "cpu_busy_ticks" in grown:
        found["cpu_percent"] = 100 * grown["cpu_busy_ticks"] / grown["cpu_ticks"]
    for way, drops in (("rx", ("rx_dropped", "rx_missed_errors")), ("tx", ("tx_dropped",))):
        packets, size = grown.get(f"{way}_packets"), grown.get(f"{way}_bytes")
        if packets is not None and size is not None:
            found[f"{way}_packets_per_s"] = packets / seconds
            found[f"{way}_bps"] = 8 * size / seconds
            if packets:
                found[f"{way}_frame_bytes"] = size / packets
        if all(name in grown for name in drops):
            found[f"{way}_drops_per_s"] = sum(grown[name] for name in drops) / seconds
    if pages := [s.counters["nr_iommu_pages"] for s in taken if "nr_iommu_pages" in s.counters]:
        found["iommu_pages"] = max(pages)
    return found


def series(taken: Sequence[Sample]) -> Series:
    """Cumulative counters, on the run's clock."""
    names = ("cpu_busy_ticks", "cpu_ticks", *_NIC_COUNTERS, "nr_iommu_pages")
    return {"time_s": samples.times(taken)} | {name: [s.counters.get(name) for s in taken] for name in names}
