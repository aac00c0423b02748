"""The DUT's CPU time, its disk's completed reads and its IOMMU's pages, from counters/disk.npf."""

from collections.abc import Collection

from iommulab.model.execution import Execution, Output
from iommulab.model.reading import TOO_SHORT, Reading
from iommulab.parsers import host_sampler, samples
from iommulab.samplers.base import ScriptSampler


class DiskSampler(ScriptSampler):
    script_name = "disk-sampler"
    counts_device_bytes = True

    def read(self, output: Output, execution: Execution, cpus: Collection[int]) -> Reading:
        taken, events = samples.parse(output.stdout, output.line_times), execution.events
        if execution.is_counted:
            taken = samples.at_ends_of_load(taken, events)
        metrics = host_sampler.metrics(samples.measured(taken, events))
        if (carried := host_sampler.enclosed_bytes(taken, events, ["read_bytes"])) is not None:
            metrics["device_bytes"] = carried
        unmeasured = {} if "cpu_percent" in metrics else {"cpu_percent": TOO_SHORT}
        if execution.is_counted:
            metrics.pop("cpu_percent", None)  # the emulator knows it by the wall clock
        return Reading(metrics, unmeasured, {"disk": samples.series(taken)})
