"""Executes the shipped notebooks on stored results, in a process of its own."""

import subprocess
import sys
from pathlib import Path

from iommulab import paths, processes, text
from iommulab.errors import LabError


def write(results: Path, out: Path) -> Path:
    """Write `out/index.html` and `out/figures`, and return the former.

    A campaign calls this between boots, and must not inherit Jupyter's threads or a failure of theirs.
    """
    arguments = [str(paths.shipped("notebooks")), str(results.resolve()), str(out.resolve())]
    argv = [sys.executable, "-P", "-m", "iommulab_analysis.page", *arguments]
    with processes.start_tethered(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            log = text.decode(process.communicate()[0])
        finally:
            process.kill()
    if process.returncode:
        raise LabError(f"the report failed: {text.last_lines(log)}")
    return out / "index.html"
