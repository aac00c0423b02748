"""Every sampler."""

from typing import Any

from iommulab.model.point import Variables
from iommulab.samplers import dma, hardware_counter, host, hypervisor, trace
from iommulab.samplers.base import Abilities, Sampler, ScriptSampler

SAMPLERS: tuple[type[Sampler[Any]], ...] = (
    hypervisor.HypervisorCounters,
    hardware_counter.HardwareCounter,
    trace.IotlbTrace,
)
SCRIPT_SAMPLERS: tuple[ScriptSampler, ...] = (
    host.HostSampler(),
    dma.DmaSampler(),
)

VARIABLES = {name: variable for sampler in SAMPLERS for name, variable in sampler.variables.items()}


def untimed_passes(variables: Variables, testbed: Abilities) -> list[str]:
    """The names of the passes that a point has beside those that are timed."""
    return [kind.own_pass for kind in SAMPLERS if kind.own_pass and kind.applies(variables, testbed)]
