"""The simulated pair: whether its rates depend on this machine's load, and how fast its time passes."""

import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from busy import spinning

from commands import IOMMULAB
from iommulab_analysis.store.campaigns import Campaign
from iommulab_analysis.store.records import Run
from line import Line

_RUNS, _SPINNERS, _MOST_CHANGE = 3, 8, 0.02
_PAIR = """[dut]
a
[generator]
b
[all:vars]
iommulab_testbed=qemu
iommulab_qemu_pairs=1
"""
_NIC = "MTU=1500\nLRO=off\n%include workloads/{}.npf {}\n%include counters/host.npf\n"
# By the DUT's cores: each load's name, the rest of its script, and its rate.
_LOADS = {
    1: {
        "receiving": ("RATE=100\n" + _NIC.format("iperf2-rx", ""), "throughput_bps"),
        "sending": ("RATE=100\nTSO=off\n" + _NIC.format("iperf2-tx", ""), "throughput_bps"),
        "TCP_RR": (_NIC.format("netperf-tcp-rr", ""), "transactions_per_s"),
        "NVMe": ("%include workloads/fio.npf\n%include counters/disk.npf\n", "iops"),
    },
    16: {"TCP_RR": (_NIC.format("netperf-tcp-rr", ""), "transactions_per_s")},
}


def _measure(folder: Path, campaign: str, scripts: list[str]) -> list[Run]:
    options = [
        "-i",
        "pair.ini",
        "--repetitions",
        str(_RUNS),
        "--rounds=1",
        "--no-report",
        "--campaign",
        campaign,
    ]
    subprocess.run([IOMMULAB, "run", *scripts, *options], cwd=folder, check=True, capture_output=True)
    return [run for run in Campaign(folder / "results" / campaign).runs() if run.status == "ok"]


def lines(folder: Path) -> Iterator[Line]:
    (folder / "pair.ini").write_text(_PAIR)
    for cores, loads in _LOADS.items():
        for name, (rest, _) in loads.items():
            (folder / f"{name}.npf").write_text(f"%variables\nVARIANT=lazy\nCORES={cores}\n{rest}")
        scripts = [f"{name}.npf" for name in loads]
        idle = _measure(folder, f"idle-{cores}", scripts)
        with spinning(_SPINNERS):
            busy = _measure(folder, f"busy-{cores}", scripts)
        for name, (_, metric) in loads.items():
            idle_rates, busy_rates = (
                [run.metrics[metric] for run in runs if run.experiment == name] for runs in (idle, busy)
            )
            change = statistics.median(busy_rates) / statistics.median(idle_rates) - 1
            spread = max(idle_rates + busy_rates) / min(idle_rates + busy_rates) - 1
            seconds = statistics.median(run.seconds for run in idle if run.experiment == name)
            yield Line(
                f"Simulated rate beside {_SPINNERS} spinning processes, {name}, CORES={cores}",
                f"{change:+.1%}; all runs within {spread:.1%}",
                f"Idle: {metric} of {statistics.median(idle_rates):.4g}, in {seconds:.1f} s a run",
                f"{_MOST_CHANGE:.0%}",
                abs(change) <= _MOST_CHANGE,
            )
