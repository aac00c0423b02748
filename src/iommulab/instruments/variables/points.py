"""Completes a point: what a script leaves unsaid follows from its variant and its setting."""

from collections.abc import Container

from iommulab.instruments.controls import disk
from iommulab.instruments.controls.catalogue import OF_NICS
from iommulab.instruments.variables import known
from iommulab.model import devices, kernels, variants
from iommulab.model.point import Variables
from iommulab.model.variants import CURRENT, Catalogue, Variant
from iommulab.support.errors import InputError
from iommulab.testbeds.config import NATIVE, Setting, setting_of
from iommulab_analysis.store.records import Value

# A core's queue, with its one empty slot, must fit in one per-CPU allocation.
_LARGEST_PERCPU_QUEUE = 511
# With the values that change nothing. Like tunables, they are left out of a point that cannot take them.
_OF_PATCHED_DRIVERS = {"RX_REMAP": "off", "RX_LAYOUT": "own"}


def complete(
    variables: Variables,
    place: str,
    unchecked: Container[str] = (),
    catalogue: Catalogue | None = None,
) -> dict[str, Value]:
    """Checks a point's variables, gives them one spelling, and fills in the boot variables."""
    for name in variables:
        if name != name.upper() and name.upper() in known.APPLIED:
            raise InputError(f"{place}: write the variable {name} in capitals, or it would not be applied")
    given = known.checked(_with_own_duration(variables, place), place, unchecked, catalogue)
    setting = setting_of(given)
    with_defaults = {**setting.defaults, **given}
    variant = (catalogue or variants.catalogue())[str(given.get("VARIANT", CURRENT))].tuned(with_defaults)
    if variant.has_huge_pages:
        given["PAGE_POOL"] = "on"
    if devices.of(given) != devices.NIC:
        given = {name: value for name, value in given.items() if name not in OF_NICS}
    if devices.of(given) == devices.DISK:
        given.setdefault(disk.SCHEDULER, disk.DEFAULT_SCHEDULER)
    else:
        given.pop(disk.SCHEDULER, None)
    changes_driver = any(given.get(name, usual) != usual for name, usual in _OF_PATCHED_DRIVERS.items())
    needs_patches = variant.designs or setting.has_guest or given.get("PAGE_POOL") == "on" or changes_driver
    point: dict[str, Value] = {
        "VARIANT": variant.name,
        "KERNEL": "lab" if needs_patches else "distro",
        "SETTING": NATIVE,
    }
    # Without the variables that it does not take, a point is measured once in a sweep over them.
    for name, value in given.items():
        is_neutral = name in known.VARIABLES and value == known.VARIABLES[name].neutral
        if name not in known.TUNABLES and name not in known.OF_A_SETTING and not is_neutral:
            point[name] = value
    point.update(variant.tunables)
    point |= {name: with_defaults[name] for name in setting.variables}
    if point.get("HUGE_POOL") == 0:
        point["HUGE_ORDERED"] = "off"  # nothing is recycled
    if variant.name == CURRENT:
        point["KERNEL"] = CURRENT
    if point["KERNEL"] not in kernels.PATCHED:
        point = {name: value for name, value in point.items() if name not in _OF_PATCHED_DRIVERS}
    if contradiction := _contradiction(point, variant, setting):
        raise InputError(f"{place}: {contradiction}")
    return point


def _with_own_duration(variables: Variables, place: str) -> Variables:
    """Reads `DURATION=0.1/core`, which gives each point of a sweep over CORES the same work."""
    if not (duration := str(variables.get("DURATION"))).endswith("/core"):
        return variables
    seconds = duration.removesuffix("/core")
    read = known.checked({"DURATION": seconds, "CORES": variables.get("CORES", 1)}, place)
    return {**variables, "DURATION": float(f"{float(read['DURATION']) / int(read['CORES']):.2g}")}


def _contradiction(point: Variables, variant: Variant, setting: Setting) -> str | None:
    if variant.name == CURRENT:
        if setting.name != NATIVE:
            return f"SETTING={setting.name} boots the DUT, so it needs a VARIANT other than current"
        if point.get("FRESH_BOOT") == "on":
            return "FRESH_BOOT boots the DUT, so it needs a VARIANT other than current"
    elif point["KERNEL"] == CURRENT:
        return "KERNEL=current goes only with VARIANT=current"
    elif variant.designs and point["KERNEL"] not in kernels.PATCHED:
        return f"VARIANT={variant.name} needs KERNEL=lab, not {point['KERNEL']}"
    if "FIND_KNEE" in point and ("RATE" not in point or "WORKLOAD_ITERATIONS" in point):
        return "FIND_KNEE needs a RATE to search below, and no WORKLOAD_ITERATIONS"
    if variant.has_huge_pages and point.get("RX_REMAP") == "on":
        return f"VARIANT={variant.name} maps each huge page once, so it cannot have RX_REMAP=on"
    if "percpu" in variant.designs and int(point["QUEUE_SIZE"]) > _LARGEST_PERCPU_QUEUE:
        return f"VARIANT={variant.name} takes a QUEUE_SIZE of at most {_LARGEST_PERCPU_QUEUE}"
    return None
