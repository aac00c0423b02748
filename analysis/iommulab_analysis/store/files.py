"""Writes files so that a reader finds the old content or the new, and never a part."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a path to write to. That file takes the place of `path` if the block ends without an error."""
    if path.exists() and not path.is_file():
        yield path  # such as /dev/stdout or a pipe, which has no content to lose
        return
    target = path.resolve()
    # Not hidden, so that whoever kills the writer sees what it has left.
    partial = target.with_stem(f"{target.stem}.partial-{os.getpid()}")
    try:
        partial.touch()
        if target.exists():
            shutil.copymode(target, partial)
        yield partial
        sync(partial)
        partial.replace(target)
    except OSError as error:
        if error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        if partial.exists():
            partial.unlink()
    sync(target.parent)


def sync(path: Path) -> None:
    """Waits until a file, or a folder's list of files, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
