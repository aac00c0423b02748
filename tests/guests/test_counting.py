"""Counted instructions and profiles, on real guests."""

import pytest
from helpers import run_campaign, write

from iommulab_analysis.catalogue import stacks

pytestmark = [pytest.mark.guests, pytest.mark.xdist_group("guests")]

STREAMS = ["netperf-rx", "iperf2-tx"]
REQUESTS = ["netperf-udp-rr", "netperf-tcp-rr", "apache", "memslap"]
# A shell that spins, as much as a run's whole load, before the server listens or after the load.
NOISE = """%script@dut autokill=false
for ((n = 0; n < 20000; n++)); do :; done
%exit@dut
for ((n = 0; n < 20000; n++)); do :; done
"""


def script(workload, variables="VARIANT=strict", rest=""):
    includes = f"%include workloads/{workload}.npf\n%include counters/host.npf\n"
    return f"%variables\n{variables}\nCORES=1\nRATE=100\nLRO=off\n{includes}{rest}"


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    home = tmp_path_factory.mktemp("counting")
    scripts = {name: script(name) for name in (*STREAMS, *REQUESTS)}
    scripts["noisy"] = script("netperf-rx", rest=NOISE)
    scripts["profiled"] = script("netperf-rx", "VARIANT={strict,lazy}\nPROFILE=on")
    return run_campaign(home, *(write(home / f"{name}.npf", content) for name, content in scripts.items()))


def run_of(campaign, name, variant="strict"):
    (run,) = (
        stored
        for stored in campaign.runs()
        if (stored.experiment, stored.variables["VARIANT"]) == (name, variant)
    )
    assert run.reason == ""
    return run


@pytest.mark.parametrize("name", [*STREAMS, *REQUESTS])
def test_each_workload_is_counted_and_keeps_the_wall_clock_s_figures(campaign, name):
    found = run_of(campaign, name).metrics
    assert found["instructions_per_mib"] > 1e5
    assert (found.get("instructions_per_transaction", 0) > 5000) == (name in REQUESTS)
    assert found.get("throughput_bps") or found["transactions_per_s"]
    assert 0 < found["cpu_percent"] <= 100
    assert found["payload_bytes"] <= found["device_bytes"]


def test_what_runs_before_and_after_the_load_is_not_counted(campaign):
    quiet, noisy = (
        run_of(campaign, name).metrics["instructions_per_mib"] for name in ("netperf-rx", "noisy")
    )
    assert noisy == pytest.approx(quiet, rel=0.05)


def test_a_profile_finds_strict_s_further_instructions_in_its_invalidations(campaign):
    strict, lazy = (run_of(campaign, "profiled", variant) for variant in ("strict", "lazy"))
    assert strict.metrics["instructions_per_mib"] > lazy.metrics["instructions_per_mib"]
    assert strict.metrics["profile_invalidation_percent"] > 5 > lazy.metrics["profile_invalidation_percent"]
    for run in (strict, lazy):
        assert sum(run.metrics[name] for name in stacks.METRICS) == pytest.approx(100)
        for part in ("allocator", "page_tables", "driver", "stack"):
            assert run.metrics[f"profile_{part}_percent"] > 0.5
    stored = campaign.raw(strict.id)["profiled"]["series"]["profile"]["stack"]
    assert any("vmxnet3_rq_rx_complete;" in stack for stack in stored)
