"""The papers' future work and today's designs, beside mainline's."""

from iommulab_analysis.figures.chart import Chart
from iommulab_analysis.results import Results, having


def receiving(results: Results) -> Chart:
    return _bars(results, "receiving", "iotlb_invalidations_per_mib")


def sending(results: Results) -> Chart:
    return _bars(results, "sending", "iotlb_misses_per_mib")


def hint(results: Results) -> Chart:
    chart = Chart("newer-hint", results.select("newer/hint", ["VARIANT", "INVALIDATION_HINT"]), panels=2)
    for value, title in (("off", "Without the hint"), ("on", "With it")):
        chart.bars("iotlb_upper_reads_per_mib", having(chart.runs, {"INVALIDATION_HINT": value}), title=title)
    chart.share_y()
    return chart


def _bars(results: Results, name: str, count: str) -> Chart:
    chart = Chart(f"newer-{name}", results.select(f"newer/{name}", ["VARIANT", "PAGE_POOL"]), panels=2)
    chart.bars(count)
    chart.bars("cpu_percent_per_gbps")
    return chart
