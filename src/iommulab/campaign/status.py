"""How far a campaign has come, in a file that another terminal can read."""

import fcntl
import json
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from iommulab.campaign.progress import Publish
from iommulab_analysis.store.records import now

# The campaign's own lock won't do: a look at it could keep a run out that starts at that moment.
_FILE, _LOCK = "status.json", "status.lock"


@contextmanager
def published_in(folder: Path) -> Iterator[Publish]:
    """Gives the campaign's one writer a function that publishes a pair's name and its progress."""
    state: dict[str, Any] = {"host": socket.gethostname(), "pid": os.getpid(), "started": now(), "pairs": {}}
    writing = threading.Lock()  # each pair has a thread

    def write() -> None:
        partial = folder / f".{_FILE}.partial"
        try:
            partial.write_text(json.dumps(state | {"updated": now()}), encoding="utf-8")
            partial.replace(folder / _FILE)
        except OSError:  # a full disk is for the store to report
            if "ended" in state:
                (folder / _FILE).unlink(missing_ok=True)  # or the campaign would seem to have been killed

    def publish(pair: str, progress: dict[str, Any]) -> None:
        with writing:
            state["pairs"][pair] = progress
            write()

    with (folder / _LOCK).open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        write()
        try:
            yield publish
        finally:
            with writing:
                state["ended"] = now()
                write()


def read(folder: Path) -> dict[str, Any]:
    """Reads a campaign's status. Its `state` is running, killed or ended, which it also is with no file."""
    try:
        with (folder / _LOCK).open() as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
                is_running = False
            except BlockingIOError:
                is_running = True
            found: dict[str, Any] = json.loads((folder / _FILE).read_bytes())
    except (OSError, ValueError):
        return {"state": "ended", "pairs": {}}
    return found | {"state": "running" if is_running else "ended" if "ended" in found else "killed"}
