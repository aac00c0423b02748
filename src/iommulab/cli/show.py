import dataclasses
from argparse import Namespace
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from iommulab.cli import output, results
from iommulab.model.point import label
from iommulab.support.errors import InputError
from iommulab_analysis.catalogue import words
from iommulab_analysis.store.campaigns import Campaign, campaigns_in_all
from iommulab_analysis.store.records import Boot, Run
from iommulab_analysis.tables import clocks, migration

_ENDS_SHOWN = 20  # of a long output, at each end


def main(options: Namespace) -> int:
    campaign, run = _find(campaigns_in_all(results.locate_all(options.results)), options.run.strip().lower())
    today = next(summary for summary in campaign.summaries() if summary.id == run.id)
    run = dataclasses.replace(run, status=today.status, reason=today.reason)
    boot = next((boot for boot in campaign.boots() if boot.id == run.boot), None)
    run.metrics, raw = migration.in_metrics(run.metrics), migration.in_raw(campaign.raw(run.id))
    if options.json:
        of_boot = dataclasses.asdict(boot) if boot else None
        output.print_json({"campaign": campaign.name, **dataclasses.asdict(run), "boot": of_boot, "raw": raw})
        return 0
    testbed = words.testbed(run.testbed, run.emulated, run.simulated)
    output.answer(f"run {run.id} in {campaign.folder}, on {testbed}, at {run.started}")
    output.answer(f"{run.experiment} #{run.repetition}: {label(run.variables, run.variables)}")
    output.answer(run.status.replace("_", " ") + (f": {run.reason}" if run.reason else ""))
    if run.simulated:
        output.answer(words.sentence(clocks.SIMULATED))
    for heading, body in _sections(run, boot, raw, options.all):
        if body.strip():
            output.answer(f"\n== {heading}\n{body.rstrip()}")
    return 0


def _find(campaigns: list[Campaign], start: str) -> tuple[Campaign, Run]:
    found = {
        run.id: (campaign, run)
        for campaign in campaigns
        for run in campaign.runs()
        if run.id.startswith(start)
    }
    if not found:
        names = ", ".join(str(campaign.folder) for campaign in campaigns)
        raise InputError(f"no run in {names} has an id that begins with '{start}'")
    if len(found) > 1:
        raise InputError(f"the ids of {len(found)} runs begin with '{start}'; give more of it")
    return found.popitem()[1]


def _sections(
    run: Run, boot: Boot | None, raw: Mapping[str, Any], is_whole: bool
) -> Iterator[tuple[str, str]]:
    yield "metrics", "\n".join(f"{name}: {value:.6g}" for name, value in run.metrics.items())
    yield "not measured", "\n".join(f"{name}: {reason}" for name, reason in run.unmeasured.items())
    yield "proof", _as_yaml(run.proof)
    yield "kernel warnings", "\n".join(run.kernel_warnings)
    if boot:
        dut = {
            key: value
            for key, value in boot.hosts.get("dut", {}).items()
            if key in ("release", "command_line")
        }
        yield "boot", _as_yaml(boot.asked | dut | ({"failure": boot.failure} if boot.failure else {}))
        yield "console", boot.log
    yield "console", raw.get("console", "")
    for name, of_pass in raw.items():
        if not isinstance(of_pass, dict) or "scripts" not in of_pass:
            continue
        yield f"{name}: events, in seconds", _as_yaml(of_pass["events"])
        for script in of_pass["scripts"]:
            ending = "ended by iommulab" if script["exit_status"] is None else f"exit {script['exit_status']}"
            place = f"{name}: {script['name']} on {script['role']}"
            yield f"{place} ({ending})", script["command"]
            for stream in ("stdout", "stderr"):
                yield f"{place}: {stream}", script[stream] if is_whole else _shortened(script[stream])


def _as_yaml(value: Mapping[str, Any]) -> str:
    return (
        yaml.safe_dump(value, sort_keys=False, default_flow_style=None, allow_unicode=True) if value else ""
    )


def _shortened(printed: str) -> str:
    lines = printed.splitlines()
    if len(lines) <= 3 * _ENDS_SHOWN:
        return printed
    gap = f"[{len(lines) - 2 * _ENDS_SHOWN} more lines; --all shows them]"
    return "\n".join([*lines[:_ENDS_SHOWN], gap, *lines[-_ENDS_SHOWN:]])
