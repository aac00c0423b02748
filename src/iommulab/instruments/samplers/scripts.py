"""Reads the output of the samplers that are scripts, from npf-scripts/counters."""

from collections.abc import Collection

from iommulab.instruments.samplers.base import ScriptSampler
from iommulab.model.execution import Execution, Output
from iommulab.model.reading import TOO_SHORT, Reading
from iommulab.parsers import dma_sampler, host_sampler, samples

_TOTALS = {"device_bytes": ("rx_bytes", "tx_bytes"), "device_rx_packets": ("rx_packets",)}


class HostSampler(ScriptSampler):
    script_name = host_sampler.NAME
    counts_device_bytes = True

    def read(self, output: Output, execution: Execution, cpus: Collection[int]) -> Reading:
        taken, events = host_sampler.parse(output.stdout, output.line_times, cpus), execution.events
        within, drops = samples.measured(taken, events), host_sampler.parse_drops(output.stdout)
        metrics, unmeasured = host_sampler.metrics(within, drops.statistics), {}
        if not drops.is_whole:
            metrics.pop("rx_drops_per_s", None)
            unmeasured["rx_drops_per_s"] = "the driver's own count was reset, or not read at the end"
        elif drops.driver_count is not None and "rx_drops_per_s" in metrics:
            metrics["rx_driver_drops"] = drops.driver_count
            metrics["rx_drops_per_s"] += host_sampler.rate_within(within, taken, drops.driver_count)
        for metric, counters in _TOTALS.items():
            if (total := host_sampler.enclosed(taken, events, counters)) is not None:
                metrics[metric] = total
        if "cpu_percent" not in metrics:
            unmeasured["cpu_percent"] = TOO_SHORT
        elif "iommu_pages" not in metrics:
            unmeasured["iommu_pages"] = "this kernel has no nr_iommu_pages"
        return Reading(metrics, unmeasured, {"host": host_sampler.series(taken)})


class DiskSampler(ScriptSampler):
    script_name = "disk-sampler"
    counts_device_bytes = True

    def read(self, output: Output, execution: Execution, cpus: Collection[int]) -> Reading:
        taken, events = samples.parse(output.stdout, output.line_times), execution.events
        metrics = host_sampler.metrics(samples.measured(taken, events))
        if (carried := host_sampler.enclosed(taken, events, ["read_bytes"])) is not None:
            metrics["device_bytes"] = carried
        unmeasured = {} if "cpu_percent" in metrics else {"cpu_percent": TOO_SHORT}
        return Reading(metrics, unmeasured, {"disk": samples.series(taken)})


class DmaSampler(ScriptSampler):
    script_name = dma_sampler.NAME

    def read(self, output: Output, execution: Execution, cpus: Collection[int]) -> Reading:
        taken = samples.parse(output.stdout, output.line_times)
        if not any(sample.counters for sample in taken):
            reason = "only the lab kernel's own variants that translate have these counters"
            return Reading(unmeasured={"dma_maps": reason})
        designs = dma_sampler.designs(output.stdout)
        metrics = dma_sampler.metrics(samples.measured(taken, execution.events), taken[-1], designs)
        unmeasured = {} if "dma_maps" in metrics else {"dma_maps": TOO_SHORT}
        return Reading(metrics, unmeasured, {"dma": samples.series(taken)})
