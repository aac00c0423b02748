"""Parses each tool's output. Values are in SI base units, and a failed run raises ToolError."""

from collections.abc import Callable
from typing import Any

from iommulab.parsers import (
    ab,
    ethtool,
    exposure,
    fio,
    iperf2,
    iperf3,
    memcaslap,
    mutilate,
    netperf,
    pcm_iio,
    perf,
    sysbench,
    testpmd,
)

_WORKLOADS = {
    "ab": ab,
    "fio": fio,
    "iperf2": iperf2,
    "iperf3": iperf3,
    "memcaslap": memcaslap,
    "mutilate": mutilate,
    "netperf": netperf,
    "sysbench": sysbench,
    "testpmd": testpmd,
}

# For `iommulab parse`.
PARSERS: dict[str, Callable[[str], dict[str, Any]]] = {
    name: module.parse
    for name, module in (_WORKLOADS | {"ethtool": ethtool, "pcm-iio": pcm_iio, "perf": perf}).items()
}

# Lines of the kernel's log that a workload causes on purpose.
EXPECTED_WARNINGS = {exposure.NAME: exposure.OWN_FAULT}

# A script named after one of these tools, or whose first line is `TOOL name`, gives its run these metrics.
WORKLOAD_METRICS: dict[str, Callable[[str], dict[str, float]]] = {
    name: module.metrics for name, module in (_WORKLOADS | {exposure.NAME: exposure}).items()
}
