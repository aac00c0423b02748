"""Measure what IOMMU protection costs, and why."""

from iommulab.released.names import MOVED
from iommulab_analysis import forwarding

forwarding.install(__name__, MOVED)
