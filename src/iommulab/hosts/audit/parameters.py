"""Reads what a kernel command line asks of the IOMMU. The options are those of Linux 6.12."""

from collections.abc import Iterator

from iommulab.hosts.audit.machine import Machine
from iommulab.model import variants

MODES = ("off", "passthrough", "strict", "lazy")
_OF_VENDOR = {"intel_iommu": "intel", "amd_iommu": "amd"}
_OPTIONS = {
    "intel_iommu": "on off igfx_off intgpu_off forcedac strict sp_off sm_on sm_off tboot_noforce",
    "amd_iommu": "off fullflush force_enable force_isolation pgtbl_v1 pgtbl_v2 irtcachedis nohugepages "
    "v2_pgsizes_only",
    "iommu": "off pt nopt soft force noforce merge nomerge biomerge panic nopanic forcesac allowdac "
    "nodac usedac fullflush nofullflush noagp noaperture allowed memaper",
}
_MEANT = {
    "amd_iommu=on": "AMD's IOMMU is on unless it is turned off",
    "iommu=on": "Intel's IOMMU takes intel_iommu=on, and AMD's is on already",
    "iommu=strict": "write iommu.strict=1",
    "iommu=lazy": "write iommu.strict=0",
    "iommu=pt": "write iommu.passthrough=1",
    "intel_iommu=pt": "write iommu.passthrough=1",
    "amd_iommu=pt": "write iommu.passthrough=1",
}
# What each option sets. A later one overrides an earlier.
_EFFECTS = {
    "intel_iommu=on": ("enabled", True),
    "intel_iommu=off": ("enabled", False),
    "amd_iommu=off": ("enabled", False),
    "iommu=off": ("allowed", False),
    "iommu=pt": ("passthrough", True),
    "iommu=nopt": ("passthrough", False),
    "intel_iommu=strict": ("strict", True),
    "amd_iommu=fullflush": ("strict", True),
}
_SWITCHES = {"iommu.passthrough": "passthrough", "iommu.strict": "strict"}


def _options(machine: Machine) -> Iterator[tuple[str, str]]:
    """Yields the IOMMU's options, one for each value between commas. What follows -- is for init."""
    for word in machine.facts.first("command_line").partition(" -- ")[0].replace('"', "").split():
        name, _, given = word.partition("=")
        if (name := name.replace("-", "_")) in (*_OPTIONS, *_SWITCHES):
            yield from ((name, value) for value in given.split(","))


def _truth(value: str) -> bool | None:
    """Reads a boolean as the kernel does, by its first letters."""
    word = value.lower()
    if word.startswith(("1", "y", "t", "on")):
        return True
    return False if word.startswith(("0", "n", "f", "of")) else None


def _why_idle(machine: Machine, name: str, value: str) -> str:
    if name in _SWITCHES:
        return "it takes 0 or 1" if _truth(value) is None else ""
    if machine.vendor and _OF_VENDOR.get(name, machine.vendor) != machine.vendor:
        return f"it is for {_OF_VENDOR[name]}'s IOMMU, and this machine has {machine.vendor}'s"
    if not machine.is_x86 or value.partition("=")[0] not in _OPTIONS[name].split():
        return _MEANT.get(f"{name}={value}", "Linux has no such option here")
    return ""


def idle(machine: Machine) -> list[str]:
    """Gives a sentence for each parameter that does nothing."""
    whys = {f"{name}={value}": _why_idle(machine, name, value) for name, value in _options(machine)}
    return [f"The boot parameter {word} does nothing: {why}." for word, why in whys.items() if why]


def asked(machine: Machine) -> tuple[str, ...]:
    """Lists the modes that would fit the command line."""
    set_to: dict[str, bool | None] = {}
    for name, value in _options(machine):
        if not _why_idle(machine, name, value):
            setting, truth = (
                (_SWITCHES[name], _truth(value))
                if name in _SWITCHES
                else _EFFECTS.get(f"{name}={value}", ("", None))
            )
            set_to[setting] = truth
    if False in (set_to.get("enabled"), set_to.get("allowed")):
        return ("off",)
    if set_to.get("passthrough"):
        return ("passthrough",)
    if "strict" in set_to:
        return ("strict" if set_to["strict"] else "lazy",)
    if "passthrough" in set_to:
        return MODES[2:]
    return MODES[1:] if set_to.get("enabled") else MODES


def for_each_mode(machine: Machine) -> dict[str, str]:
    """Gives the boot parameters for each mode. Arm has none that turns its SMMU off."""
    found = {}
    for mode in MODES:
        words = variants.catalogue()[mode].parameters
        for_vendor = [
            word for word in words if _OF_VENDOR.get(word.partition("=")[0], machine.vendor) == machine.vendor
        ]
        found[mode] = " ".join(for_vendor)
    return {mode: words for mode, words in found.items() if words}
