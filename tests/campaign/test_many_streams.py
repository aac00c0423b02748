"""iperf2 with a server's number of streams on a real CPU, since no emulated guest keeps up with them."""

import pytest
from loopback.workloads import run_on_the_dut

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("workload", ["iperf2-rx", "iperf2-tx"])
def test_384_streams_start_together_and_carry_the_offered_rate(tmp_path, workload):
    script = "%variables\nRATE=10\n%include both.npf STREAMS=384 DURATION=8\n"
    (run,) = run_on_the_dut(tmp_path, workload, script).runs()
    assert (run.status, run.reason, run.variables["STREAMS"]) == ("ok", "", 384)
    offered_bytes = run.proof["link_bps"] / 10 * run.variables["DURATION"] / 8
    assert run.metrics["payload_bytes"] == pytest.approx(offered_bytes, rel=0.1)
