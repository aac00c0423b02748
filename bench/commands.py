"""How soon the command line answers."""

import statistics
import subprocess
import sys
import sysconfig
import time
from collections.abc import Iterator
from pathlib import Path

from line import Line

IOMMULAB = f"{sysconfig.get_path('scripts')}/iommulab"


def _seconds(folder: Path, *command: str) -> float:
    times = []
    for _ in range(3):
        began = time.monotonic()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        times.append(time.monotonic() - began)
    return statistics.median(times)


def lines(folder: Path) -> Iterator[Line]:
    helping, python = _seconds(folder, IOMMULAB, "--help"), _seconds(folder, sys.executable, "-c", "")
    yield Line(
        "`iommulab --help`", f"{helping:.2f} s", f"Python alone: {python:.2f} s", "0.3 s", helping <= 0.3
    )
    planning = _seconds(folder, IOMMULAB, "plan", "--scale", "paper")
    npf = _seconds(folder, sys.executable, "-c", "import npf.tests.test")
    yield Line(
        "`plan` for everything at `paper` scale",
        f"{planning:.1f} s",
        f"Importing NPF: {npf:.1f} s",
        "5 s",
        planning <= 5,
    )
