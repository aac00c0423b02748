"""Draws the figures and the table of "Utilizing the IOMMU Scalably" (USENIX ATC, 2015)."""

import re
from dataclasses import replace
from pathlib import Path

from iommulab_analysis import series
from iommulab_analysis.catalogue import shipped
from iommulab_analysis.figures.chart import Chart
from iommulab_analysis.figures.listed import Source
from iommulab_analysis.figures.tabular import Table
from iommulab_analysis.results import Selection
from iommulab_analysis.tables import derived

# Lines added, lines deleted and files in the paper's table 2, and the subject of our patch.
_CHANGES = {
    "Dynamic identity mapping": ((397, 92, 1), "dynamic-identity-mapping"),
    "IOVA-kmalloc": ((56, 44, 1), "IOVA-kmalloc"),
    "Magazines": ((362, 79, 3), None),
    "Scalable invalidation": ((97, 37, 1), None),
}


def rate_over_cores(source: Source) -> Chart:
    return source.lines("CORES", "transactions_per_s")


def fig2(source: Source) -> Chart:
    selection = source.results.select(source.experiment, ["VARIANT", "CORES"])
    if len(runs := selection.runs):
        selection = replace(selection, runs=runs[runs.CORES.eq(runs.CORES.max())])
    chart = Chart(source.id, selection, panels=2, inches=(3.5, 2.8))
    parts = {name: name.removesuffix("_percent").replace("_", " ") for name in derived.CYCLE_SHARES}
    cores = f"{chart.runs.CORES.max():.0f} cores" if len(chart.runs) else ""
    chart.stacks("VARIANT", "cycles_percent", parts, chart.runs, title=cores)
    chart.bars("transactions_per_s")
    return chart


def fig4(source: Source) -> Chart:
    return source.lines("CORES", "latency_s")


def fig6(source: Source) -> Chart:
    chart = source.chart_by_testbed(["VARIANT"], panels=1)
    chart.lines("iteration", "page_table_pages", series.by_iteration(source.results, chart.runs))
    return chart


def table2(source: Source) -> Table:
    why = "No run is needed: ours are counted from the patches. Mainline has the last two designs."
    table = Table(source.id, Selection("", source.results.table.iloc[:0], why), ["Design"])
    headings = ("added", "deleted", "files")
    for design, (published, subject) in _CHANGES.items():
        for heading, count in zip(headings, published, strict=True):
            table.given((design,), f"Paper: {heading}", count)
        for patch in shipped.path("kernels/patches").glob(f"*-{subject}.patch") if subject else ():
            for heading, count in zip(headings, _changes(patch), strict=True):
                table.given((design,), f"Ours: {heading}", count, source=patch.name)
    return table.finish()


def _changes(patch: Path) -> tuple[int, int, int]:
    diff = patch.read_text(encoding="utf-8").partition("\ndiff --git ")[2]
    added, deleted, files = (len(re.findall(mark, diff, re.M)) for mark in (r"^\+", "^-", r"^\+\+\+ "))
    return added - files, deleted - files, files
