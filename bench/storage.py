"""Loading, storing and resuming, on copies of the reference campaign's records that are thrown away."""

import itertools
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from iommulab.campaign.recorder import Recorder
from iommulab.npf.client import Npf
from iommulab.planning import experiments
from iommulab.planning.plan import PlannedRun
from iommulab.support import paths
from iommulab.testbeds import catalogue as testbeds
from iommulab.testbeds.base import OpenTestbed
from iommulab.testbeds.inventory import loading
from iommulab_analysis.store.campaigns import Campaign, CampaignWriter
from iommulab_analysis.store.records import new_id
from line import Line

_FEW, _MANY, _REPETITIONS = 10_000, 100_000, 5
_TIMINGS = 3
_LOAD = """
import re, sys, time
began = time.monotonic()
from iommulab_analysis.results import Results
imported = time.monotonic()
rows = len(Results(sys.argv[1]).table)
print(rows, imported - began, time.monotonic() - imported)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def _resume_seconds(testbed: OpenTestbed, npf: Npf, folder: Path, count: int) -> float:
    """Fills the folder with all but one run of a plan, and times finding that one."""
    sweep = {"STREAMS": range(1, count // _REPETITIONS // 4 + 1)}  # for each of four variants
    (experiment,) = experiments.load(npf, experiments.find(["modes"]), "paper", sweep)
    runs = [
        PlannedRun(experiment, point, number + 1)
        for number in range(_REPETITIONS)
        for point in experiment.points
    ]
    *stored, last = runs
    reference = Campaign(paths.shipped("results/reference"))
    good = reference.finished()
    models = itertools.cycle(
        run for run in reference.runs() if run.status == "ok" and (run.point, run.repetition) in good
    )
    with CampaignWriter(folder) as store:
        writer, *resumers = (Recorder(testbed, store, testbed.kernel) for _ in range(1 + _TIMINGS))
        with (folder / "runs.jsonl").open("w") as records:
            for planned, model in zip(stored, models, strict=False):
                identity = {
                    "id": new_id(),
                    "point": writer.new_run(planned).point,
                    "repetition": planned.repetition,
                }
                variables = model.variables | {"STREAMS": planned.variables["STREAMS"]}
                record = vars(model) | identity | {"variables": variables, "boot": ""}
                print(json.dumps(record, separators=(",", ":")), file=records)
        times = []
        for resumer in resumers:
            began = time.monotonic()
            pending = resumer.pending(runs)
            times.append(time.monotonic() - began)
            assert pending == [last]
    return statistics.median(times)


def _load(folder: Path, count: int) -> tuple[float, float, float]:
    """The seconds of the imports and of the load, and the megabytes of the whole process."""
    rows, imports, seconds, kib = map(
        float, subprocess.check_output([sys.executable, "-c", _LOAD, folder]).split()
    )
    assert rows == count - 1
    return imports, seconds, kib * 1024 / 1e6


def _store_seconds(*folders: Path) -> list[float]:
    """With opening the campaign, and the folders in turn, since the disk's pace varies."""
    reference = Campaign(paths.shipped("results/reference"))
    model = next(run for run in reference.runs() if run.status == "ok")
    raw, times = reference.raw(model.id), {folder: list[float]() for folder in folders}
    for folder in folders * 50:
        began = time.monotonic()
        with CampaignWriter(folder) as store:
            store.add_run(replace(model, id=new_id()), raw)
        times[folder].append(time.monotonic() - began)
    return list(map(statistics.median, times.values()))


def lines(folder: Path) -> Iterator[Line]:
    with closing(Npf(folder)) as npf, closing(testbeds.for_inventory(loading.load()).open(folder)) as testbed:
        few, many = (_resume_seconds(testbed, npf, folder / str(count), count) for count in (_FEW, _MANY))
    # Linear, but for the noise of the timings.
    most_growth = 1.3 * _MANY / _FEW
    is_met = many <= min(2, most_growth * few)
    yield Line(
        "Deciding what to resume, of 100,000", f"{many:.2f} s", f"10,000: {few:.2f} s", "2 s, linear", is_met
    )
    began, reference = time.monotonic(), Campaign(paths.shipped("results/reference"))
    count = len(reference.finished())
    yield Line(
        "Checking the raw output of 1,000 runs, on resuming",
        f"{(time.monotonic() - began) / count * 1e3:.2f} s",
    )
    loads = [[_load(folder / str(count), count) for _ in range(_TIMINGS)] for count in (_FEW, _MANY)]
    (_, few, few_mb), (imports, many, mb) = (
        map(statistics.median, zip(*timed, strict=True)) for timed in loads
    )
    yield Line(
        "Loading 100,000 runs",
        f"{many:.2f} s after {imports:.2f} s of imports, {mb:.0f} MB",
        f"10,000: {few:.2f} s, {few_mb:.0f} MB",
        "3 s, linear",
        many <= min(3, most_growth * few),
    )
    first, later = _store_seconds(folder / "empty", folder / str(_MANY))
    measured, baseline = f"{later * 1e3:.1f} ms", f"The first ones: {first * 1e3:.1f} ms"
    yield Line("Storing one more", measured, baseline, "No dearer, within 10%", later <= 1.1 * first)
