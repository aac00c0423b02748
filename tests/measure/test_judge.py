"""From what a pass's scripts printed to its metrics."""

import pytest
from helpers import fixture

from iommulab.measure import judge
from iommulab.model.execution import Execution, Output
from iommulab.support.errors import DisturbedError, LabError


def test_a_number_cut_off_by_the_end_of_its_script_is_no_result():
    ended_by_us = Output("dut", "script", "", stdout="RESULT-A 12\nRESULT-B 34", exit_status=None)
    assert judge.read(Execution([ended_by_us]), [0], False).metrics == {"a": 12}


def test_a_sampler_that_ends_early_fails_the_run():
    outputs = [
        Output("dut", "script", "", "RESULT 1\n", exit_status=0),
        Output("dut", "host-sampler", "", exit_status=0),
    ]
    with pytest.raises(LabError, match="sampler ended"):
        judge.read(Execution(outputs), [0], False)


def test_only_samples_of_the_measured_interval_count():
    # Idle for a second, busy for two, idle again.
    ticks = [(0, 0), (0, 100), (100, 100), (200, 100), (200, 200)]
    printed = "".join(
        f"sample {n}\ncpu0 {busy} 0 0 {idle} 0 0 0 0\nend\n" for n, (busy, idle) in enumerate(ticks)
    )
    sampler = Output("dut", "host-sampler", "", printed, line_times=[n for n in range(5) for _ in range(3)])
    outputs = [Output("dut", "script", "", "RESULT 1\n", exit_status=0), sampler]
    reading = judge.read(Execution(outputs, {"measure_start": 0.9, "measure_stop": 3.1}), [0], False)
    assert reading.metrics["cpu_percent"] == 100
    assert len(reading.series["host"]["time_s"]) == 5


def test_a_tool_whose_bytes_the_device_did_not_witness_is_tried_again():
    def read(first_sample_at):
        printed = "".join(
            f"sample {n}\nrx_bytes {n * 10**10}\ntx_bytes 0\nend\n" for n in (first_sample_at, 4)
        )
        sampler = Output("dut", "host-sampler", "", printed, line_times=4 * [first_sample_at] + 4 * [4])
        tool = Output("dut", "iperf2", "", fixture("iperf2-server.txt"), exit_status=0)
        return judge.read(Execution([tool, sampler], {"measure_start": 1, "measure_stop": 3}), [0], False)

    assert read(0).metrics["device_bytes"] == 4 * 10**10
    with pytest.raises(DisturbedError, match="nothing confirms it"):
        read(2)
