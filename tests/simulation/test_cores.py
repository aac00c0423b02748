"""Sixteen cores in simulated time, against answers that are known beforehand."""

import time

import pytest
from pair import hosts

from iommulab.testbeds.qemu.simulation import Simulation

pytestmark = pytest.mark.emulator


@pytest.fixture(scope="module")
def dut():
    with hosts(Simulation(), "dut") as (host,):
        host.power_on(cores=16)
        host.connect()
        yield host


def speed_up(dut, kind):
    one, sixteen = (float(dut.run_program("work.py", cores, kind)) for cores in (1, 16))
    return sixteen / one


def test_work_with_no_lock_scales_sixteen_times(dut):
    assert speed_up(dut, "free") == pytest.approx(16, rel=0.03)


def test_work_under_one_lock_does_not_scale(dut):
    assert speed_up(dut, "locked") == pytest.approx(1, abs=0.15)


def test_a_busy_core_executes_one_instruction_a_cycle(dut):
    before = dut.counters.work(16)
    dut.run("python3 -c 'sum(range(3_000_000))'")
    after = dut.counters.work(16)
    cycles = (sum(after.busy_seconds) - sum(before.busy_seconds)) * Simulation.clock_mhz * 1e6
    assert sum(after.instructions) - sum(before.instructions) == pytest.approx(cycles, rel=0.03)


def test_idle_time_does_not_race(dut):
    """It may make up for a tenth of a second."""
    began = time.monotonic()
    dut.run("sleep 2")
    assert time.monotonic() - began > 1.85
