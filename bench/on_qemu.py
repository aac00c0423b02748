"""On the QEMU pair: dead time, samplers and boots, and what those overheads mean for a `paper` campaign."""

import statistics
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import paper_scale
import scripts
from commands import IOMMULAB
from iommulab_analysis.store.campaigns import Campaign
from iommulab_analysis.store.records import Run
from line import Line

_VARIANT = "VARIANT=magazine-percpu"  # it has the lab kernel's counters
_COUNTERS = "%include counters/host.npf\n%include counters/dma.npf\n"
_EXPERIMENTS = {
    "dead": scripts.CLIENT_AND_SERVER.format(runs=20, variables=_VARIANT, work="sleep 1") + _COUNTERS,
    "samplers": scripts.SAMPLERS_ALONE.format(variables=f"{_VARIANT}\nSAMPLE_PERIOD={{0.01,1}}") + _COUNTERS,
    "iperf": "%variables\nVARIANT={magazine-percpu,strict}\nKERNEL=lab\nRATE=0.1\nN=[1-4]\n"
    "%include workloads/iperf2-rx.npf\n%include counters/host.npf\n",
}


def lines(folder: Path) -> Iterator[Line]:
    for name, script in _EXPERIMENTS.items():
        (folder / f"{name}.npf").write_text(script)
    command = [
        IOMMULAB,
        "run",
        *(f"{name}.npf" for name in _EXPERIMENTS),
        "--repetitions",
        "1",
        "--no-report",
        "--boot-each-variant",  # so that a boot is timed
    ]
    subprocess.run([*command, "--campaign", "bench"], cwd=folder, check=True, capture_output=True)
    campaign, runs = Campaign(folder / "results/bench"), defaultdict[str, list[Run]](list)
    for run in campaign.runs():
        runs[run.experiment].append(run)

    # By the controller's clock, since the hosts' runs slowly while they start a script.
    starts = [datetime.fromisoformat(run.started).timestamp() for run in runs["dead"]]
    dead = (starts[-1] - starts[0]) / (len(starts) - 1) - 1
    with_tool = statistics.mean(run.seconds - float(run.variables["DURATION"]) for run in runs["iperf"])
    baseline = f"With iperf2's own start and end: {with_tool:.2f} s"
    yield Line("Dead time for each run on QEMU, with counters", f"{dead:.2f} s", baseline, "1 s", dead <= 1)
    for run in runs["samplers"]:
        percent, period = run.metrics["samplers_percent"], run.variables["SAMPLE_PERIOD"]
        what = f"Both samplers on the simulated CPU, every {period} s"
        yield Line(what, f"{percent:.2f}% of a core", "", "1%", percent < 1)

    boots = list(campaign.boots())
    configurations = {run.variables["VARIANT"] for of_experiment in runs.values() for run in of_experiment}
    yield Line(
        "Boots of that campaign",
        str(len(boots)),
        f"{len(configurations)} configurations, {sum(map(len, runs.values()))} runs",
        "One each",
        len(boots) == len(configurations),
    )
    first_run = next(run for run in runs["iperf"] if run.boot == boots[-1].id)
    booting = datetime.fromisoformat(first_run.started) - datetime.fromisoformat(boots[-1].started)
    yield from paper_scale.lines(folder, max(dead, with_tool), booting.total_seconds())
