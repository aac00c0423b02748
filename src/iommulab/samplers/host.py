"""The DUT's CPU time, its NIC's counters and its IOMMU's pages, from counters/host.npf."""

from collections.abc import Collection

from iommulab.model.execution import Execution, Output
from iommulab.model.reading import TOO_SHORT, Reading
from iommulab.parsers import host_sampler, nic_drops, samples
from iommulab.samplers.base import ScriptSampler


class HostSampler(ScriptSampler):
    script_name = host_sampler.NAME
    counts_device_bytes = True

    def read(self, output: Output, execution: Execution, cpus: Collection[int]) -> Reading:
        taken, events = host_sampler.parse(output.stdout, output.line_times, cpus), execution.events
        if execution.is_counted:
            taken = samples.at_ends_of_load(taken, events)
        within, drops = samples.measured(taken, events), nic_drops.parse(output.stdout)
        metrics, unmeasured = host_sampler.metrics(within, drops.statistics), {}
        if not drops.is_whole:
            metrics.pop("rx_drops_per_s", None)
            unmeasured["rx_drops_per_s"] = "the driver's own count was reset, or not read at the end"
        elif drops.own is not None and "rx_drops_per_s" in metrics:
            metrics["rx_driver_drops"] = drops.own
            metrics["rx_drops_per_s"] += host_sampler.rate_within(within, taken, drops.own)
        if (device_bytes := host_sampler.enclosed_bytes(taken, events)) is not None:
            metrics["device_bytes"] = device_bytes
        if "cpu_percent" not in metrics:
            unmeasured["cpu_percent"] = TOO_SHORT
        elif "iommu_pages" not in metrics:
            unmeasured["iommu_pages"] = "this kernel has no nr_iommu_pages"
        if execution.is_counted:
            metrics.pop("cpu_percent", None)  # the emulator knows it by the wall clock
        return Reading(metrics, unmeasured, {"host": host_sampler.series(taken)})
