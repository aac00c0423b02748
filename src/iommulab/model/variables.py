"""The sweep variables that iommulab itself understands, and `--set`."""

import dataclasses
import functools
import re
from collections.abc import Callable, Container, Iterable, Mapping
from pathlib import Path

from iommulab.model import kernels, variants
from iommulab.support import text, values
from iommulab.support.errors import InputError
from iommulab_analysis.records import Value

Variables = Mapping[str, Value]

# A core's queue, with its one empty slot, must fit in one per-CPU allocation.
_LARGEST_PERCPU_QUEUE = 511


def _on_or_off(value: object) -> str:
    return "on" if values.switch(value) else "off"


def _count_or(word: str, most: int) -> Callable[[object], Value]:
    def read(value: object) -> Value:
        if str(value).strip().lower() == word:
            return word
        try:
            return values.whole_number(1, most)(value)
        except ValueError as error:
            raise ValueError(f"{error}, or {word}") from None

    return read


def _drop_percent(value: object) -> Value:
    if re.fullmatch(r"0+(\.0*)?", str(value).strip()):
        return 0
    # tc drops one packet in n, up to 10,000.
    if (percent := values.positive_number(50)(value)) < 0.01:
        raise ValueError("it must be 0, or from 0.01 to 50")
    return percent


# The lab kernel's boot parameters. A variant takes those that the catalogue lists for it.
_TUNABLES: dict[str, Callable[[object], Value]] = {
    "EIOVAR_K": _count_or("unbounded", 2**31),
    "QUEUE_SIZE": values.whole_number(1, 65536),
    "QUEUE_TIMEOUT_MS": values.whole_number(1, 3_600_000),
    "QUOTA": values.whole_number(1, 2**24),
    "LIFETIME_MS": values.whole_number(1, 3_600_000),
    "CACHE_SIZE": values.whole_number(1, 2**24),
    "NEXTFIT_PAGES": values.whole_number(8192, 2**24),
    "HUGE_POOL": values.whole_number(0, 8192),
    "HUGE_ORDERED": _on_or_off,
    "DEFER_IN_CACHING_MODE": _on_or_off,
}


def _sidecore_cpu(value: object) -> Value:
    is_number = str(value).strip().isdigit()
    return values.whole_number(0, 8191)(value) if is_number else values.one_of("near", "far")(value)


# Only points of SETTING=sidecore have these.
_SIDECORE: dict[str, Value] = {"SIDECORE_CPU": "near", "SIDECORE_SLEEP_US": 0}

# iommulab applies these to the hosts, so they mean something to every script.
APPLIED = (
    *("VARIANT", "KERNEL", "SETTING", "MTU", "LRO", "TSO", "CORES", "RX_RING", "RESTART_NIC"),
    *("PACKAGES", "QUEUES"),
    *("PAGE_POOL", "DROP_PERCENT", "NIC_DRIVER", "IOTLB_ENTRIES", "WORKLOAD_ITERATIONS", "FRESH_BOOT"),
    *(*_TUNABLES, *_SIDECORE),
)


@functools.cache
def _readers() -> dict[str, Callable[[object], Value]]:
    return _TUNABLES | {
        "VARIANT": values.one_of(*variants.catalogue()),
        "KERNEL": values.one_of("distro", *kernels.BUILT, variants.CURRENT),
        "SETTING": values.one_of(*variants.HYPERVISOR_OF),
        "SIDECORE_CPU": _sidecore_cpu,
        "SIDECORE_SLEEP_US": values.whole_number(0, 1_000_000),
        "MTU": values.whole_number(68, 65535),
        "LRO": _on_or_off,
        "TSO": _on_or_off,
        "CORES": values.whole_number(1, 8192),
        "PACKAGES": values.whole_number(1, 64),
        "QUEUES": _count_or("cores", 4096),
        "RATE": values.positive_number(1000),
        "DURATION": values.positive_number(7 * 24 * 3600),
        "STREAMS": values.whole_number(1, 65535),
        "RX_RING": _count_or("max", 2**20),
        "WORKLOAD_ITERATIONS": values.whole_number(1, 1000),
        "FRESH_BOOT": _on_or_off,
        "RESTART_NIC": _on_or_off,
        "PAGE_POOL": _on_or_off,
        "DROP_PERCENT": _drop_percent,
        "NIC_DRIVER": values.one_of("own", "vfio-pci"),
        "IOTLB_ENTRIES": values.whole_number(1, 65536),
        "COUNT_IOTLB": _on_or_off,
        "COUNT_DMA": _on_or_off,
    }


def _checked(variables: Variables, place: str) -> dict[str, Value]:
    readers = _readers()
    checked = {}
    for name, value in variables.items():
        try:
            checked[name] = readers[name](value) if name in readers else value
        except ValueError as error:
            raise InputError(
                f"{text.place(Path(place), name, value)}: {name} is '{value}': {error}"
            ) from None
    return checked


def complete(variables: Variables, place: str) -> dict[str, Value]:
    """One point's variables, checked, in one spelling, and with the boot variables filled in."""
    for name in variables:
        if name != name.upper() and name.upper() in APPLIED:
            raise InputError(f"{place}: write the variable {name} in capitals, or it would not be applied")
    given = _checked(variables, place)
    setting = str(given.get("SETTING", "native"))
    if variants.HYPERVISOR_OF[setting] == "kvm":
        given.setdefault("DEFER_IN_CACHING_MODE", "on")
    sidecore = {name: given.pop(name, default) for name, default in _SIDECORE.items()}
    variant = variants.catalogue()[str(given.get("VARIANT", variants.CURRENT))].tuned(given)
    if "huge" in variant.designs:
        given["PAGE_POOL"] = "on"
    has_guest = variants.BootConfig(variant, "", setting).has_guest
    point: dict[str, Value] = {
        "VARIANT": variant.name,
        "KERNEL": "lab" if variant.designs or has_guest or given.get("PAGE_POOL") == "on" else "distro",
        "SETTING": "native",
    }
    # Without the tunables that it does not take, a variant is measured once in a sweep over them.
    point |= {name: value for name, value in given.items() if name not in _TUNABLES} | dict(variant.tunables)
    if point.get("HUGE_POOL") == 0:
        point["HUGE_ORDERED"] = "off"  # nothing is recycled
    if setting == "sidecore":
        point |= sidecore
    if variant.name == variants.CURRENT and (setting != "native" or point.get("FRESH_BOOT") == "on"):
        cause = "FRESH_BOOT" if setting == "native" else f"SETTING={setting}"
        raise InputError(f"{place}: {cause} boots the DUT, so it needs a VARIANT other than current")
    if variant.name == variants.CURRENT:
        point["KERNEL"] = variants.CURRENT
    elif point["KERNEL"] == variants.CURRENT:
        raise InputError(f"{place}: KERNEL=current goes only with VARIANT=current")
    elif variant.designs and point["KERNEL"] not in kernels.PATCHED:
        raise InputError(f"{place}: VARIANT={variant.name} needs KERNEL=lab, not {point['KERNEL']}")
    if "percpu" in variant.designs and int(point["QUEUE_SIZE"]) > _LARGEST_PERCPU_QUEUE:
        raise InputError(
            f"{place}: VARIANT={variant.name} takes a QUEUE_SIZE of at most {_LARGEST_PERCPU_QUEUE}"
        )
    return point


def boot_config(variables: Variables) -> variants.BootConfig:
    variant = variants.catalogue()[str(variables["VARIANT"])].tuned(variables)
    config = variants.BootConfig(variant, str(variables["KERNEL"]), str(variables["SETTING"]))
    if not config.hypervisor:
        return config
    if config.hypervisor == "kvm" and variant.name == "lazy":
        # It has no tunables, since it runs on any kernel.
        parameters = (*variant.mode_parameters, "iommu_lab.defer_in_caching_mode=1")
        variant = dataclasses.replace(variant, mode_parameters=parameters)
    sidecore = {**_SIDECORE, **variables}
    return dataclasses.replace(
        config,
        variant=variant,
        cores=int(variables.get("CORES", 1)),
        sidecore_cpu=sidecore["SIDECORE_CPU"],
        sidecore_sleep_us=int(sidecore["SIDECORE_SLEEP_US"]),
    )


def parse_overrides(options: Iterable[str], own_kernels: Container[str] = ()) -> dict[str, list[Value]]:
    """Read `--set NAME=V1,V2`. NPF treats values as code, so only plain words pass."""
    overrides: dict[str, list[Value]] = {}
    for option in options:
        name, _, listed = (part.strip() for part in option.partition("="))
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or not listed:
            raise InputError(f"--set {option}: expected NAME=VALUE or NAME=V1,V2")
        for word in (word.strip() for word in listed.removeprefix("{").removesuffix("}").split(",")):
            try:
                values.plain_word(word.removeprefix("-"))
            except ValueError as error:
                raise InputError(f"--set: {name} is '{word}': {error}") from None
            if name == "KERNEL" and word in own_kernels:
                continue  # every point runs on it anyway
            overrides.setdefault(name, []).append(_checked({name: word}, "--set")[name])
    return overrides


def label(variables: Variables, names: Iterable[str]) -> str:
    return " ".join(f"{name}={variables[name]}" for name in names if name in variables)
