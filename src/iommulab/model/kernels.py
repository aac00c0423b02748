"""The kernels that iommulab builds, and what tells one kernel from another."""

from collections.abc import Iterable
from dataclasses import dataclass

# The patched kernel, its twin with KASAN, lockdep and DMA-API debugging, and the unpatched control.
PATCHED = ("lab", "lab-debug")
BUILT = ("stock", *PATCHED)
INSTALLED = ("distro", "current")


def is_built(name: str) -> bool:
    """Whether iommulab builds this kernel, as it does the user's own."""
    return name not in INSTALLED


def built_among(names: Iterable[str]) -> list[str]:
    return sorted(filter(is_built, set(names)))


@dataclass(frozen=True)
class Kernel:
    """The kernel that a boot must come up on."""

    id: str  # changes with its content
    release: str
    build: str  # as `uname -v` prints it
    command_line: str | None = None  # where it is not ours to choose
