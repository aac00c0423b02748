"""Draws the papers' future work and today's designs, beside mainline's."""

from iommulab_analysis.figures.chart import Chart
from iommulab_analysis.figures.listed import Source
from iommulab_analysis.results import having


def receiving(source: Source) -> Chart:
    return _bars(source, "iotlb_invalidations_per_mib")


def sending(source: Source) -> Chart:
    return _bars(source, "iotlb_misses_per_mib")


def hint(source: Source) -> Chart:
    chart = source.chart(["VARIANT", "INVALIDATION_HINT"], panels=2)
    for value, title in (("off", "Without the hint"), ("on", "With it")):
        chart.bars("iotlb_upper_reads_per_mib", having(chart.runs, {"INVALIDATION_HINT": value}), title=title)
    chart.share_y()
    return chart


def _bars(source: Source, count: str) -> Chart:
    chart = source.chart(["VARIANT", "PAGE_POOL"], panels=2)
    chart.bars(count)
    chart.bars("cpu_percent_per_gbps")
    return chart
