"""Checks the data in results/reference, after it has been measured again. `make test-reference` runs this."""

import json
import re

import pytest
from helpers import ROOT, cli

from iommulab_analysis.catalogue import metrics
from iommulab_analysis.claims import rules
from iommulab_analysis.store.campaigns import Campaign
from iommulab_analysis.tables import migration

REFERENCE = ROOT / "results/reference"


def test_the_readme_gives_its_verdicts():
    verdicts = [claim["verdict"] for claim in json.loads(cli("claims", "--results", REFERENCE, "--json").out)]
    counts = " | ".join(str(verdicts.count(verdict)) for verdict in rules.VERDICTS)
    assert f"| {counts} |" in (ROOT / "README.md").read_text()


def test_every_metric_of_the_shipped_experiments_is_declared():
    stored = {
        name for run in Campaign(REFERENCE).runs() for name in run.metrics if not migration.is_retired(name)
    }
    assert stored - metrics.DECLARED.keys() == set()


def test_every_reference_run_opens_with_its_raw_output_and_its_boot():
    campaign = Campaign(REFERENCE)
    boots = {boot.id: boot for boot in campaign.boots()}
    runs = [run for run in campaign.runs() if run.status == "ok"]
    assert runs
    for run in runs:
        assert boots[run.boot].asked["variant"] == run.variables["VARIANT"] == run.proof["iommu_mode"]
        passes = [
            "".join(script["stdout"] for script in stored["scripts"] if script["name"] != "sender")
            for name, stored in campaign.raw(run.id).items()
            if name.startswith("timed")
        ]
        metric, pattern, factor = as_the_tool_prints_it(run)
        printed = [
            factor * sum(map(float, found)) if factor else len(found)
            for found in (re.findall(pattern, output) for output in passes)
        ]
        if "knee_bps" in run.metrics:
            assert run.metrics[metric] in printed, run.id  # it keeps one of its passes
        else:
            assert run.metrics[metric] == pytest.approx(sum(printed) / len(printed), rel=0.02), run.id


def as_the_tool_prints_it(run):
    """Its metric, where the tool prints that, and the factor between them. With none, it is a count."""
    is_stream = "transactions_per_s" not in run.metrics
    is_by_our_clock = "device_bytes" in run.metrics or "instructions" in run.metrics
    match run.proof.get("workload_tool"), run.experiment:
        case _, "designs/map-benchmark":
            return "map_latency_s", r"RESULT-MAP_LATENCY_S (\S+) ns", 1e-9
        case _, "designs/interference":
            return "datagrams_sent", r"RESULT-DATAGRAMS_SENT (\d+)", 1
        case "iperf2", _ if is_by_our_clock:
            return "payload_bytes", r"(?s)\A.* (\d+) Bytes", 1
        case "exposure", _:
            return "late_writes", r"late \w+ \d+ landed (\d+)", None
        case _, "peerj23/dpdk":
            return "payload_bytes", r"(?s)\A.*TX-bytes: +(\d+)\n", 1
        case "fio", _:
            return "payload_bytes", r'(?s)\A.*?"io_bytes" : (\d+)', 1
        case "memcaslap", _:
            return "transactions_per_s", r" TPS: (\d+) ", 1
        case "ab", _:
            return "transactions_per_s", r"Requests per second: +(\S+)", 1
        case "sysbench", _:
            return "latency_s", r"avg: +(\S+)", 1e-3
        case "netperf", _:
            metric, factor = ("throughput_bps", 1e3) if is_stream else ("transactions_per_s", 1)
            return metric, r"THROUGHPUT=(\S+)", factor
    return "throughput_bps", r"(?s)\A.* (\d+) bits/sec", 1
