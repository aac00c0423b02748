"""Stored results: their format, their statistics and their figures. Needs no testbed."""

from iommulab_analysis import forwarding
from iommulab_analysis.released_names import MOVED

forwarding.install(__name__, MOVED)
