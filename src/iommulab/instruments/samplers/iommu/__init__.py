"""The IOMMU's hardware counters, read by pcm-iio or perf while a workload runs."""
