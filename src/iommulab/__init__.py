"""Measure what IOMMU protection costs, and why."""

from iommulab.old_names import MOVED
from iommulab_analysis import forwarding

forwarding.install(__name__, MOVED)
