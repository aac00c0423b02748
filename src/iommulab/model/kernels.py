"""Kernels that iommulab builds."""

from collections.abc import Iterable

# The patched kernel, its twin with KASAN, lockdep and DMA-API debugging, and the unpatched control.
PATCHED = ("lab", "lab-debug")
BUILT = ("stock", *PATCHED)
INSTALLED = ("distro", "current")


def is_built(name: str) -> bool:
    """Whether iommulab builds this kernel, as it does the user's own."""
    return name not in INSTALLED


def built_among(names: Iterable[str]) -> list[str]:
    return sorted(filter(is_built, set(names)))
