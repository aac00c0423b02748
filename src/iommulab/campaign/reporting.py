"""Executes the shipped notebooks on stored results, in a process of its own."""

import os
import re
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from iommulab.support import paths, processes, text
from iommulab.support.errors import LabError

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 120, 1800

OnStart = Callable[["subprocess.Popen[bytes]"], object]


def write(results: Path | Sequence[Path], out: Path, on_start: OnStart | None = None) -> Path:
    """Writes `out/index.html` and `out/figures`, and returns the former.

    That takes a process of its own, so that a crash in drawing cannot end a campaign.
    """
    folders = [results] if isinstance(results, Path) else results
    arguments = [str(path.resolve()) for path in (paths.shipped("notebooks"), *folders, out)]
    argv = [sys.executable, "-P", "-m", "iommulab_analysis.report.page", *arguments]
    with processes.start_tethered(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            if on_start:
                on_start(process)
            log = text.printed(process.communicate()[0])
        finally:
            process.kill()
    if process.returncode:
        colourless = re.sub(r"\x1b\[[\d;]*m", "", log)
        raise LabError(f"the report failed: {text.last_lines(colourless)}")
    return out / "index.html"


class Refresher:
    """Refreshes the report in a thread while runs are added, with pauses that double up to half an hour."""

    def __init__(
        self, refresh: Callable[[OnStart], Path], count_runs: Callable[[], int], say: Callable[[str], object]
    ) -> None:
        self._refresh, self._count_runs, self._say = refresh, count_runs, say
        self._closed = threading.Event()
        self._process: subprocess.Popen[bytes] | None = None
        threading.Thread(target=self._refresh_when_idle, daemon=True).start()

    def close(self) -> None:
        """Ends a refresh that is under way. On a busy machine, it could take minutes more."""
        self._closed.set()
        if self._process:
            self._process.kill()

    def _follow(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process
        if self._closed.is_set():
            process.kill()

    def _refresh_when_idle(self) -> None:
        # For this thread and what it starts. Emulated hosts share the cores, and must not feel it.
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
        pause, drawn = _FIRST_PAUSE_SECONDS, 0
        while not self._closed.wait(pause):
            if (stored := self._count_runs()) == drawn:
                continue
            pause, drawn = min(2 * pause, _LONGEST_PAUSE_SECONDS), stored
            try:
                self._say(f"report: {self._refresh(self._follow)}")
            except (LabError, OSError) as error:
                # The measurements matter more, and the report is written again at the end.
                if not self._closed.is_set():
                    self._say(f"could not write the report: {error}")
