"""Reads the IOMMU's hardware counters through pcm-iio or perf, while a workload runs."""
