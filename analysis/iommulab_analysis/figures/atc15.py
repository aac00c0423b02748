"""The figures and the table of "Utilizing the IOMMU Scalably" (USENIX ATC, 2015)."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from iommulab_analysis import series
from iommulab_analysis.catalogue import shipped
from iommulab_analysis.figures.chart import Chart
from iommulab_analysis.figures.tabular import Table
from iommulab_analysis.results import Results, Selection
from iommulab_analysis.tables import derived

_SERIES = shipped.path("kernels/patches")
_SCALABLE = ("off", "eiovar-deferred", "identity-percpu", "kmalloc-percpu", "magazine-percpu")
# Lines added, lines deleted and files in the paper's table 2, and the subject of our patch.
_CHANGES = {
    "Dynamic identity mapping": ((397, 92, 1), "dynamic-identity-mapping"),
    "IOVA-kmalloc": ((56, 44, 1), "IOVA-kmalloc"),
    "Magazines": ((362, 79, 3), None),
    "Scalable invalidation": ((97, 37, 1), None),
}


def _over_cores(
    results: Results, number: int, experiment: str, metric: str, variants: Sequence[str]
) -> Chart:
    selection = results.select_by_testbed(f"atc15/{experiment}", ["VARIANT", "CORES"])
    chart = Chart(f"atc15-fig{number}", selection, panels=1)
    chart.lines("CORES", metric, chart.runs[chart.runs.VARIANT.isin(variants)])
    return chart


def fig1(results: Results) -> Chart:
    variants = ("off", "passthrough", "rbtree-deferred", "eiovar-deferred")
    return _over_cores(results, 1, "parallel-rr", "transactions_per_s", variants)


def fig2(results: Results) -> Chart:
    selection = results.select("atc15/breakdown", ["VARIANT", "CORES"])
    if len(runs := selection.runs):
        selection = replace(selection, runs=runs[runs.CORES.eq(runs.CORES.max())])
    chart = Chart("atc15-fig2", selection, panels=2, inches=(3.5, 2.8))
    parts = {name: name.removesuffix("_percent").replace("_", " ") for name in derived.CYCLE_SHARES}
    cores = f"{chart.runs.CORES.max():.0f} cores" if len(chart.runs) else ""
    chart.stacks("VARIANT", "cycles_percent", parts, chart.runs, title=cores)
    chart.bars("transactions_per_s")
    return chart


def fig3(results: Results) -> Chart:
    return _over_cores(results, 3, "parallel-rr", "transactions_per_s", _SCALABLE)


def fig4(results: Results) -> Chart:
    return _over_cores(results, 4, "round-trip", "latency_s", _SCALABLE)


def fig5(results: Results) -> Chart:
    return _over_cores(results, 5, "instances", "transactions_per_s", _SCALABLE)


def fig6(results: Results) -> Chart:
    chart = Chart("atc15-fig6", results.select_by_testbed("atc15/page-tables", ["VARIANT"]), panels=1)
    chart.lines("iteration", "page_table_pages", series.by_iteration(results, chart.runs))
    return chart


def fig7(results: Results) -> Chart:
    variants = ("off", "eiovar-strict", "identity-strict", "kmalloc-strict", "magazine-strict")
    return _over_cores(results, 7, "parallel-rr", "transactions_per_s", variants)


def table2(results: Results, patches: Path | str = _SERIES) -> Table:
    why = "No run is needed: ours are counted from the patches. Mainline has the last two designs."
    table = Table("atc15-table2", Selection("", results.table.iloc[:0], why), ["Design"])
    headings = ("added", "deleted", "files")
    for design, (published, subject) in _CHANGES.items():
        for heading, count in zip(headings, published, strict=True):
            table.given((design,), f"Paper: {heading}", count)
        for patch in Path(patches).glob(f"*-{subject}.patch") if subject else ():
            for heading, count in zip(headings, _changes(patch), strict=True):
                table.given((design,), f"Ours: {heading}", count, source=patch.name)
    return table.finish()


def _changes(patch: Path) -> tuple[int, int, int]:
    diff = patch.read_text(encoding="utf-8").partition("\ndiff --git ")[2]
    added, deleted, files = (len(re.findall(mark, diff, re.M)) for mark in (r"^\+", "^-", r"^\+\+\+ "))
    return added - files, deleted - files, files
