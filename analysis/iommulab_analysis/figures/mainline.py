"""Draws mainline's four modes, side by side."""

from iommulab_analysis.figures import profile
from iommulab_analysis.figures.chart import Chart
from iommulab_analysis.figures.listed import Source


def modes(source: Source) -> Chart:
    return source.bars("iotlb_invalidations_per_mib", "iotlb_misses_per_mib", "throughput_bps", "cpu_percent")


def cores(source: Source) -> Chart:
    return source.lines("CORES", "throughput_bps", "cpu_percent")


def profile_shares(source: Source) -> Chart:
    return profile.shares(source.results, source.experiment)


def flames(source: Source) -> profile.Flames:
    return profile.Flames(source.all_results, source.experiment)
