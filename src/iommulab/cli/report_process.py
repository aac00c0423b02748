"""Executes the shipped notebooks on stored results, in a process of its own."""

import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from iommulab.support import paths, processes, text
from iommulab.support.errors import LabError

_FIRST_AFTER_SECONDS = 120
_PAUSE_FOR_EACH_SECOND = 30


def write(results: Path | Sequence[Path], out: Path) -> Path:
    """Write `out/index.html` and `out/figures`, and return the former.

    A campaign calls this between runs, and must not inherit Jupyter's threads or a failure of theirs.
    """
    folders = [results] if isinstance(results, Path) else results
    arguments = [str(path.resolve()) for path in (paths.shipped("notebooks"), *folders, out)]
    argv = [sys.executable, "-P", "-m", "iommulab_analysis.page", *arguments]
    with processes.start_tethered(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            log = text.printed(process.communicate()[0])
        finally:
            process.kill()
    if process.returncode:
        colourless = re.sub(r"\x1b\[[\d;]*m", "", log)
        raise LabError(f"the report failed: {text.last_lines(colourless)}")
    return out / "index.html"


class Refresher:
    """Called after each run. It refreshes the report soon after the first, and then in 3% of the time."""

    def __init__(self, refresh: Callable[[], object]) -> None:
        self._refresh, self._busy = refresh, threading.Lock()  # each pair has a thread
        self._due: float | None = None

    def __call__(self) -> None:
        if not self._busy.acquire(blocking=False):
            return
        try:
            began = time.monotonic()
            if self._due is None:
                self._due = began + _FIRST_AFTER_SECONDS
            elif began >= self._due:
                self._refresh()
                ended = time.monotonic()
                self._due = ended + _PAUSE_FOR_EACH_SECOND * (ended - began)
        finally:
            self._busy.release()
