"""One whole cycle on the small servers: a boot through GRUB, a run, and the way back. It builds no kernel."""

import pytest
from campaigns import running, start, stored
from helpers import write
from machines import Small

pytestmark = pytest.mark.lab

SCRIPT = """%variables
VARIANT=strict
RATE=10
%include workloads/iperf2-rx.npf
%include counters/host.npf
%script@dut autokill=false
echo RESULT-TIMERS $(systemctl is-active apt-daily.timer apt-daily-upgrade.timer | grep -cx active)
"""


def test_a_server_boots_once_is_measured_without_apt_s_timers_and_is_left_as_found(tmp_path):
    with running(Small()) as rack:
        status = start(tmp_path, write(tmp_path / "once.npf", SCRIPT), "-i", rack.inventory(tmp_path)).wait(
            1800
        )
        state = rack.state()
    run = stored(tmp_path)[-1]
    assert (status, run.status, run.reason) == (0, "ok", "")
    assert (run.proof["iommu_mode"], run.metrics["timers"]) == ("strict", 0)
    assert run.metrics["throughput_bps"] > 0
    assert state == rack.as_found
