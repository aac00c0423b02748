"""Executes the shipped notebooks on stored results, in a process of its own."""

import re
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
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
    """Refreshes the report in a thread while runs are added, with pauses that double up to half an hour.

    A pause ends early when `has_main_figures` comes true.
    """

    def __init__(
        self,
        refresh: Callable[[OnStart], Path],
        count_runs: Callable[[], int],
        has_main_figures: Callable[[], bool],
        say: Callable[[str], object],
    ) -> None:
        self._refresh, self._count_runs, self._say = refresh, count_runs, say
        self._has_main_figures, self._drew_main_figures = has_main_figures, False
        self._closed = threading.Event()
        self._process: subprocess.Popen[bytes] | None = None
        threading.Thread(target=self._refresh_in_turn, daemon=True).start()

    def close(self) -> None:
        """Ends a refresh that is under way. On a busy machine, it could take minutes more."""
        self._closed.set()
        if self._process:
            self._process.kill()

    def _follow(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process
        if self._closed.is_set():
            process.kill()

    def _wait(self, seconds: float) -> bool:
        """Returns whether it is still open."""

        def is_over() -> bool:
            return self._closed.is_set() or (not self._drew_main_figures and self._has_main_figures())

        processes.poll(is_over, seconds, min(seconds, 1))
        return not self._closed.is_set()

    def _refresh_in_turn(self) -> None:
        pause, drawn = _FIRST_PAUSE_SECONDS, 0
        while self._wait(pause):
            self._drew_main_figures = self._has_main_figures()
            if (stored := self._count_runs()) == drawn:
                continue
            pause, drawn = min(2 * pause, _LONGEST_PAUSE_SECONDS), stored
            try:
                self._say(f"report: {self._refresh(self._follow)}")
            except (LabError, OSError) as error:
                # The measurements matter more, and the report is written again at the end.
                if not self._closed.is_set():
                    self._say(f"could not write the report: {error}")
