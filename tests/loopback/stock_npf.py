"""NPF's own command, on the loopback hosts."""

import csv
import os
import subprocess
import sysconfig
from collections.abc import Mapping
from pathlib import Path

from loopback.hosts import Lab


def run(lab: Lab, script: Path, roles: Mapping[str, str], *options: str) -> list[dict[str, str]]:
    """In the script's folder. `roles` gives the host of each. Returns the rows of NPF's CSV."""
    folder = script.parent
    (folder / "cluster").mkdir()
    for name, host in lab.hosts.items():
        node = f"addr=127.0.0.1\nport={host.port}\nuser=root\npath={host.tmp}/\nnfs=0\n"
        (folder / f"cluster/{name}.node").write_text(node)
    command = [f"{sysconfig.get_path('scripts')}/npf", "--test", str(script), "--no-conntest", "--no-graph"]
    command += ["--single-output", "stock.csv", *options, "--cluster", *map("=".join, roles.items())]
    environment = {"PATH": os.environ["PATH"], "HOME": str(lab.keys.parent), "USER": "root"}
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True, timeout=600)
    with (folder / "stock.csv").open() as table:
        return list(csv.DictReader(table))
