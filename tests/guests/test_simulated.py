"""Short runs in simulated time: their rates, instructions and profiles."""

import pytest
from helpers import run_campaign, write

from iommulab.testbeds.qemu.simulation import Simulation
from iommulab_analysis.catalogue import stacks

pytestmark = [pytest.mark.guests, pytest.mark.xdist_group("guests")]

STREAMS = ["netperf-rx", "iperf2-tx"]
REQUESTS = ["netperf-udp-rr", "netperf-tcp-rr", "apache", "memslap"]
# A shell that spins before the server listens, and after the load.
NOISE = """%script@dut autokill=false name=noise-sampler
for ((n = 0; n < 20000; n++)); do :; done
echo EVENT sampling
%exit@dut
for ((n = 0; n < 20000; n++)); do :; done
"""
# Its clock is 32 times as fast as the DUT's, so this does not take long.
BUSY_GENERATOR = """%variables
VARIANT=strict
%script@generator
echo EVENT measure_start
for ((n = 0; n < 400000; n++)); do :; done
echo EVENT measure_stop
echo RESULT 1
"""
# This takes several seconds on the wall clock.
SLOW_TO_SIMULATE = """%variables
VARIANT=strict
%config
timeout=2
%script@dut
timeout 0.5 sh -c 'while :; do :; done'
echo RESULT 1
"""


def script(workload, variables="VARIANT=strict", rest=""):
    includes = f"%include workloads/{workload}.npf\n%include counters/host.npf\n"
    return f"%variables\n{variables}\nCORES=1\nRATE=100\nLRO=off\n{includes}{rest}"


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    home = tmp_path_factory.mktemp("simulated")
    scripts = {name: script(name) for name in (*STREAMS, *REQUESTS)}
    scripts["noisy"] = script("netperf-rx", rest=NOISE)
    scripts["profiled"] = script("netperf-rx", "VARIANT={strict,lazy}\nPROFILE=on")
    scripts["from-dut"] = script("netperf-rx", "VARIANT=strict\nNETPERF_TEST=TCP_MAERTS")
    # With the usual time for a walk, the one core would be the limit at either size.
    slow_walks, counters = "VARIANT=lazy\nWALK_READ_NS=1000", "%include counters/iotlb.npf"
    scripts["no-iotlb"] = script("iperf2-rx", f"{slow_walks}\nIOTLB_ENTRIES=1", counters)
    scripts["usual-iotlb"] = script("iperf2-rx", slow_walks, counters)
    scripts |= {"busy-generator": BUSY_GENERATOR, "slow": SLOW_TO_SIMULATE}
    return run_campaign(home, *(write(home / f"{name}.npf", content) for name, content in scripts.items()))


def run_of(campaign, name, variant="strict"):
    (run,) = (
        stored
        for stored in campaign.runs()
        if (stored.experiment, stored.variables["VARIANT"]) == (name, variant)
    )
    assert run.reason == ""
    return run


@pytest.mark.parametrize("name", [*STREAMS, *REQUESTS, "from-dut"])
def test_each_workload_ends_after_a_tenth_of_a_second_and_its_core_does_all_the_work(campaign, name):
    run = run_of(campaign, name)
    found, events = run.metrics, campaign.raw(run.id)["timed"]["events"]
    seconds = events["measure_stop"] - events["measure_start"]
    assert seconds == pytest.approx(0.1, abs=0.04)
    if name in REQUESTS:
        assert found["transactions"] / found["transactions_per_s"] == pytest.approx(0.1, abs=0.01)
    # A core that waits for an invalidation executes few instructions.
    cycles = Simulation.clock_mhz * 1e6 * seconds * found["cpu_percent"] / 100
    assert 0.4 * cycles < found["instructions"] < 1.02 * cycles
    assert 0 < found["generator_cpu_percent"] < found["cpu_percent"] / 5
    assert found["payload_bytes"] <= found["device_bytes"]


def test_a_run_fails_if_the_generator_may_have_been_the_limit(campaign):
    (run,) = (run for run in campaign.runs() if run.experiment == "busy-generator")
    assert "busy, so it may have been the limit" in run.reason


def test_a_script_s_time_limit_goes_by_the_simulated_clock(campaign):
    assert run_of(campaign, "slow").seconds > 2


def test_a_smaller_iotlb_misses_more_and_only_for_its_point(campaign):
    small, usual = (run_of(campaign, name, "lazy") for name in ("no-iotlb", "usual-iotlb"))
    assert (small.proof["iotlb_entries"], usual.proof["iotlb_entries"]) == (1, Simulation.iotlb_entries)
    assert small.metrics["iotlb_misses_per_mib"] > 2 * usual.metrics["iotlb_misses_per_mib"]
    assert small.metrics["throughput_bps"] < 0.7 * usual.metrics["throughput_bps"]


def test_what_runs_before_and_after_the_load_is_not_counted(campaign):
    quiet, noisy = (
        run_of(campaign, name).metrics["instructions_per_mib"] for name in ("netperf-rx", "noisy")
    )
    assert noisy == pytest.approx(quiet, rel=0.05)


def test_a_profile_finds_strict_s_further_time_in_its_invalidations(campaign):
    strict, lazy = (run_of(campaign, "profiled", variant) for variant in ("strict", "lazy"))
    assert strict.metrics["instructions_per_mib"] > lazy.metrics["instructions_per_mib"]
    assert strict.metrics["profile_invalidation_percent"] > 5 > lazy.metrics["profile_invalidation_percent"]
    for run in (strict, lazy):
        assert sum(run.metrics[name] for name in stacks.METRICS) == pytest.approx(100)
        for part in ("allocator", "page_tables", "driver", "stack"):
            assert run.metrics[f"profile_{part}_percent"] > 0.5
    stored = campaign.raw(strict.id)["profiled"]["series"]["profile"]["stack"]
    assert any("vmxnet3_rq_rx_complete;" in stack for stack in stored)


def test_two_pairs_at_once_give_one_testbed_s_results(campaign, tmp_path):
    scripts = [write(tmp_path / f"{name}.npf", script("netperf-rx")) for name in ("first", "second")]
    lab = write(
        tmp_path / "two.ini", "[dut]\na iommulab_testbed=qemu iommulab_qemu_pairs=2\n[generator]\nb\n"
    )
    together, alone = list(run_campaign(tmp_path, *scripts, "-i", lab).runs()), run_of(campaign, "netperf-rx")
    assert len({run.boot for run in together}) == 2
    for run in together:
        assert (run.testbed, run.testbed_id) == (alone.testbed, alone.testbed_id)
        assert run.metrics["throughput_bps"] == pytest.approx(alone.metrics["throughput_bps"], rel=0.02)
