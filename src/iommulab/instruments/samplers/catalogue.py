"""Lists every sampler."""

from typing import Any

from iommulab.instruments.samplers import emulator, hypervisor, iotlb, profile, scripts
from iommulab.instruments.samplers.base import Abilities, Sampler, ScriptSampler
from iommulab.model.point import Variables

SAMPLERS: tuple[type[Sampler[Any]], ...] = (
    emulator.SimulatedWork,
    hypervisor.HypervisorCounters,
    iotlb.HardwareCounter,
    emulator.SimulatedIotlb,
    profile.Profile,
)
SCRIPT_SAMPLERS: tuple[ScriptSampler, ...] = (
    scripts.HostSampler(),
    scripts.DmaSampler(),
    scripts.DiskSampler(),
)

VARIABLES = {name: variable for sampler in SAMPLERS for name, variable in sampler.variables.items()}


def untimed_passes(variables: Variables, testbed: Abilities) -> list[str]:
    """Names the passes that a point has beside those that are timed."""
    return [kind.own_pass for kind in SAMPLERS if kind.own_pass and kind.applies(variables, testbed)]
