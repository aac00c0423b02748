"""Locates the shipped files and the user's cache."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
DEFAULT_RESULTS = Path("results")


def checkout() -> Path | None:
    """Gives the source tree that this code runs from, or None for an installed copy."""
    return None if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parents[1]


def shipped(relative: str) -> Path:
    """Locates a file or folder of the project's, by its path in the source tree."""
    return (checkout() or _PACKAGE / "shipped") / relative


def role_files(role: str) -> list[Path]:
    """Lists the files that decide what a role builds. Those in meta/ only describe its arguments."""
    return sorted(file for file in shipped(f"roles/{role}").glob("*/*") if file.parent.name != "meta")


def cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "iommulab"
