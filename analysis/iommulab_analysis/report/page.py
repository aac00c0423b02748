"""Executes the notebooks into static pages. As a program, it takes NOTEBOOKS RESULTS... OUT."""

import fcntl
import functools
import os
import shutil
import sys
import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import nbformat
from bs4 import BeautifulSoup
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient
from nbconvert.filters import markdown2html_mistune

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
_MOST_KERNELS = 4
_PARTIAL = ".partial-"


def write(notebooks: Path, results: Path | Sequence[Path], out: Path) -> None:
    stored = Results(results)
    table, folders = stored.table, "\n".join(map(str, stored.folders))
    out.mkdir(parents=True, exist_ok=True)
    # Built aside and moved in file by file, so a reader never meets half a figure.
    with _alone_in(out), tempfile.TemporaryDirectory(dir=out, prefix=_PARTIAL) as name:
        staging = Path(name)
        os.environ.update({RESULTS_VARIABLE: folders, FIGURES_VARIABLE: str(staging / "figures")})
        emulated = sorted(set(table.testbed[table.emulated.astype(bool)]))
        pages = {
            "index.html" if own == "overview" else f"{own}.html": title for own, title in NOTEBOOKS.items()
        }
        for (file, title), parts in zip(pages.items(), _render(notebooks).values(), strict=True):
            contents = _contents(parts) if title in PAPERS.values() else []
            page = TEMPLATES.get_template("page.html.j2").render(
                title=title, pages=pages, parts=parts, contents=contents, emulated=emulated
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
    """Each heading that has figures, after the id of its first."""
    figures = BeautifulSoup("".join(parts), "html.parser").find_all("figure")
    first: dict[str, str] = {}
    for own in figures:
        if heading := own.find_previous("h2"):
            first.setdefault(heading.get_text().rstrip("\N{PILCROW SIGN}"), str(own["id"]))
    return [(name, heading) for heading, name in first.items()]


@contextmanager
def _alone_in(out: Path) -> Iterator[None]:
    """Two campaigns may share the folder, and a page must not show the other's figures."""
    descriptor = os.open(out, os.O_RDONLY)
    try:
        with suppress(OSError):  # NFS locks no folder
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            for abandoned in out.glob(f"{_PARTIAL}*"):
                shutil.rmtree(abandoned)
        yield
    finally:
        os.close(descriptor)


def _render(folder: Path) -> dict[str, list[str]]:
    """For each notebook, the HTML of its text cells and outputs."""
    books = {name: nbformat.read(folder / f"{name}.ipynb", 4) for name in NOTEBOOKS}
    # A kernel's imports are slow, so each core has one, which takes the longest notebook that is left.
    waiting = deque(sorted(books.values(), key=lambda book: -len(book.cells)))
    with ThreadPoolExecutor() as pool:
        kernels = min(len(os.sched_getaffinity(0)), _MOST_KERNELS)
        list(pool.map(functools.partial(_execute, folder), kernels * [waiting]))
    return {name: [part for cell in book.cells for part in _html(cell)] for name, book in books.items()}


def _execute(folder: Path, waiting: deque[Any]) -> None:
    """Each notebook then holds its outputs."""
    with tempfile.TemporaryDirectory() as sockets:
        # No kernel folders: this very Python, whatever kernels the user has registered. IPC: no open port.
        kernels = KernelSpecManager(kernel_dirs=[])
        manager = AsyncKernelManager(kernel_spec_manager=kernels, transport="ipc", ip=f"{sockets}/kernel")
        client = NotebookClient(nbformat.v4.new_notebook(), km=manager, timeout=600)
        with client.setup_kernel(cwd=str(folder), cleanup_kc=True):
            while book := _next_of(waiting):
                _stay_idle(manager.provisioner.pid)  # each time, since Linux refuses a user's rapid changes
                client.nb = book
                for number, cell in enumerate(book.cells):
                    client.execute_cell(cell, number)


def _stay_idle(kernel: int) -> None:
    """A campaign draws on idle time, but Linux may give each session its share, and a kernel is one."""
    if os.sched_getscheduler(0) == os.SCHED_IDLE:
        for process in (kernel, os.getpid()):
            with suppress(OSError):
                Path(f"/proc/{process}/autogroup").write_text("19")


def _next_of(waiting: deque[Any]) -> Any:
    with suppress(IndexError):
        return waiting.popleft()


def _html(cell: Any) -> list[str]:
    if cell.cell_type == "markdown":
        return [markdown2html_mistune(cell.source)]
    return [out["data"]["text/html"] for out in cell.get("outputs", ()) if "text/html" in out.get("data", ())]


if __name__ == "__main__":
    _notebooks, *_results, _out = map(Path, sys.argv[1:])
    write(_notebooks, _results, _out)
