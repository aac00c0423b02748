"""The emulated machine ends while it starts its KVM guest."""

import os
import signal
from contextlib import suppress
from pathlib import Path

import pytest
from helpers import IOMMULAB, write

from iommulab.support import processes
from iommulab_analysis.store.campaigns import Campaign

pytestmark = pytest.mark.virt

SCRIPT = "%variables\nVARIANT=off\nKERNEL=distro\nSETTING=samecore\n%script@dut\necho RESULT 1\n"


def descendant_named(process, word):
    for pid in processes.descendants(process.pid):
        with suppress(OSError):
            if word in Path(f"/proc/{pid}/cmdline").read_bytes():
                return pid
    return None


def test_the_attempt_says_why_and_the_guest_is_tried_again(tmp_path):
    options = ["--repetitions", "1", "--campaign", "test", "--no-report"]
    command = [*IOMMULAB, "run", str(write(tmp_path / "e.npf", SCRIPT)), *options]
    campaign = processes.start_tethered(command, cwd=tmp_path)
    try:
        processes.poll(
            lambda: descendant_named(campaign, b"guest_start") or campaign.poll() is not None, 1800
        )
        os.kill(descendant_named(campaign, b"iommulab-dut"), signal.SIGTERM)
        assert campaign.wait(900) == 0
    finally:
        processes.stop(campaign)
    lost, retried = Campaign(tmp_path / "results/test").runs()
    assert "the QEMU of qemu-dut ended" in lost.reason
    assert (retried.status, retried.reason) == ("ok", "")
