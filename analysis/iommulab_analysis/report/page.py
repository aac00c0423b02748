"""Executes the notebooks into static pages. As a program, it takes NOTEBOOKS RESULTS... OUT."""

import ctypes
import fcntl
import html
import multiprocessing
import os
import re
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType

import nbformat
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from nbconvert.filters import markdown2html_mistune
from traitlets.config import Config

from iommulab_analysis.catalogue.ledger import PAPERS
from iommulab_analysis.figures import sweep
from iommulab_analysis.report.display import FIGURES_VARIABLE, TEMPLATES
from iommulab_analysis.results import RESULTS_VARIABLE, Results
from iommulab_analysis.store import files

# Each becomes a page, in this order.
NOTEBOOKS = {
    "overview": "Answers",
    "claims": "Claims",
    **PAPERS,
    "disk": "Disks",
    "designs": "Designs",
    "newer": "Today's designs",
    "testbed": "Runs and testbed",
}
_PARTIAL = ".partial-"
_PR_SET_PDEATHSIG = 1


def write(notebooks: Path, results: Path | Sequence[Path], out: Path) -> None:
    stored = Results(results)
    table, folders = stored.table, "\n".join(map(str, stored.folders))
    out.mkdir(parents=True, exist_ok=True)
    # Built aside and moved in file by file, so a reader never meets half a figure.
    with _alone_in(out), tempfile.TemporaryDirectory(dir=out, prefix=_PARTIAL) as name:
        staging = Path(name)
        os.environ.update({RESULTS_VARIABLE: folders, FIGURES_VARIABLE: str(staging / "figures")})
        banners = {
            "simulated": sorted(set(table.testbed[table.simulated])),
            "emulated": sorted(set(table.testbed[table.emulated & ~table.simulated])),
        }
        pages = {
            "index.html" if book == "overview" else f"{book}.html": title for book, title in NOTEBOOKS.items()
        }
        rendered = _render_all([notebooks / f"{book}.ipynb" for book in NOTEBOOKS])
        for parts, (file, title) in zip(rendered, pages.items(), strict=True):
            contents = _contents(parts) if title in PAPERS.values() else []
            page = TEMPLATES.get_template("page.html.j2").render(
                title=title, pages=pages, parts=parts, contents=contents, **banners
            )
            with files.replacing(staging / file) as whole:
                whole.write_text(page, "utf-8", "replace")
        outdated = _redraw_sweeps(stored, out / "figures", staging / "figures")
        (out / "figures").mkdir(exist_ok=True)
        for made in [*(staging / "figures").iterdir(), *map(staging.joinpath, reversed(pages))]:
            made.replace(out / made.relative_to(staging))
        for path in outdated:
            path.unlink(missing_ok=True)


def _redraw_sweeps(stored: Results, old: Path, new: Path) -> list[Path]:
    """Draws again what `iommulab report NAME` left. Returns the files of sweeps that these results lack."""
    earlier = [
        path for suffix in ("pdf", "png", "csv", "txt") for path in old.glob(f"{sweep.PREFIX}*.{suffix}")
    ]
    absent = {path.stem for path in earlier if not (new / path.name).exists()}
    for experiment in stored.table.experiment.unique():
        if sweep.identifier(experiment) in absent:
            sweep.figure(stored, experiment).save(new)
    return [path for path in earlier if not (new / path.name).exists()]


def _contents(parts: list[str]) -> list[tuple[str, str]]:
    """Lists each heading that has figures, after the id of its first."""
    sections = re.findall(r"(?s)<h2[^>]*>([^<]*)(.*?)(?=<h2|$)", "".join(parts))
    return [
        (figure[1], html.unescape(heading))
        for heading, body in sections
        if (figure := re.search(r'<figure id="([^"]+)"', body))
    ]


@contextmanager
def _alone_in(out: Path) -> Iterator[None]:
    """Locks the folder, since two campaigns may share it, and a page must not show the other's figures."""
    descriptor = os.open(out, os.O_RDONLY)
    try:
        with suppress(OSError):  # NFS locks no folder
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            for abandoned in out.glob(f"{_PARTIAL}*"):
                shutil.rmtree(abandoned)
        yield
    finally:
        os.close(descriptor)


def _render_all(notebooks: Sequence[Path]) -> list[list[str]]:
    """Renders the notebooks on all cores, in forks that have this process's imports and end with it."""
    cores, fork = min(len(os.sched_getaffinity(0)), len(notebooks)), multiprocessing.get_context("fork")
    with ProcessPoolExecutor(
        cores, fork, ctypes.CDLL(None).prctl, (_PR_SET_PDEATHSIG, signal.SIGKILL)
    ) as pool:
        return list(pool.map(_render, notebooks))


def _render(notebook: Path) -> list[str]:
    """Executes a notebook in this process, and gives the HTML of its text cells and outputs."""
    # By default, the shell would take this program's place as __main__, and write to the user's history.
    without_history = Config(HistoryManager={"enabled": False})
    shell, parts = InteractiveShell.instance(user_module=ModuleType("cells"), config=without_history), []
    shell.reset()
    for cell in nbformat.read(notebook, 4).cells:
        if cell.cell_type == "markdown":
            parts.append(markdown2html_mistune(cell.source))
            continue
        with capture_output() as captured:
            shell.run_cell(cell.source).raise_error()
        parts += [output.data["text/html"] for output in captured.outputs if "text/html" in output.data]
    return parts


if __name__ == "__main__":
    # Guests must not feel a campaign's refresh, and Linux may give even an idle session its share.
    if os.sched_getscheduler(0) == os.SCHED_IDLE:
        with suppress(OSError):
            Path("/proc/self/autogroup").write_text("19")
    _notebooks, *_results, _out = map(Path, sys.argv[1:])
    write(_notebooks, _results, _out)
