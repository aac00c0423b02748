"""Corrects a testbed's estimates by the runs that it has stored."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from iommulab.model import variants
from iommulab.planning import plan
from iommulab.testbeds.base import Estimates, Testbed
from iommulab.testbeds.config import BootConfig
from iommulab_analysis.store.campaigns import REFERENCE, Campaign, StoreError
from iommulab_analysis.store.records import Boot, Timing

# An estimate that is too short breaks a promise, and one that is too long only leaves time over.
_CAUTION = 1.1
_FEWEST_SAMPLES, _NEWEST_SAMPLES = 3, 200
_BETWEEN_RUNS_SECONDS = 0.1  # storing, which a run's own time leaves out


def learnt(testbed: Testbed, results: Path, name: str) -> Estimates:
    """Gives the testbed's estimates, corrected by the runs that were stored there under a name."""
    count, overheads, starts = 0, defaultdict(list), defaultdict(list)
    for runs, boots in _stored(results, name):
        configs = _configs(boots)
        for run in runs:
            if run.status == "ok" and "DURATION" in run.variables and run.boot in configs:
                count += 1
                seconds = (run.seconds + _BETWEEN_RUNS_SECONDS) / plan.passes(run.variables, testbed)
                sample = run.started, max(0, seconds - plan.load_seconds(run.variables, testbed))
                overheads[run.experiment, bool(configs[run.boot].hypervisor)].append(sample)
        for kind, sample in _starts(boots, runs):
            starts[kind].append(sample)
    usual, slowness = testbed.estimates, 1.0
    # Tools differ in how long they take to start, so an experiment with no runs never gets below the default.
    native = [sample for (_, in_guest), samples in overheads.items() if not in_guest for sample in samples]
    if len(native) >= _FEWEST_SAMPLES:
        slowness = max(1, _estimate(native) / usual.pass_overhead_seconds)
    return replace(
        usual,
        pass_overhead_seconds=slowness * usual.pass_overhead_seconds,
        guest_pass_overhead_seconds=slowness * usual.guest_pass_overhead_seconds,
        switch_seconds=_estimate(starts["switch"]) if "switch" in starts else usual.switch_seconds,
        overheads={key: _estimate(samples) for key, samples in overheads.items()},
        starts={kind: _estimate(samples) for kind, samples in starts.items()},
        learnt_from_runs=count,
    )


def _configs(boots: list[Boot]) -> dict[str | None, BootConfig]:
    """Gives each boot's configuration, as far as its time goes. A user's own variant counts as strict."""
    shipped = variants.catalogue()
    return {
        boot.id: BootConfig(
            shipped.get(boot.asked["variant"], shipped["strict"]), boot.asked["kernel"], boot.asked["setting"]
        )
        for boot in boots
    }


def _stored(results: Path, name: str) -> Iterator[tuple[list[Timing], list[Boot]]]:
    # The shipped campaign ran on another machine.
    for folder in [results, *(below for below in sorted(results.glob("*")) if below.name != REFERENCE)]:
        with suppress(StoreError):  # no campaign, or a damaged one, which must not keep another from running
            campaign = Campaign(folder)
            if runs := [run for run in campaign.timings() if run.testbed.partition(":")[0] == name]:
                yield runs, list(campaign.boots())


def _starts(boots: list[Boot], runs: list[Timing]) -> Iterator[tuple[str, tuple[str, float]]]:
    """Times each boot or switch until its first run, by `plan.kind_of_start`."""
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
    """Takes a mean without the slowest tenth, since a first boot also provisions the hosts."""
    newest = sorted(seconds for _, seconds in sorted(samples)[-_NEWEST_SAMPLES:])
    return _CAUTION * statistics.fmean(newest[: max(1, len(newest) * 9 // 10)])
