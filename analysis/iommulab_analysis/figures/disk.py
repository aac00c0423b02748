"""Draws what protection costs an NVMe disk's reads."""

from iommulab_analysis.figures import exposure
from iommulab_analysis.figures.chart import Chart
from iommulab_analysis.figures.listed import Source


def modes(source: Source) -> Chart:
    return source.bars("iotlb_invalidations_per_io", "iotlb_misses_per_io", "iops", "cpu_percent")


def blocks(source: Source) -> Chart:
    metrics = ("throughput_bps", "cpu_percent", "iotlb_invalidations_per_io", "iotlb_misses_per_io")
    return source.lines("BLOCK_BYTES", *metrics, log_x=2)


def depths(source: Source) -> Chart:
    return source.lines("QUEUE_DEPTH", "iops", "cpu_percent", "latency_p50_s", "latency_p99_s", log_x=2)


def jobs(source: Source) -> Chart:
    return source.lines("CORES", "iops", "cpu_percent", log_x=2)


def front(source: Source) -> exposure.Front:
    return exposure.Front(source, "iops", "cpu_percent_per_kiops")
