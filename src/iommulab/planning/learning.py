"""Corrects a testbed's estimates by the runs that it has stored."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from iommulab.planning import plan
from iommulab.testbeds.base import Testbed
from iommulab.testbeds.config import NATIVE
from iommulab_analysis.store.campaigns import REFERENCE, Campaign, StoreError
from iommulab_analysis.store.records import Boot, Timing

# An estimate that is too short breaks a promise, and one that is too long only leaves time over.
_CAUTION = 1.1
_FEWEST_SAMPLES, _NEWEST_SAMPLES = 3, 200
_BETWEEN_RUNS_SECONDS = 0.1  # storing, which a run's own time leaves out


def learn(testbed: Testbed, results: Path, name: str) -> int:
    """From the runs that were stored there under a name. Returns their number."""
    runs, overheads, starts = 0, defaultdict(list), defaultdict(list)
    for own, boots in _stored(results, name):
        for run in (run for run in own if run.status == "ok" and "DURATION" in run.variables):
            runs += 1
            seconds = (run.seconds + _BETWEEN_RUNS_SECONDS) / plan.passes(run.variables, testbed)
            sample = run.started, max(0, seconds - float(run.variables["DURATION"]))
            overheads[run.experiment, run.variables.get("SETTING", NATIVE) != NATIVE].append(sample)
        for kind, sample in _starts(boots, own):
            starts[kind].append(sample)
    # Tools differ in how long they take to start, so an experiment with no runs never gets below the default.
    testbed.overheads_learnt = {key: _estimate(own) for key, own in overheads.items()}
    native = [sample for (_, in_guest), own in overheads.items() if not in_guest for sample in own]
    if len(native) >= _FEWEST_SAMPLES:
        slowness = max(1, _estimate(native) / testbed.run_overhead_seconds)
        testbed.run_overhead_seconds *= slowness
        testbed.guest_run_overhead_seconds *= slowness
    testbed.starts_learnt = {kind: _estimate(own) for kind, own in starts.items()}
    testbed.switch_seconds = testbed.starts_learnt.get("switch", testbed.switch_seconds)
    return runs


def _stored(results: Path, name: str) -> Iterator[tuple[list[Timing], list[Boot]]]:
    # The shipped campaign ran on another machine.
    for folder in [results, *(own for own in sorted(results.glob("*")) if own.name != REFERENCE)]:
        with suppress(StoreError):  # no campaign, or a damaged one, which must not keep another from running
            campaign = Campaign(folder)
            if runs := [run for run in campaign.timings() if run.testbed.partition(":")[0] == name]:
                yield runs, list(campaign.boots())


def _starts(boots: list[Boot], runs: list[Timing]) -> Iterator[tuple[str, tuple[str, float]]]:
    """From the beginning of each boot or switch to that of its first run, by `plan.kind_of_start`."""
    first_runs = {run.boot: run for run in reversed(runs)}
    hosts = set()
    for boot in boots:
        if boot.failure or boot.id not in first_runs:
            continue
        run, host = first_runs[boot.id], boot.hosts.get("host", {}).get("boot_id")
        kind = plan.kind_of_start(boot.asked["setting"], boot.asked["kernel"], host in hosts)
        kind = "switch" if boot.asked.get("switched") else kind
        hosts |= {host} - {None}
        took = datetime.fromisoformat(run.started) - datetime.fromisoformat(boot.started)
        yield kind, (boot.started, max(0, took.total_seconds()))


def _estimate(samples: list[tuple[str, float]]) -> float:
    """A mean without the slowest tenth, since a first boot also provisions the hosts."""
    newest = sorted(seconds for _, seconds in sorted(samples)[-_NEWEST_SAMPLES:])
    return _CAUTION * statistics.fmean(newest[: max(1, len(newest) * 9 // 10)])
