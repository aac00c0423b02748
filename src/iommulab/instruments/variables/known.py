"""Lists the variables that iommulab understands. Controls, samplers and settings each bring their own."""

from collections.abc import Callable, Container
from pathlib import Path

from iommulab.instruments.controls import catalogue as controls
from iommulab.instruments.samplers import catalogue as samplers
from iommulab.model import devices, kernels, variants
from iommulab.model.point import Variable, Variables
from iommulab.model.variants import Catalogue
from iommulab.support import text, values
from iommulab.support.errors import InputError
from iommulab.testbeds import config as settings
from iommulab.testbeds.qemu import simulation
from iommulab_analysis.store.records import Value

# The lab kernel's boot parameters. A variant takes those that the catalogue lists for it.
TUNABLES: dict[str, Callable[[object], Value]] = {
    "EIOVAR_K": values.word_or("unbounded", values.whole_number(1, 2**31)),
    "QUEUE_SIZE": values.whole_number(1, 65536),
    "QUEUE_TIMEOUT_MS": values.whole_number(1, 3_600_000),
    "PRIVATE_QUEUES": values.on_or_off,
    "INVALIDATION_HINT": values.on_or_off,
    "QUOTA": values.whole_number(1, 2**24),
    "LIFETIME_MS": values.whole_number(1, 3_600_000),
    "CACHE_SIZE": values.whole_number(1, 2**24),
    "NEXTFIT_PAGES": values.word_or("rings", values.whole_number(8192, 2**24)),
    "HUGE_RECYCLE": values.on_or_off,
    "HUGE_POOL": values.whole_number(0, 8192),
    "HUGE_ORDERED": values.on_or_off,
    "DEFER_IN_CACHING_MODE": values.on_or_off,
}

# Each with the setting whose points have it.
OF_A_SETTING = {name: setting for setting in settings.catalogue().values() for name in setting.variables}

VARIABLES = {
    "VARIANT": Variable(values.one_of(*variants.catalogue())),
    "KERNEL": Variable(values.one_of("distro", *kernels.BUILT, variants.CURRENT)),
    "SETTING": Variable(values.one_of(*settings.catalogue())),
    devices.NAME: Variable(values.one_of(*devices.KINDS), neutral=devices.NIC),
    "WORKLOAD_ITERATIONS": Variable(values.whole_number(1, 1000)),
    "FIND_KNEE": Variable(values.on_or_off, neutral="off"),
    "FRESH_BOOT": Variable(values.on_or_off),
    "RATE": Variable(values.positive_number(1000), needs_include=True),
    "DURATION": Variable(values.positive_number(7 * 24 * 3600), needs_include=True),
    "STREAMS": Variable(values.whole_number(1, 65535), needs_include=True),
    **controls.VARIABLES,
    **samplers.VARIABLES,
    **simulation.VARIABLES,
    **{name: Variable(read) for name, read in TUNABLES.items()},
    **{name: setting.variables[name] for name, setting in OF_A_SETTING.items()},
}
# iommulab applies these to the hosts, so they mean something to every script.
APPLIED = tuple(name for name, variable in VARIABLES.items() if not variable.needs_include)
# Scripts that were written for NPF have these names too, with other units.
OF_WORKLOADS = ("RATE", "STREAMS")


def checked(
    variables: Variables, place: str, unchecked: Container[str] = (), catalogue: Catalogue | None = None
) -> dict[str, Value]:
    """Gives each value its one spelling. A script's own variables stay as they are."""
    readers = VARIABLES | {"VARIANT": Variable(values.one_of(*catalogue))} if catalogue else VARIABLES
    found = {}
    for name, value in variables.items():
        try:
            found[name] = readers[name].read(value) if name in readers and name not in unchecked else value
        except ValueError as error:
            raise InputError(
                f"{text.place(Path(place), name, value)}: {name} is '{value}': {error}"
            ) from None
    return found
