"""Measure what IOMMU protection costs, and why."""
