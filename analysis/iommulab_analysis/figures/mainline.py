"""Mainline's four modes, side by side."""

from iommulab_analysis.figures.chart import Chart
from iommulab_analysis.results import Results


def modes(results: Results) -> Chart:
    chart = Chart("mainline-modes", results.select_by_testbed("mainline/modes", ["VARIANT"]), panels=4)
    for metric in ("iotlb_invalidations_per_mib", "iotlb_misses_per_mib", "throughput_bps", "cpu_percent"):
        chart.bars(metric)
    return chart


def cores(results: Results) -> Chart:
    chart = Chart(
        "mainline-cores", results.select_by_testbed("mainline/cores", ["VARIANT", "CORES"]), panels=2
    )
    chart.lines("CORES", "throughput_bps", chart.runs)
    chart.lines("CORES", "cpu_percent", chart.runs)
    return chart
