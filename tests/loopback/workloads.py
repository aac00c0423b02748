"""Shipped workloads on loopback hosts. Those have no link between them, so both ends run on the DUT."""

import re
import subprocess
from pathlib import Path

from iommulab.support import paths
from iommulab_analysis.store.campaigns import Campaign
from loopback import hosts


def run_on_the_dut(folder: Path, workload: str, script: str, is_distant: bool = False) -> Campaign:
    """The campaign of a script that includes the workload as both.npf."""
    shipped = paths.shipped(f"npf-scripts/workloads/{workload}.npf").read_text()
    (folder / "both.npf").write_text(
        re.sub(r"\$\{\w+:0:ip\}", "127.0.0.1", shipped.replace("@generator", "@dut"))
    )
    (folder / "own.npf").write_text(script)
    with hosts.lab(is_distant=is_distant) as lab:
        options = ["-i", str(lab.inventory), "--scale", "smoke", "--campaign", "own", "--no-report"]
        subprocess.run(
            [*hosts.IOMMULAB, "run", "own.npf", *options], cwd=folder, check=True, capture_output=True
        )
    return Campaign(folder / "results/own")
