"""Finds the files that come with iommulab, from a checkout or an installed copy."""

import functools
from pathlib import Path

_ABOVE = Path(__file__).resolve().parents[2]


def path(relative: str) -> Path:
    """Finds a file or folder by its path in the source tree."""
    installed = _ABOVE / "iommulab/shipped"
    return (installed if installed.is_dir() else _ABOVE.parent) / relative


@functools.cache
def experiments() -> frozenset[str]:
    """Names the shipped scripts, as their runs are stored."""
    return frozenset(f"{file.parent.name}/{file.stem}" for file in path("npf-scripts").glob("*/*.npf"))
