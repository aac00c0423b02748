"""The lab kernel's counters of maps, unmaps and their cycles, from counters/dma.npf."""

from collections.abc import Collection

from iommulab.model.execution import Execution, Output
from iommulab.model.reading import TOO_SHORT, Reading
from iommulab.parsers import dma_sampler, samples
from iommulab.samplers.base import ScriptSampler


class DmaSampler(ScriptSampler):
    script_name = dma_sampler.NAME

    def read(self, output: Output, execution: Execution, cpus: Collection[int]) -> Reading:
        taken = samples.parse(output.stdout, output.line_times)
        if not any(sample.counters for sample in taken):
            reason = "only the lab kernel's own variants that translate have these counters"
            return Reading(unmeasured={"dma_maps": reason})
        if execution.is_counted:
            taken = samples.at_ends_of_load(taken, execution.events)
        designs = dma_sampler.designs(output.stdout)
        metrics = dma_sampler.metrics(samples.measured(taken, execution.events), taken[-1], designs)
        unmeasured = {} if "dma_maps" in metrics else {"dma_maps": TOO_SHORT}
        return Reading(metrics, unmeasured, {"dma": samples.series(taken)})
