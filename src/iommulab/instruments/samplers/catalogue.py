"""Lists every sampler."""

from typing import Any

from iommulab.instruments.samplers import hypervisor, instructions, iotlb, profile, scripts, trace
from iommulab.instruments.samplers.base import Abilities, Sampler, ScriptSampler
from iommulab.model.point import Variables
from iommulab.testbeds.config import BootConfig

SAMPLERS: tuple[type[Sampler[Any]], ...] = (
    instructions.Instructions,
    instructions.NotCounted,
    hypervisor.HypervisorCounters,
    iotlb.HardwareCounter,
    trace.IotlbTrace,
    profile.Profile,
)
SCRIPT_SAMPLERS: tuple[ScriptSampler, ...] = (
    scripts.HostSampler(),
    scripts.DmaSampler(),
    scripts.DiskSampler(),
)

VARIABLES = {name: variable for sampler in SAMPLERS for name, variable in sampler.variables.items()}


def untimed_passes(config: BootConfig, variables: Variables, testbed: Abilities) -> list[str]:
    """Names the passes that a point has beside those that are timed."""
    kinds = (kind for kind in SAMPLERS if kind.own_pass and kind.applies(variables, testbed))
    return list(filter(None, (kind.pass_for(config, variables) for kind in kinds)))
