"""Composes the kernel command line of one boot: the machine's own, less what conflicts, and then ours."""

import re
from collections.abc import Sequence

from iommulab.model.architectures import ARCHITECTURES

_TOKEN = "iommulab.boot"
# GRUB adds the first two itself.
_REPLACED = re.compile(r"BOOT_IMAGE|initrd|iommu|iommu(_lab|lab)?\..*|panic|oops|systemd\.watchdog_sec")
_MODE_OPTIONS = {
    name: options
    for architecture in ARCHITECTURES.values()
    for name, options in architecture.mode_options.items()
}
_WATCHDOG_SECONDS = 60


def words(line: str) -> list[str]:
    """Splits a line as the kernel does, without the escapes that GRUB added, since it adds them again."""
    found = re.findall(r'(?:\\.|"(?:\\.|[^"])*"|[^\s"])+', line)
    return [re.sub(r"""\\(["'\\])|\"""", lambda match: match[1] or "", word) for word in found]


def kept(machine_line: str) -> list[str]:
    """Gives the machine's parameters that every boot keeps. Those after -- are for init."""
    found = words(machine_line)
    end = found.index("--") if "--" in found else len(found)
    return [*filter(None, map(_without_conflict, found[:end])), *found[end:]]


def for_boot(machine_line: str, variant: Sequence[str], token: str, has_watchdog: bool) -> list[str]:
    found = kept(machine_line)
    end = found.index("--") if "--" in found else len(found)
    watchdog = [f"systemd.watchdog_sec={_WATCHDOG_SECONDS}"] if has_watchdog else []
    return [*found[:end], *variant, "panic=10", "oops=panic", *watchdog, f"{_TOKEN}={token}", *found[end:]]


def token_in(line: str) -> str | None:
    """Gives the token that marks a command line as one of our boots, if it has one."""
    return next((word.partition("=")[2] for word in line.split() if word.startswith(f"{_TOKEN}=")), None)


def _without_conflict(word: str) -> str:
    name, _, value = word.partition("=")
    name = name.replace("-", "_")
    if name in _MODE_OPTIONS:
        options = [option for option in value.split(",") if option not in _MODE_OPTIONS[name]]
        return f"{name}={','.join(options)}" if options else ""
    return "" if _REPLACED.fullmatch(name) else word
