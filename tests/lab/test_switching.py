"""Switches between mainline's modes, on servers with igb, networkd and VT-d in scalable mode."""

import pytest
from campaigns import running, start, stored
from helpers import write
from machines import Lifelike

from iommulab_analysis.store.campaigns import Campaign

pytestmark = pytest.mark.lab

MODES = """%variables
VARIANT={strict,lazy,passthrough}
%script@dut sudo=true
exec 3<>/dev/tcp/${generator:0:ip}/22 || exit
echo RESULT-JOURNALLED $(cat /var/lib/iommulab/switches 2>/dev/null | wc -l)
"""


def test_a_switched_nic_is_journalled_tuned_again_and_given_back(tmp_path):
    with running(Lifelike("intel")) as rack:
        script = write(tmp_path / "modes.npf", MODES)
        status = start(tmp_path, script, "-i", rack.inventory(tmp_path)).wait(3600)
        state = rack.state()
    runs, boots = stored(tmp_path), list(Campaign(tmp_path / "out/c").boots())
    assert (status, state) == (0, rack.as_found)
    assert [(run.proof["iommu_mode"], run.metrics["journalled"]) for run in runs] == [
        ("strict", 0),
        ("lazy", 1),
        ("passthrough", 2),
    ]
    assert len({boot.hosts["dut"]["boot_id"] for boot in boots}) == 1
    # igb starts with 256.
    assert [run.proof["dut"]["rx_ring"] for run in runs] == [1024] * 3
