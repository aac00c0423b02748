"""Shipped workloads on loopback hosts. Those have no link between them, so both ends run on the DUT."""

import re
import subprocess

from helpers import ROOT, write
from loopback import hosts

from iommulab_analysis.store.campaigns import Campaign


def run_on_the_dut(folder, workload, script):
    """The campaign of a script that includes the workload as both.npf."""
    shipped = (ROOT / f"npf-scripts/workloads/{workload}.npf").read_text()
    write(folder / "both.npf", re.sub(r"\$\{\w+:0:ip\}", "127.0.0.1", shipped.replace("@generator", "@dut")))
    write(folder / "own.npf", script)
    with hosts.lab() as lab:
        options = ["-i", lab.inventory, "--scale", "smoke", "--campaign", "own", "--no-report"]
        subprocess.run([*hosts.IOMMULAB, "run", "own.npf", *options], cwd=folder, check=True)
    return Campaign(folder / "results/own")
