"""Fills folders in the user's cache, so that each is there whole or not at all."""

import fcntl
import functools
import hashlib
import json
import logging
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

_log = logging.getLogger(__name__)

_SIZES = ".sizes.json"


def has(folder: Path) -> bool:
    """Whether each file still has the size that it was made with."""
    try:
        sizes = json.loads((folder / _SIZES).read_bytes())
        return all((folder / name).stat().st_size == size for name, size in sizes.items())
    except (OSError, ValueError, AttributeError):
        return False


def fill(folder: Path, make: Callable[[Path], object]) -> Path:
    """Has `make` fill the folder unless it is whole, and returns it. A concurrent run waits for that."""
    if has(folder):
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (folder.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if has(folder):
            return folder
        if folder.exists():
            _log.info(f"{folder} is not whole, and is made again")
            shutil.rmtree(folder)
        for abandoned in folder.parent.glob("partial-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        partial = Path(tempfile.mkdtemp(prefix="partial-", dir=folder.parent))
        make(partial)
        files = (file for file in partial.rglob("*") if file.is_file() and not file.is_symlink())
        sizes = {str(file.relative_to(partial)): file.stat().st_size for file in files}
        (partial / _SIZES).write_text(json.dumps(sizes))
        os.sync()  # or a power cut could leave the new name on files that never reached the disk
        return partial.rename(folder)


@functools.cache
def sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
