"""How far counted costs differ between boots, with the machine idle and with all of its cores busy."""

import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from busy import busy_cores

from commands import IOMMULAB
from iommulab_analysis.store.campaigns import Campaign
from line import Line

_VARIANTS = ("off", "strict", "lazy", "rbtree-strict", "eiovar-strict")
_BOOTS = 3
_SCRIPT = """%variables
VARIANT={{{variants}}}
KERNEL=lab
CORES=1
MTU=1500
LRO=off
RATE=100
%include workloads/{workload}.npf
%include counters/host.npf
"""
# Each with its workload, its metric, and the most that its greatest count may be over its least.
_LOADS = {
    "receiving": ("netperf-rx", "instructions_per_mib", 1.03),
    "UDP_RR": ("netperf-udp-rr", "instructions_per_transaction", 1.03),
    "sending": ("iperf2-tx", "instructions_per_mib", 1.10),
}


def _measure(folder: Path, campaign: str) -> None:
    scripts = [f"{name}.npf" for name in _LOADS]
    options = ["--repetitions", str(_BOOTS), "--boot-each-variant", "--no-report", "--campaign", campaign]
    subprocess.run([IOMMULAB, "run", *scripts, *options], cwd=folder, check=True, capture_output=True)


def lines(folder: Path) -> Iterator[Line]:
    for name, (workload, _, _) in _LOADS.items():
        (folder / f"{name}.npf").write_text(_SCRIPT.format(variants=",".join(_VARIANTS), workload=workload))
    _measure(folder, "idle")
    with busy_cores():
        _measure(folder, "busy")
    runs = [run for name in ("idle", "busy") for run in Campaign(folder / "results" / name).runs()]
    for name, (_, metric, most) in _LOADS.items():
        counts = defaultdict(list)
        for run in (run for run in runs if run.experiment == name):
            counts[run.variables["VARIANT"]].append(run.metrics[metric])
        spreads = {variant: max(counts[variant]) / min(counts[variant]) for variant in _VARIANTS}
        yield Line(
            f"Greatest count over the least, {name}, on {2 * _BOOTS} boots of each variant",
            f"{max(spreads.values()):.3f}",
            ", ".join(f"`{variant}` {spread:.3f}" for variant, spread in spreads.items()),
            f"{most:.2f}",
            max(spreads.values()) <= most,
        )
