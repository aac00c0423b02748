"""Turns what a point's scripts printed into metrics, or into the reason why there are none.

NPF reports success after a failed script, a timeout or no result at all, so each run is judged here.
"""

import re
from collections.abc import Collection, Container

from iommulab.instruments.samplers.catalogue import SCRIPT_SAMPLERS
from iommulab.measure import load
from iommulab.model.execution import Execution
from iommulab.model.reading import Reading
from iommulab.parsers import WORKLOAD_METRICS, asked, result_lines
from iommulab.support.errors import DisturbedError, LabError
from iommulab_analysis.store import witness


def read(
    execution: Execution,
    cpus: Collection[int],
    summed_results: Container[str] | bool,
    duration: object = None,
) -> Reading:
    """Reads a pass's metrics, and adds its steady part to its events. `duration` is the point's DURATION."""
    if execution.failure:
        raise LabError(execution.failure)
    printed = execution.printed()
    reading, wanted = _reported(execution, printed, summed_results), asked.parse(printed)
    if wanted:
        start, stop = load.interval(wanted, execution.events)
        own_stop = load.own_stop(wanted, reading.metrics, start, stop)
        execution.events["measure_stop"] = stop = min(stop, own_stop)
        if payload := reading.metrics.get("payload_bytes"):
            reading.metrics |= load.rate(wanted, payload, own_stop - start)
    sampled = _sampled(execution, cpus)
    host = sampled.series.get("host")
    if wanted and host and (steady := load.steady_events(wanted, start, stop, host)):
        execution.events |= steady
        sampled = _sampled(execution, cpus)
    reading.merge(sampled)
    if reading.tools:
        _hold_against_device(reading, execution, duration)
    if wanted:
        reading.metrics |= load.steady_rate(wanted, reading.metrics)
    return reading


def _hold_against_device(reading: Reading, execution: Execution, duration: object) -> None:
    witnesses = {sampler.script_name for sampler in SCRIPT_SAMPLERS if sampler.counts_device_bytes}
    is_watched = any(output.name in witnesses for output in execution.outputs)
    if is_watched and "payload_bytes" in reading.metrics and "device_bytes" not in reading.metrics:
        raise DisturbedError(
            "the device's counters were not read on both sides of the load, so nothing confirms it"
        )
    if reason := witness.disagreement(reading.metrics, duration):
        raise DisturbedError(reason)


def _reported(execution: Execution, printed: str, summed_results: Container[str] | bool) -> Reading:
    results = result_lines.in_columns(execution.results or result_lines.read(printed, summed_results))
    reading = Reading(results.metrics, series={f"result:{name}": s for name, s in results.series.items()})
    if execution.pyexit_failure:
        reading.unmeasured["%pyexit"] = execution.pyexit_failure
    for output in execution.outputs:
        chosen = re.match(r"TOOL (\w+)\n", output.stdout)
        tool = chosen[1] if chosen else output.name
        if tool in WORKLOAD_METRICS:
            reading.add(WORKLOAD_METRICS[tool](f"{output.stdout}\n{output.stderr}"))
            reading.tools.append(tool)
    if not reading.metrics and not reading.series:
        raise LabError("no script printed a result")
    return reading


def _sampled(execution: Execution, cpus: Collection[int]) -> Reading:
    reading, samplers = Reading(), {sampler.script_name: sampler for sampler in SCRIPT_SAMPLERS}
    for output in execution.outputs:
        if output.name in samplers:
            if output.exit_status is not None:
                raise LabError(f"the {output.name.replace('-', ' ')} ended before the workload")
            reading.merge(samplers[output.name].read(output, execution, cpus))
    return reading
