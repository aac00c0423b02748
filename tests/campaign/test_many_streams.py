"""iperf2 with a server's number of streams on a real CPU, since no emulated guest keeps up with them."""

import subprocess

import pytest
from helpers import ROOT, write

from iommulab_analysis.store import Campaign
from loopback import hosts

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("workload", "receiver"), [("iperf2-rx", "dut"), ("iperf2-tx", "generator")])
def test_384_streams_start_together_and_carry_the_offered_rate(tmp_path, workload, receiver):
    # Loopback hosts have no link between them, so both ends run on the DUT.
    shipped = (ROOT / f"npf-scripts/workloads/{workload}.npf").read_text()
    both = shipped.replace("@generator", "@dut").replace(f"${{{receiver}:0:ip}}", "127.0.0.1")
    write(tmp_path / "both.npf", both)
    write(tmp_path / "wide.npf", "%variables\nRATE=10\n%include both.npf STREAMS=384 DURATION=8\n")
    with hosts.lab() as lab:
        options = ["-i", lab.inventory, "--scale", "smoke", "--campaign", "own", "--no-report"]
        subprocess.run([*hosts.IOMMULAB, "run", "wide.npf", *options], cwd=tmp_path, check=False)
    (run,) = Campaign(tmp_path / "results/own").runs()
    assert (run.status, run.reason, run.variables["STREAMS"]) == ("ok", "", 384)
    offered_bytes = run.proof["link_bps"] / 10 * run.variables["DURATION"] / 8
    assert run.metrics["payload_bytes"] == pytest.approx(offered_bytes, rel=0.1)
