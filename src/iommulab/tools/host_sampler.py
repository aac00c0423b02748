"""The samples of counters/host.npf: CPU time, the test NIC's counters and the IOMMU's pages."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from iommulab.errors import ToolError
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


@dataclass
class Sample:
    arrived: float  # on the controller's clock, which places it in the measured interval
    taken: float  # on the DUT's, which gives exact rates
    busy_ticks: int = 0
    ticks: int = 0
    counters: dict[str, int] = field(default_factory=dict)


def parse(output: str, line_times: Sequence[float], cpus: Collection[int]) -> list[Sample]:
    """Whole samples only: the sampler is ended wherever it is. CPU time is that of `cpus`."""
    samples, sample = [], None
    wanted = {f"cpu{cpu}" for cpu in cpus}
    for line, arrived in zip(output.split("\n"), line_times, strict=False):
        key, *fields = line.split() or [""]
        try:
            if key == "sample":
                # Bash writes the time with the locale's decimal mark.
                sample = Sample(arrived, float(fields[0].replace(",", ".")))
            elif sample and key == "end":
                samples.append(sample)
                sample = None
            elif sample and key in wanted:
                ticks = [int(value) for value in fields[:_CPU_STATES]]
                sample.ticks += sum(ticks)
                sample.busy_ticks += sum(ticks) - sum(ticks[state] for state in _IDLE_STATES)
            elif sample and key in (*_NIC_COUNTERS, "nr_iommu_pages"):
                sample.counters[key] = int(fields[0])
        except (ValueError, IndexError):
            raise ToolError(f"the host sampler printed an unreadable line: {line}") from None
    return samples


def metrics(samples: Sequence[Sample]) -> dict[str, float]:
    """Rates from the first sample to the last. A counter that is absent or went backwards gives nothing."""
    if len(samples) < 2 or samples[-1].taken <= samples[0].taken:
        return {}
    first, last = samples[0], samples[-1]
    seconds = last.taken - first.taken
    grown = {
        name: last.counters[name] - first.counters[name]
        for name in _NIC_COUNTERS
        if 0 <= first.counters.get(name, -1) <= last.counters.get(name, -1)
    }
    found = {"sampled_s": seconds}
    if last.ticks > first.ticks:
        found["cpu_percent"] = 100 * (last.busy_ticks - first.busy_ticks) / (last.ticks - first.ticks)
    for way, drops in (("rx", ("rx_dropped", "rx_missed_errors")), ("tx", ("tx_dropped",))):
        packets, size = grown.get(f"{way}_packets"), grown.get(f"{way}_bytes")
        if packets is not None and size is not None:
            found[f"{way}_packets_per_s"] = packets / seconds
            found[f"{way}_bps"] = 8 * size / seconds
            if packets:
                found[f"{way}_frame_bytes"] = size / packets
        if all(name in grown for name in drops):
            found[f"{way}_drops_per_s"] = sum(grown[name] for name in drops) / seconds
    if pages := [
        sample.counters["nr_iommu_pages"] for sample in samples if "nr_iommu_pages" in sample.counters
    ]:
        found["iommu_pages"] = max(pages)
    return found


def series(samples: Sequence[Sample]) -> Series:
    """Cumulative counters, on the run's clock."""
    # The sample that was least delayed ties the two clocks best.
    offset = min((sample.arrived - sample.taken for sample in samples), default=0)
    columns: Series = {
        "time_s": [round(sample.taken + offset, 3) for sample in samples],
        "cpu_busy_ticks": [sample.busy_ticks for sample in samples],
        "cpu_ticks": [sample.ticks for sample in samples],
    }
    for name in (*_NIC_COUNTERS, "nr_iommu_pages"):
        columns[name] = [sample.counters.get(name) for sample in samples]
    return columns
