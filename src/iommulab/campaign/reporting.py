"""Executes the shipped notebooks on stored results, in a process of its own."""

import math
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from iommulab.support import paths, processes, text
from iommulab.support.errors import LabError

_FIRST_AFTER_SECONDS = 120
_PAUSE_FOR_EACH_SECOND, _LONGEST_PAUSE_SECONDS = 30, 1800

OnStart = Callable[["subprocess.Popen[bytes]"], object]


def write(results: Path | Sequence[Path], out: Path, on_start: OnStart | None = None) -> Path:
    """Write `out/index.html` and `out/figures`, and return the former.

    A campaign calls this, and must not inherit Jupyter's threads or a failure of theirs.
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
    """Called after each run. It refreshes the report soon after a paper's first, and every half hour.

    That happens in a thread, so that no run waits for it. `begun` gives the experiments that have results.
    """

    def __init__(
        self,
        refresh: Callable[[OnStart], Path | None],
        begun: Callable[[], Iterable[str]],
        say: Callable[[str], object],
    ) -> None:
        self._refresh, self._busy = refresh, threading.Lock()  # each pair has a thread too
        self._say, self._is_closed = say, False
        self._process: subprocess.Popen[bytes] | None = None
        self._begun, self._papers = begun, set[str]()
        self._due, self._due_for_news = math.inf, math.inf

    def __call__(self) -> None:
        papers = {"", *(name.rpartition("/")[0] for name in self._begun())}
        if papers != self._papers:
            self._papers, self._due_for_news = papers, time.monotonic() + _FIRST_AFTER_SECONDS
        elif time.monotonic() >= min(self._due, self._due_for_news) and self._busy.acquire(blocking=False):
            self._due_for_news = math.inf
            threading.Thread(target=self._refresh_when_idle, daemon=True).start()

    def close(self) -> None:
        """Ends a refresh that is under way. On a busy machine, it could take minutes more."""
        self._is_closed = True
        if self._process:
            self._process.kill()

    def _follow(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process
        if self._is_closed:
            process.kill()

    def _refresh_when_idle(self) -> None:
        began = time.monotonic()
        try:
            # For this thread and what it starts. Emulated hosts share the cores, and must not feel it.
            with suppress(OSError):
                os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
            if index := self._refresh(self._follow):
                self._say(f"report: {index}")
        except (LabError, OSError) as error:
            # The measurements matter more, and the report is written again at the end.
            if not self._is_closed:
                self._say(f"could not write the report: {error}")
        finally:
            ended = time.monotonic()
            self._due = ended + min(_PAUSE_FOR_EACH_SECOND * (ended - began), _LONGEST_PAUSE_SECONDS)
            self._busy.release()
