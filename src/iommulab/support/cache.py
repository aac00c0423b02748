"""Folders in the user's cache that are there whole or not at all."""

import fcntl
import functools
import hashlib
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path


def fill(folder: Path, make: Callable[[Path], object]) -> None:
    """Have `make` fill the folder unless it exists. A concurrent run waits, then uses the same one."""
    if folder.exists():
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (folder.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if folder.exists():
            return
        for abandoned in folder.parent.glob("partial-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        partial = Path(tempfile.mkdtemp(prefix="partial-", dir=folder.parent))
        make(partial)
        partial.rename(folder)


@functools.cache
def sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
