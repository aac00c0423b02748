"""Executes the notebooks into a static page: python -m iommulab_analysis.page NOTEBOOKS RESULTS OUT"""

import os
import sys
import tempfile
from pathlib import Path

import jinja2
import nbformat
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient
from nbconvert.filters import markdown2html_mistune

from iommulab_analysis.display import FIGURES_VARIABLE
from iommulab_analysis.results import RESULTS_VARIABLE, Results

# In the page's order.
NOTEBOOKS = ("overview", "peerj23", "designs", "testbed")


def write(notebooks: Path, results: Path, out: Path) -> None:
    table = Results(results).table
    out.mkdir(parents=True, exist_ok=True)
    # Built aside and moved in file by file, so a reader never meets half a figure.
    with tempfile.TemporaryDirectory(dir=out, prefix=".partial-") as name:
        staging = Path(name)
        os.environ.update({RESULTS_VARIABLE: str(results), FIGURES_VARIABLE: str(staging / "figures")})
        templates = jinja2.Environment(loader=jinja2.PackageLoader("iommulab_analysis", "."), autoescape=True)
        page = templates.get_template("page.html.j2").render(
            parts=_execute([notebooks / f"{notebook}.ipynb" for notebook in NOTEBOOKS]),
            emulated=sorted(set(table.testbed[table.emulated.astype(bool)])),
        )
        (staging / "index.html").write_text(page, encoding="utf-8")
        (out / "figures").mkdir(exist_ok=True)
        for file in [*(staging / "figures").iterdir(), staging / "index.html"]:
            file.replace(out / file.relative_to(staging))


def _execute(paths: list[Path]) -> list[str]:
    """The HTML of each text cell and output. One kernel runs all notebooks: its imports are slow."""
    book = nbformat.v4.new_notebook(cells=[cell for path in paths for cell in nbformat.read(path, 4).cells])
    with tempfile.TemporaryDirectory() as sockets:
        # No kernel folders: this very Python, whatever kernels the user has registered. IPC: no open port.
        kernels = KernelSpecManager(kernel_dirs=[])
        manager = AsyncKernelManager(kernel_spec_manager=kernels, transport="ipc", ip=f"{sockets}/kernel")
        NotebookClient(book, km=manager, timeout=600).execute(cwd=sockets, cleanup_kc=True)
    parts = []
    for cell in book.cells:
        if cell.cell_type == "markdown":
            parts.append(markdown2html_mistune(cell.source))
        parts += [
            shown["data"]["text/html"]
            for shown in cell.get("outputs", ())
            if "text/html" in shown.get("data", ())
        ]
    return parts


if __name__ == "__main__":
    write(*map(Path, sys.argv[1:4]))
