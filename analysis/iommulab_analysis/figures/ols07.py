"""Draws the figures of "The Price of Safety: Evaluating IOMMU Performance" (Linux Symposium, 2007)."""

from iommulab_analysis.figures.chart import Chart
from iommulab_analysis.figures.listed import Source


def throughput(source: Source) -> Chart:
    return _off_and_on(source, "throughput_bps", "throughput_against_off")


def cpu(source: Source) -> Chart:
    return _off_and_on(source, "cpu_percent", "cpu_against_off")


def _off_and_on(source: Source, metric: str, relative: str) -> Chart:
    chart = source.chart_by_testbed(["VARIANT", "MESSAGE_BYTES"], panels=2)
    chart.lines("MESSAGE_BYTES", metric, chart.runs, log_x=2)
    chart.remark_on("single_page_maps_percent")
    is_off = chart.runs.VARIANT == "off"
    chart.ratios("MESSAGE_BYTES", metric, chart.runs[is_off], relative, chart.runs[~is_off], log_x=2)
    return chart
