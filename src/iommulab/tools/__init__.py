"""One parser for each tool. Values are in SI base units, and a failed run raises ToolError."""

from collections.abc import Callable
from typing import Any

from iommulab.tools import ethtool, iperf2

# For `iommulab parse`.
PARSERS: dict[str, Callable[[str], dict[str, Any]]] = {"iperf2": iperf2.parse, "ethtool": ethtool.parse}

# A script named after one of these tools gives its run these metrics.
WORKLOAD_METRICS: dict[str, Callable[[str], dict[str, float]]] = {"iperf2": iperf2.metrics}
