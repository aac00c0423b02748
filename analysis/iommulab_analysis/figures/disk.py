"""What protection costs an NVMe disk's reads."""

from iommulab_analysis.advice.exposure import DISK_PRICE
from iommulab_analysis.figures import exposure
from iommulab_analysis.figures.chart import Chart
from iommulab_analysis.results import Results


def modes(results: Results) -> Chart:
    chart = Chart("disk-modes", results.select_by_testbed("disk/reads", ["VARIANT"]), panels=4)
    for metric in ("iotlb_invalidations_per_io", "iotlb_misses_per_io", "iops", "cpu_percent"):
        chart.bars(metric)
    return chart


def blocks(results: Results) -> Chart:
    metrics = ("throughput_bps", "cpu_percent", "iotlb_invalidations_per_io", "iotlb_misses_per_io")
    return _over(results, "blocks", "BLOCK_BYTES", metrics)


def depths(results: Results) -> Chart:
    return _over(results, "depths", "QUEUE_DEPTH", ("iops", "cpu_percent", "latency_p50_s", "latency_p99_s"))


def jobs(results: Results) -> Chart:
    return _over(results, "jobs", "CORES", ("iops", "cpu_percent"))


class Front(exposure.Front):
    identifier, experiment = "disk-front", DISK_PRICE
    rate_and_cost = ("iops", "cpu_percent_per_kiops")


def _over(results: Results, name: str, x: str, metrics: tuple[str, ...]) -> Chart:
    chart = Chart(f"disk-{name}", results.select_by_testbed(f"disk/{name}", ["VARIANT", x]), len(metrics))
    for metric in metrics:
        chart.lines(x, metric, chart.runs, log_x=2)
    return chart
